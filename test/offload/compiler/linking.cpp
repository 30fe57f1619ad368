// Device code from objects, a static library and a shared one, built at different levels.
//
// BUILD: %cxx -O0 -g -c %S/Inputs/object.cpp -o object.o
// BUILD: %cxx -O3 -c %S/Inputs/archive.cpp -o archive.o && llvm-ar rcs libarchive.a archive.o
// BUILD: %cxx -Os -g -fPIC -shared %S/Inputs/shared.cpp -o libshared.so
// BUILD: %cxx -O1 %s object.o -L. -larchive -lshared -Wl,-rpath,'$ORIGIN' -o %exe
// XFAIL: sanitize
// WHY: It reads stale copies on purpose.
#include "Inputs/parts.h"
#include "davit_test.h"

#pragma omp begin declare target
static int step = 1000;
#pragma omp end declare target

int main() {
  int on_device = 0;
  int result = 0;
  char letter = 0;
  for (int i = 0; i < 2; ++i) {
#pragma omp target map(from : on_device, result, letter)
    {
      on_device = ON_DEVICE;
      result = from_object(i) + step++;
      letter = names[i][1];
    }
    CHECK_EQ(result, i * 10 + (40 + i) + (2 + i) + (1000 + i));
    CHECK_EQ(letter, names[i][1]);
    CHECK_EQ(run_in_shared_library(), i + 1);
  }
  CHECK_EQ(counter, 40);
#pragma omp target update from(counter)
  CHECK_EQ(counter, 42);
  return test_result(on_device);
}
