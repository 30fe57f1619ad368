// A library that has been closed leaves no copy of its image behind.
// DEVICES: host
// BUILD: %cc -O2 -fPIC -shared -DLIBRARY %s -o large.so
// BUILD: %cc -O2 %s -o %exe
// RUN: passes %exe %out/large.so
#include "davit_test.h"

#include <dlfcn.h>
#include <malloc.h>

enum { kTableBytes = 4 << 20 };

#ifdef LIBRARY
char table[kTableBytes] = "x";
#pragma omp declare target(table)

int first_letter(void) {
  int letter = 0;
#pragma omp target map(from : letter)
  letter = table[0];
  return letter;
}
#else
static long heap_after_region(int *on_device) {
#pragma omp target map(from : on_device[0 : 1])
  *on_device = ON_DEVICE;
#if __GLIBC_PREREQ(2, 33)
  const struct mallinfo2 heap = mallinfo2();
#else
  const struct mallinfo heap = mallinfo();
#endif
  return (long)(heap.uordblks + heap.hblkhd);
}

int main(int argc, char **argv) {
  int on_device = 0;
  const long before = heap_after_region(&on_device);
  void *library = dlopen(argv[1], RTLD_NOW);
  CHECK_EQ(((int (*)(void))dlsym(library, "first_letter"))(), 'x');
  dlclose(library);
  CHECK(heap_after_region(&on_device) - before < kTableBytes / 2);
  return test_result(on_device);
}
#endif
