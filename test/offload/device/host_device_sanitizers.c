// Sanitizers reach into the host device's regions, and share the program's run-time library.
// DEVICES: host && libomp19 && !checked
// BUILD: for s in address undefined thread; do %cc -O1 -g -fsanitize=$s %s -o $s; done
// RUN: for s in address undefined thread; do passes %out/$s; done
// RUN: not %out/address overrun 2>&1 | grep 'AddressSanitizer: stack-buffer-overflow'
// RUN: %out/undefined overrun 2>&1 | grep 'index 4 out of bounds'
#include "davit_test.h"

int main(int argc, char **argv) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  {
    volatile int words[4] = {0};
    on_device = ON_DEVICE | (words[2 + argc] & 0);
  }
  return test_result(on_device);
}
