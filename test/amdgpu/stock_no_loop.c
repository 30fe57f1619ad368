// A stock kernel without a loop needs a thread for each iteration, so its teams are not capped.
// DEVICES: hsa-sim
// REQUIRES: has-llvm19
// BUILD: %root/test/integration/Inputs/stock-clang 19 %arch %s -o %exe
//
// Clang 19 makes no such kernel, so this sets the mode in the environment that has 77 threads.
// BUILD: python3 -c 'import re, sys; path = sys.argv[1]; \
// BUILD:   new, count = re.subn(rb"\x02(?=\x00\x01\x00{3}M\x00{3})", b"\x06", open(path, "rb").read()); \
// BUILD:   assert count; open(path, "wb").write(new)' %exe
// RUN: HSA_SIM_MAX_GRID=4096 passes davit-run %exe 770
// RUN: not davit-run %exe 5000000000 2>&1 | grep 'a grid takes 1 to 4294967295 threads'
// RUN: not davit-run %exe 500000000000 2>&1 | grep 'a grid takes 1 to 4294967295 threads'
#include "davit_test.h"

#include <stdlib.h>

int main(int argc, char **argv) {
  const long count = strtol(argv[argc - 1], NULL, 10);
  int on_device = 0, teams = 0;
#pragma omp target teams distribute parallel for thread_limit(77) map(from : on_device, teams)
  for (long i = 0; i < count; ++i)
    if (i == 0)
      on_device = ON_DEVICE, teams = omp_get_num_teams();
  CHECK_EQ(teams, count / 77);
  return test_result(on_device);
}
