// A region that nobody waits for may fail while the program exits. The status must not stay 0.
// DEVICES: pocl || real-gpu
// RUN: repeat 12 exits 1 %exe 2>errors && grep -q abort errors
#include <stdlib.h>

int main(void) {
#pragma omp target nowait
  abort();
  return 0;
}
