// Whichever call fails, loses the device or hangs, the program neither crashes nor hangs nor gives
// a wrong answer. After a failure nothing is leaked, and a hung call is named.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh && source %S/Inputs/sweep.sh
// RUN: sweep fail %if host %{ 100 %} %else %{ 16 %} %exe
// A lost device is left as it is, which Level Zero's leak checker would count against the run.
// RUN: ZEL_ENABLE_BASIC_LEAK_CHECKER=0 sweep lose %if host %{ 100 %} %else %{ 6 %} %exe
// RUN: DAVIT_TIMEOUT=%if host %{1%} %else %{2%} DAVIT_GIVE_UP=%if host %{3%} %else %{6%} \
// RUN:   sweep hang 8 %exe
#include "Inputs/offload.h"

static int counter = 5;
#pragma omp declare target(counter)

int main(void) {
  puts("started");
  int data[64] = {[63] = 2};
#pragma omp target enter data map(to : data)
#pragma omp target
  data[63] += omp_is_initial_device() ? -1 : ++counter;
#pragma omp target exit data map(from : data)
  REQUIRE(data[63] == 8);
  offload_deferred(1);
  puts("PASS");
}
