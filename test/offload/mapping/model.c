// Seeded sequences of directives, against a model of the specification's mapping rules.
// BUILD: %cc -O2 -fopenmp-extensions %s -o %exe
// RUN: passes %exe
// XFAIL: sanitize
// WHY: It reads stale copies on purpose.
#include "davit_test.h"

#include <stdlib.h>
#include <string.h>

enum { kElements = 96, kSeeds = 6, kSteps = 150 };
enum { kTo = 1, kFrom = 2, kAlways = 4, kDelete = 8, kHold = 16 };

static int host[kElements];

/// For each element: its values, and the mapping that holds it, known by its first element.
static struct {
  int host[kElements], device[kElements], defined[kElements];
  int start[kElements], length[kElements], count[kElements], holds[kElements];
} model;

static void model_copy(int first, int length, int direction) {
  for (int i = first; i < first + length; ++i) {
    if (direction == kFrom) {
      model.host[i] = model.device[i];
    } else {
      model.device[i] = model.host[i];
      model.defined[i] = 1;
    }
  }
}

static void model_enter(int first, int length, int type) {
  const int is_new = model.start[first] < 0;
  if (is_new) {
    for (int i = first; i < first + length; ++i)
      model.start[i] = first, model.defined[i] = 0;
    model.length[first] = length;
  }
  ++(type & kHold ? model.holds : model.count)[model.start[first]];
  if ((type & kTo) && (is_new || (type & kAlways)))
    model_copy(first, length, kTo);
}

static void model_exit(int first, int length, int type) {
  const int start = model.start[first];
  if (start < 0)
    return;
  int *count = &(type & kHold ? model.holds : model.count)[start];
  *count = type & kDelete || *count == 0 ? 0 : *count - 1;
  const int is_last = model.count[start] + model.holds[start] == 0;
  if ((type & kFrom) && (is_last || (type & kAlways)))
    model_copy(first, length, kFrom);
  for (int i = start; is_last && i < start + model.length[start]; ++i)
    model.start[i] = -1;
}

static int model_is_defined(int first, int length) {
  for (int i = first; i < first + length; ++i)
    if (model.start[i] >= 0 && !model.defined[i])
      return 0;
  return 1;
}

static int on_device;

static void increment(int first, int length) {
  int *p = host;
#pragma omp target map(tofrom : p[first : length]) map(from : on_device)
  {
    for (int i = first; i < first + length; ++i)
      ++p[i];
    on_device = ON_DEVICE;
  }
  model_enter(first, length, kTo);
  for (int i = first; i < first + length; ++i)
    ++model.device[i];
  model_exit(first, length, kFrom);
}

static void compare(void) {
  CHECK(!memcmp(host, model.host, sizeof host));
  for (int i = 0; i < kElements; ++i)
    CHECK_EQ(omp_target_is_present(&host[i], omp_get_default_device()), model.start[i] >= 0);
}

#define DIRECTIVE(text) _Pragma(#text)
#define STEP(number, directive, effect)                                                            \
  case number: {                                                                                   \
    DIRECTIVE(omp target directive)                                                                \
    effect;                                                                                        \
  } break

static void step(int depth) {
  // A section is wholly inside one mapping or outside all, as the specification requires.
  const int a = rand() % kElements;
  int n = 1;
  while (a + n < kElements && model.start[a + n] == model.start[a] && rand() % 8)
    ++n;
  const int mapped = model.start[a] >= 0;
  int *p = host;
  const int choice = rand() % 12;
  if (choice >= 7 && !model_is_defined(a, n))
    return;
  switch (choice) {
    // clang-format off
    STEP(0, enter data map(to : p[a:n]), model_enter(a, n, kTo));
    STEP(1, enter data map(alloc : p[a:n]), model_enter(a, n, 0));
    STEP(2, enter data map(always, to : p[a:n]), model_enter(a, n, kTo | kAlways));
    STEP(3, exit data map(release : p[a:n]), model_exit(a, n, 0));
    STEP(4, exit data map(delete : p[a:n]), model_exit(a, n, kDelete));
    STEP(5, update to(p[a:n]), model_copy(a, mapped ? n : 0, kTo));
    STEP(7, update from(p[a:n]), model_copy(a, mapped ? n : 0, kFrom));
    STEP(8, exit data map(from : p[a:n]), model_exit(a, n, kFrom));
    STEP(9, exit data map(always, from : p[a:n]), model_exit(a, n, kFrom | kAlways));
    // clang-format on
  case 6:
    host[a] = model.host[a] = rand() % 1000;
    break;
  case 10:
    increment(a, n);
    break;
  default:
    model_enter(a, n, kTo | kHold);
#pragma omp target data map(ompx_hold, tofrom : p[a : n])
    for (int i = 0; depth < 3 && i < 4; ++i)
      step(depth + 1);
    model_exit(a, n, kFrom | kHold);
  }
  compare();
}

int main(void) {
  memset(model.start, -1, sizeof model.start);
  for (int seed = 1; seed <= kSeeds && !test_failures; ++seed) {
    srand(seed);
    for (int i = 0; i < kSteps; ++i)
      step(0);
  }
  return test_result(on_device);
}
