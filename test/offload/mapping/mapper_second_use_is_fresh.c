// A struct mapped through a mapper by consecutive target regions is copied in afresh each time.
// Every region sees the member values the host holds at that moment.
#include <omp.h>
#include <stdio.h>

typedef struct {
  int n;
  int *v;
} Span;
#pragma omp declare mapper(Span s) map(s, s.v[0 : s.n])

int main(void) {
  static int ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  Span span = {0, ones};
  for (int n = 2; n <= 8; n += 2) {
    int sum = -1;
    span.n = n;
#pragma omp target map(to : span) map(from : sum)
    {
      sum = 0;
      for (int i = 0; i < span.n; ++i)
        sum += span.v[i];
      if (omp_is_initial_device())
        sum = -1;
    }
    if (sum != n)
      return printf("FAIL: %d ones summed to %d\n", n, sum), 1;
  }
  puts("PASS");
  return 0;
}
