// A variable that several binaries define has one copy on the device, as it has on the host, even
// after the library that brought that copy is closed.
// BUILD: %cc -O2 -fPIC -shared %S/two_definitions.lib.c -o first.so
// BUILD: cp first.so second.so
// BUILD: %cc -O2 -rdynamic %s -o %exe
// RUN: passes %exe %out/first.so %out/second.so
#include "davit_test.h"

#include <dlfcn.h>

int counter = 1; // Only the libraries know it as a device's.

typedef int *Add(int);

static int on_device_now(int *address) {
  int value = 0;
  omp_target_memcpy(&value, address, sizeof value, 0, 0, omp_get_initial_device(),
                    omp_get_default_device());
  return value;
}

int main(int argc, char **argv) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  void *first = dlopen(argv[1], RTLD_NOW);
  int *address = ((Add *)dlsym(first, "add"))(10);
  Add *add = (Add *)dlsym(dlopen(argv[2], RTLD_NOW), "add");
  CHECK(add(100) == address && on_device_now(address) == 111);

  dlclose(first);
  counter = 5;
#pragma omp target update to(counter)
  CHECK(add(1000) == address);
#pragma omp target update from(counter)
  CHECK_EQ(counter, 1005);
  return test_result(on_device);
}
