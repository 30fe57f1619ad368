// Checks that measure. What they print goes into the report.
#include "tools/self_test/checks.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

/// A simulator is a thousand times slower than a GPU, so each measurement adapts to the device.
static const double kEnoughSeconds = 0.2;

struct Arrays {
  float *a, *b, *c;
  float *pinned;
  long count;
};

/// The best time of three or more runs, after one that may build a kernel.
static double seconds_of(void (*step)(const struct Arrays *), const struct Arrays *arrays) {
  step(arrays);
  double best = 1e9;
  const double start = omp_get_wtime();
  for (int run = 0; run < 3 || omp_get_wtime() - start < kEnoughSeconds; ++run) {
    const double before = omp_get_wtime();
    step(arrays);
    const double time = omp_get_wtime() - before;
    best = time < best ? time : best;
  }
  return best;
}

static void triad(const struct Arrays *arrays) {
  float *a = arrays->a;
  const float *b = arrays->b;
  const float *c = arrays->c;
  const long count = arrays->count;
#pragma omp target teams distribute parallel for map(a[0 : count])                                 \
    map(to : b[0 : count], c[0 : count])
  for (long i = 0; i < count; ++i)
    a[i] = b[i] + 3 * c[i];
}

static void copy(const struct Arrays *arrays, float *host, bool uploads) {
  const size_t bytes = arrays->count * sizeof(float);
  const int initial = omp_get_initial_device();
  void *device = omp_get_mapped_ptr(arrays->a, 0);
  EXPECT(uploads ? omp_target_memcpy(device, host, bytes, 0, 0, 0, initial)
                 : omp_target_memcpy(host, device, bytes, 0, 0, initial, 0),
         0);
}

static void upload(const struct Arrays *arrays) { copy(arrays, arrays->a, true); }
static void download(const struct Arrays *arrays) { copy(arrays, arrays->a, false); }
static void upload_pinned(const struct Arrays *arrays) { copy(arrays, arrays->pinned, true); }
static void download_pinned(const struct Arrays *arrays) { copy(arrays, arrays->pinned, false); }

static void print_rate(const char *name, double bytes, double seconds) {
  printf("  %-34s %10.2f GB/s\n", name, bytes / seconds * 1e-9);
}

/// Prints nothing, and returns false, if the device is fast enough for larger arrays.
static bool measure_bandwidth(struct Arrays *arrays, bool is_largest) {
  const double bytes = (double)arrays->count * sizeof(float);
  const double triad_seconds = seconds_of(triad, arrays);
  if (!is_largest && triad_seconds < kEnoughSeconds / 10)
    return false;
  printf("  With arrays of %.0f KiB:\n", bytes / 1024);
  print_rate("triad on the device", 3 * bytes, triad_seconds);
  print_rate("download to pageable memory", bytes, seconds_of(download, arrays));
  EXPECT(arrays->a[arrays->count - 1], 7);
  print_rate("upload of pageable memory", bytes, seconds_of(upload, arrays));
  arrays->pinned = llvm_omp_target_alloc_host(arrays->count * sizeof(float), 0);
  if (arrays->pinned) {
    print_rate("download to pinned memory", bytes, seconds_of(download_pinned, arrays));
    print_rate("upload of pinned memory", bytes, seconds_of(upload_pinned, arrays));
  }
  return true;
}

void check_bandwidth(void) {
  // Three such arrays exceed the caches of most GPUs, and fit the memory of any.
  const long largest = 32L << 20;
  bool is_measured = false;
  for (long count = largest >> 12; !is_measured; count *= 8) {
    float *a = malloc(count * sizeof(float));
    float *b = malloc(count * sizeof(float));
    float *c = malloc(count * sizeof(float));
    for (long i = 0; i < count; ++i) {
      b[i] = 1;
      c[i] = 2;
    }
    struct Arrays arrays = {a, b, c, NULL, count};
#pragma omp target data map(alloc : a[0 : count]) map(to : b[0 : count], c[0 : count])
    is_measured = measure_bandwidth(&arrays, count == largest);
    free(a);
    free(b);
    free(c);
  }
}

enum { kBatch = 20 };
static int counter;

static void empty_regions(const struct Arrays *unused) {
  (void)unused;
  for (int region = 0; region < kBatch; ++region) {
#pragma omp target
    {
    }
  }
}

static void mapping_regions(const struct Arrays *unused) {
  (void)unused;
  for (int region = 0; region < kBatch; ++region) {
#pragma omp target map(counter)
    ++counter;
  }
}

static void chained_regions(const struct Arrays *unused) {
  (void)unused;
  for (int region = 0; region < kBatch; ++region) {
#pragma omp target map(counter) depend(inout : counter) nowait
    ++counter;
  }
#pragma omp taskwait
}

static void print_time(const char *name, void (*batch)(const struct Arrays *)) {
  printf("  %-34s %10.2f us\n", name, seconds_of(batch, NULL) / kBatch * 1e6);
}

void check_launch_time(void) {
  print_time("an empty region", empty_regions);
  print_time("a region that maps a scalar", mapping_regions);
#pragma omp target data map(counter)
  print_time("a region in a nowait chain", chained_regions);
  EXPECT(counter > 0 && counter % kBatch == 0, true);
}
