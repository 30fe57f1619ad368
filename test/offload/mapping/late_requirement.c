// A library that is opened after the device was chosen cannot impose unified_shared_memory on a
// device that lacks it: the program's own maps still copy, and the library's region is refused.
// DEVICES: sim
// BUILD: %cc -O1 -fPIC -shared -DLIBRARY %s -o library.so
// BUILD: %cc -O1 %s -o %exe
// RUN: exits 1 %exe %out/library.so >out 2>err
// RUN: grep -x PASS out && grep 'library.so: the program requires unified_shared_memory' err
#ifdef LIBRARY
#pragma omp requires unified_shared_memory

void increment(int *value) {
#pragma omp target
  ++*value;
}
#else
#include "davit_test.h"

#include <dlfcn.h>

static int runs_on_device(void) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  return on_device;
}

int main(int argc, char **argv) {
  CHECK(runs_on_device());
  void *library = dlopen(argv[1], RTLD_NOW);
  int value = test_result(runs_on_device());
  ((void (*)(int *))dlsym(library, "increment"))(&value);
  return 0;
}
#endif
