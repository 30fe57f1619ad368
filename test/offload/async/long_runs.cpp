// Very many tasks that nobody waits for meanwhile need little stack, and each one's private copies
// last for as long as it does.
// DEVICES: host || hsa-sim || pocl || real-gpu
// RUN: ulimit -s 1024; passes %exe %if host %{20000%} %else %{1200%}
#include "davit_test.h"

#include <atomic>
#include <cstdlib>
#include <sched.h>

struct Counted {
  static inline std::atomic<int> alive;
  explicit Counted(unsigned number) : value(number) {}
  Counted(const Counted &other) : value(other.value), counts(omp_is_initial_device()) {
#if !defined(__NVPTX__) && !defined(__AMDGCN__) && !defined(__SPIRV__)
    alive += counts;
#endif
  }
  ~Counted() {
    value = 0;
#if !defined(__NVPTX__) && !defined(__AMDGCN__) && !defined(__SPIRV__)
    alive -= counts;
#endif
  }
  unsigned value;
  bool counts = false;
};

int main(int, char **argv) {
  const unsigned steps = std::atoi(argv[1]);
  static unsigned value, expected;
  static int on_device;
#pragma omp target enter data map(to : value)
  for (unsigned step = 1; step <= steps; ++step) {
    const Counted addend(step);
#pragma omp target map(value) firstprivate(addend) depend(inout : value) nowait
    value = 3 * value + addend.value;
    expected = 3 * expected + step;
  }
#pragma omp target map(always, from : value) map(from : on_device) depend(inout : value) nowait
  on_device = ON_DEVICE;
  while (!__atomic_load_n(&on_device, __ATOMIC_RELAXED))
    sched_yield();
#pragma omp taskwait
  CHECK_EQ(value, expected);
  CHECK_EQ(Counted::alive, 0);
  return test_result(on_device);
}
