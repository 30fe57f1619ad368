// What offload tests share, in C and C++. The checks are for host code; they report and carry on.
#pragma once

#include <omp.h>
#include <stdio.h>

/// True only in code that was compiled for a device. Store it from a target region.
#define ON_DEVICE (!omp_is_initial_device())

#define CHECK(condition) test_check(!!(condition), __LINE__, #condition)
/// For integers and pointers.
#define CHECK_EQ(actual, expected)                                                                 \
  test_check_equal((long long)(actual), (long long)(expected), __LINE__, #actual)
/// The tolerance is relative, or absolute for expected values below 1.
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
  test_check_near((actual), (expected), (tolerance), __LINE__, #actual)

static int test_failures;

/// Counts a failure, and says whether to print it: a check in a loop can fail a million times.
static inline int test_fail(void) {
  return __atomic_add_fetch(&test_failures, 1, __ATOMIC_RELAXED) <= 20;
}

static inline void test_check(int holds, int line, const char *text) {
  if (!holds && test_fail())
    fprintf(stderr, "line %d: %s is false\n", line, text);
}

static inline void test_check_equal(long long actual, long long expected, int line,
                                    const char *text) {
  if (actual != expected && test_fail())
    fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, text, actual, expected);
}

static inline void test_check_near(double actual, double expected, double tolerance, int line,
                                   const char *text) {
  const double allowed = tolerance * __builtin_fmax(1, __builtin_fabs(expected));
  if (actual != expected && !(__builtin_fabs(actual - expected) <= allowed) && test_fail())
    fprintf(stderr, "line %d: %s is %.17g, not %.17g\n", line, text, actual, expected);
}

/// Prints PASS or FAIL and gives main's result. `on_device` is what a region saw as ON_DEVICE.
static inline int test_result(int on_device) {
  if (on_device != 1 && test_fail())
    fprintf(stderr, "the test did not run on a device\n");
  puts(test_failures ? "FAIL" : "PASS");
  return test_failures != 0;
}
