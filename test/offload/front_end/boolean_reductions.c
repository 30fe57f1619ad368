// Reductions of arrays of `bool`.
#include "davit_test.h"

#include <stdbool.h>

int main(void) {
  bool any[3] = {0}, all[3] = {1, 1, 1}, odd[3] = {0}, most[3] = {0};
  int on_device = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4)                      \
    reduction(|| : any, on_device) reduction(&& : all) reduction(^ : odd[1 : 2])                   \
    reduction(max : most)
  for (int i = 0; i < 99; ++i) {
    any[i % 3] = any[i % 3] || i == 50;
    all[i % 3] = all[i % 3] && i != 51;
    odd[1 + i % 2] ^= 1;
    most[i % 3] |= i == 52;
    on_device = ON_DEVICE;
  }
  for (int i = 0; i < 3; ++i)
    CHECK(any[i] == (i == 2) && all[i] == (i != 0) && odd[i] == (i == 2) && most[i] == (i == 1));
  return test_result(on_device);
}
