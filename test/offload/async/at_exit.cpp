// What is pending when the program ends is completed: before static objects are destroyed, with the
// host's tasks that follow it, and whichever thread made it. What can never run is reported.
// RUN: passes %exe
// RUN: %if host || hsa-sim %{ passes %exe thread | FileCheck %s --check-prefix=THREAD %}
// RUN: %if host %{ %exe blocked 2>&1 | FileCheck %s --check-prefix=BLOCKED %}
//
// THREAD:  the other thread's regions have run
// BLOCKED: some 'nowait' constructs will not run: they depend on tasks of the host
#include "davit_test.h"

#include <atomic>
#include <string_view>
#include <thread>
#include <unistd.h>
#include <vector>

namespace {

constexpr unsigned kSteps = 50;
int on_device;

void start_steps(unsigned *count) {
#pragma omp target enter data map(to : count[0 : 1]) depend(out : count[0]) nowait
  for (unsigned step = 0; step < kSteps; ++step) {
#pragma omp target depend(inout : count[0]) nowait
    ++*count;
  }
}

struct Results {
  ~Results() {
    CHECK_EQ(values[1], 2 * kSteps);
    if (test_result(on_device) != 0)
      _exit(1);
  }
  std::vector<unsigned> values = {0, 0};
};

} // namespace

int main(int argc, char **argv) {
  const std::string_view scenario = argc > 1 ? argv[1] : "";
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  static unsigned others;
  if (scenario == "blocked") {
    omp_event_handle_t never{};
#pragma omp task detach(never) depend(out : others)
    {
    }
#pragma omp target depend(in : others) nowait
    {
    }
    return 0;
  }
  if (scenario == "thread") {
    static std::atomic<bool> has_started;
    std::thread([] {
      start_steps(&others);
#pragma omp target map(others) depend(in : others) nowait
      printf(others == kSteps ? "the other thread's regions have run\nPASS\n" : "FAIL\n");
      has_started = true;
      pause();
    }).detach();
    while (!has_started)
      std::this_thread::yield();
    return on_device != 1;
  }

#pragma omp target nowait
  {
  }
  // It is made after the first deferred construct, so its destructor comes early in exit.
  static Results results;
  unsigned *values = results.values.data();
  start_steps(values);
#pragma omp target exit data map(from : values[0 : 1]) depend(inout : values[0]) nowait
#pragma omp task depend(in : values[0])
  values[1] = 2 * values[0];
}
