// A scalar that is implicitly firstprivate on a combined target construct is one for all threads.
// BUILD: %cc -O2 %s -o %exe && %cc -O0 -g %s -o %exe-debug
// RUN: passes %exe && passes %exe-debug
#include "davit_test.h"

enum { kTickets = 64 };

int main(void) {
  int next = 3, drawn[3 + kTickets] = {0};
#pragma omp target teams distribute parallel for num_teams(2) map(drawn) nowait
  for (int i = 0; i < kTickets; ++i) {
    int ticket;
#pragma omp atomic capture
    ticket = next++;
#pragma omp atomic
    ++drawn[ticket];
  }
#pragma omp taskwait
  CHECK_EQ(next, 3);
  for (int ticket = 0; ticket < kTickets; ++ticket)
    CHECK_EQ(drawn[3 + ticket], 1);

  double sum = 0.5;
  int chosen = 0, *cursor = drawn, own = 10, wrong = 0, threads = 0, on_device = 0;
#pragma omp target parallel num_threads(4) firstprivate(own) map(wrong, threads, on_device, drawn)
  {
#pragma omp single
    chosen = 7, on_device = ON_DEVICE;
#pragma omp critical
    ++own, *cursor++ = -1;
#pragma omp masked
    threads = omp_get_num_threads();
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < 10; ++i)
      sum += i;
#pragma omp atomic
    wrong |= (chosen != 7) | (own != 11) << 1 | (sum != 45.5) << 2;
  }
  CHECK_EQ(wrong, 0);
  CHECK_EQ(chosen, 0);
  CHECK_EQ(drawn[threads - 1], -1);
  return test_result(on_device);
}
