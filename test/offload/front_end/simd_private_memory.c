// The lanes of a vectorised loop do not share what is private to an iteration.
// BUILD: %cc -O2 -Wno-pass-failed %s -o %exe
#include "../device/device_test.h"

enum { kLength = 512, kTotal = kLength * (kLength - 1) / 2 };

static int total_of(const int *values, int count) {
  int total = 0;
  for (int i = 0; i < count; ++i)
    total += values[i];
  return total;
}

[[gnu::noinline]] static void loops(int n, const int *bin, int *out) {
  int bins[4] = {0};
#pragma omp simd reduction(+ : bins)
  for (int i = 0; i < n; ++i)
    bins[bin[i]] += i;
  EXPECT(total_of(bins, 4) == kTotal);
#pragma omp parallel for schedule(dynamic, 128) reduction(+ : bins) num_threads(2)
  for (int i = 0; i < n; ++i)
    bins[bin[i]] += i;
  EXPECT(total_of(bins, 4) == 2 * kTotal);
#pragma omp taskloop simd reduction(+ : bins) num_tasks(2)
  for (int i = 0; i < n; ++i)
    bins[bin[i]] += i;
  EXPECT(total_of(bins, 4) == 3 * kTotal);

  int sum = 0;
#pragma omp taskloop simd reduction(+ : sum) num_tasks(2)
  for (int i = 0; i < n; ++i) {
    sum += i;
    out[i] = 0;
  }
  EXPECT(sum == kTotal);
#pragma omp simd reduction(+ : out[1 : kLength - 1])
  for (int i = 1; i < n - 1; ++i) {
    out[i] += 1;
    out[i + 1] += 2;
  }
  EXPECT(total_of(out, n) == 3 * (n - 2));

  int copy[4];
#pragma omp simd private(copy)
  for (int i = 0; i < n; ++i) {
    copy[0] = copy[1] = copy[2] = copy[3] = i;
    out[i] = copy[bin[i]];
  }
  EXPECT(total_of(out, n) == kTotal);
#pragma omp taskloop simd private(copy) num_tasks(2)
  for (int i = 0; i < n; ++i) {
    copy[0] = copy[1] = copy[2] = copy[3] = i;
    out[i] = copy[bin[i]];
  }
  EXPECT(total_of(out, n) == kTotal);
#pragma omp simd
  for (int i = 0; i < n; ++i) {
    const int local[4] = {i, i, i, i};
    out[i] = local[bin[i]];
  }
  EXPECT(total_of(out, n) == kTotal);
}

int main(int argc, char **argv) {
  (void)argv;
  int bin[kLength], out[kLength];
  for (int i = 0; i < kLength; ++i)
    bin[i] = i / 3 % 4;
  loops(kLength * argc, bin, out);
  for (int line = 0; line < 100; ++line)
    test_check(!device_checks.failed_lines[line], line, "an EXPECT on the host");
#pragma omp target map(to : bin) map(from : out)
  {
    NOTE_DEVICE();
    loops(kLength * argc, bin, out);
  }
  return device_result();
}
