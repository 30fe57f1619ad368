// What Clang alone fails to build: a feature macro on the first line, indirect functions that the
// device never names, and a reduction that needs libatomic on the host.
// BUILD: %cc -O2 %s %S/building.lib.c -o %exe
// BUILD: %cxx -O0 -x c++ %s %S/building.lib.c -o %exe-cxx
// RUN: passes %exe && passes %exe-cxx
#ifdef __cplusplus
#define _GLIBCXX_USE_CXX11_ABI 0
#include <string>
static_assert(sizeof(std::string) == sizeof(void *));
#else
#define _GNU_SOURCE
#endif
#include "building.lib.h"
#include "davit_test.h"

#include <sched.h>

#pragma omp begin declare target indirect
static inline int negated(int n) { return -n; }
static int unused(int n) { return n; }
#ifdef __cplusplus
namespace {
  int squared(int n) { return n * n; }
} // namespace
inline int halved(int n) { return n / 2; }
template<int kAmount> int plus(int n) { return n + kAmount; }
#endif
#pragma omp end declare target

static int successor(int n);
#pragma omp declare target to(successor) indirect(1)
static int successor(int n) { return n + 1; }

static int call_on_device(int (*function)(int), int argument) {
  int result = 0;
#pragma omp target map(from : result) firstprivate(function)
  result = function(argument);
  return result;
}

int main(void) {
  CHECK(sched_getcpu() >= 0);
  CHECK_EQ(call_on_device(twice, 21), 42);
  CHECK_EQ(call_on_device(other_twice(), 4), 8);
  CHECK_EQ(call_on_device(successor, 4), 5);
  CHECK_EQ(call_on_device(negated, 21), -21);
#ifdef __cplusplus
  CHECK_EQ(call_on_device(squared, 5), 25);
  CHECK_EQ(call_on_device(halved, 8), 4);
  CHECK_EQ(call_on_device(plus<3>, 8), 11);
  CHECK_EQ(call_on_device(plus<4>, 8), 12);
#endif

  _Complex double sum = 0;
  int on_device = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(| : on_device)
  for (int i = 0; i < 100; ++i) {
    __real__ sum += i;
    __imag__ sum += 2;
    on_device = ON_DEVICE;
  }
  CHECK_NEAR(__real__ sum, 4950, 0);
  CHECK_NEAR(__imag__ sum, 200, 0);
  return test_result(on_device);
}
