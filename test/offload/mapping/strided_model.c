// Seeded sections and rectangles of odd shapes move exactly the bytes that a loop nest names.
// RUN: passes %exe
#include "davit_test.h"

#include <stdlib.h>
#include <string.h>

enum { kRounds = 60, kMostBytes = 1 << 21 };

typedef struct {
  char bytes[3];
} Odd;

static unsigned char host[kMostBytes], expected[kMostBytes], seen[kMostBytes];
static int device, initial;

/// A dimension of an array, and a section of it.
typedef struct {
  size_t extent, first, count, step;
} Dimension;

static Dimension choose(size_t most, size_t most_step) {
  Dimension d = {.extent = 1 + rand() % most, .step = 1 + rand() % most_step};
  d.first = rand() % 3 ? rand() % d.extent / 2 : 0;
  const size_t room = (d.extent - d.first + d.step - 1) / d.step;
  d.count = rand() % 2 ? room : rand() % (room + 1);
  return d;
}

static size_t bytes_of(const Dimension d[4], size_t element) {
  return element * d[0].extent * d[1].extent * d[2].extent * d[3].extent;
}

/// The source gets a pattern and the target zeroes. `expected` is the target after the copy.
static void prepare(const Dimension d[4], size_t element, int to_device) {
  const size_t bytes = bytes_of(d, element);
  for (size_t i = 0; i < bytes; ++i)
    seen[i] = 1 + i % 251;
  memset(expected, 0, bytes);
  memcpy(host, to_device ? seen : expected, bytes);
  omp_target_memcpy(omp_get_mapped_ptr(host, device), to_device ? expected : seen, bytes, 0, 0,
                    device, initial);
  for (size_t run = 0; run < d[0].count * d[1].count * d[2].count * d[3].count; ++run) {
    size_t offset = 0;
    for (size_t i = 0, rest = run; i < 4; rest /= d[i++].count)
      offset = offset * d[i].extent + d[i].first + rest % d[i].count * d[i].step;
    memcpy(expected + offset * element, seen + offset * element, element);
  }
}

static void compare(size_t bytes, int to_device) {
  omp_target_memcpy(seen, omp_get_mapped_ptr(host, device), bytes, 0, 0, initial, device);
  CHECK(!memcmp(to_device ? seen : host, expected, bytes));
}

#define PRAGMA(text) _Pragma(#text)
#define PART(i) [d[i].first:d[i].count:d[i].step]
#define UPDATE(Type, motion)                                                                       \
  {                                                                                                \
    Type(*a)[d[1].extent][d[2].extent][d[3].extent] = (void *)host;                                \
    PRAGMA(omp target update motion(a PART(0) PART(1) PART(2) PART(3)))                            \
  }
#define CHECK_UPDATES(Type)                                                                        \
  do {                                                                                             \
    prepare(d, sizeof(Type), 1);                                                                   \
    UPDATE(Type, to)                                                                               \
    compare(bytes_of(d, sizeof(Type)), 1);                                                         \
    prepare(d, sizeof(Type), 0);                                                                   \
    UPDATE(Type, from)                                                                             \
    compare(bytes_of(d, sizeof(Type)), 0);                                                         \
  } while (0)

static void check_rectangles(const Dimension d[4], size_t element) {
  size_t volume[4], offsets[4], extents[4];
  for (int i = 0; i < 4; ++i)
    volume[i] = d[i].count, offsets[i] = d[i].first, extents[i] = d[i].extent;
  const size_t bytes = bytes_of(d, element);
  void *mapped = omp_get_mapped_ptr(host, device), *other = omp_target_alloc(bytes, device);
#define COPY(to, from, to_device, from_device)                                                     \
  CHECK(!omp_target_memcpy_rect(to, from, element, 4, volume, offsets, offsets, extents, extents,  \
                                to_device, from_device))
  prepare(d, element, 0);
  COPY(host, mapped, initial, device);
  compare(bytes, 0);
  prepare(d, element, 1);
  COPY(mapped, host, device, initial);
  compare(bytes, 1);
  prepare(d, element, 1);
  omp_target_memcpy(other, host, bytes, 0, 0, device, initial);
  COPY(mapped, other, device, device);
  compare(bytes, 1);
  omp_target_free(other, device);
}

int main(void) {
  int on_device = 0;
  device = omp_get_default_device(), initial = omp_get_initial_device();
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
#pragma omp target enter data map(alloc : host)
  srand(1);
  for (int round = 0; round < kRounds && !test_failures; ++round) {
    const size_t most_step = round % 2 ? 4 : 1;
    Dimension d[4] = {choose(4, most_step), choose(7, most_step), choose(13, most_step),
                      choose(21, most_step)};
    CHECK_UPDATES(char);
    CHECK_UPDATES(Odd);
    CHECK_UPDATES(double);
    if (most_step == 1)
      check_rectangles(d, 1 + rand() % 9);
  }
  // More than the runtime stages at once: in many planes, and in one long row.
  const Dimension large[2][4] = {
      {{1, 0, 1, 1}, {100, 1, 99, 1}, {41, 0, 40, 1}, {63, 0, 32, 2}},
      {{1, 0, 1, 1}, {1, 0, 1, 1}, {1, 0, 1, 1}, {260000, 1, 130000, 2}}};
  for (int i = 0; i < 2; ++i) {
    const Dimension *d = large[i];
    CHECK_UPDATES(double);
  }
#pragma omp target exit data map(delete : host)
  return test_result(on_device);
}
