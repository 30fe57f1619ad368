// One source is compiled three times, into a program and a library. What is static, hidden or in an
// unnamed namespace stays apart, and its variables are mapped and updated like any other.
//
// BUILD: %cxx -O2 -DPART=1 -c %s -o one.o && %cxx -O2 -DPART=2 -c %s -o two.o
// BUILD: %cxx -O2 -DPART=3 -fvisibility=hidden -fPIC -shared %s -o libthree.so
// BUILD: %cxx -O2 -fvisibility=hidden %s one.o two.o -L. -lthree -Wl,-rpath,'$ORIGIN' -o %exe
#include "davit_test.h"

template <int Part> [[gnu::visibility("default")]] int part();

#if !defined(PART) || PART == 3
#ifndef PART
#define WHERE 0
#else
#define WHERE 3
#endif
#pragma omp declare target
[[gnu::visibility("hidden")]] int hidden = 1;
#pragma omp end declare target

inline int in_each_binary() {
  int result = 0;
  hidden = WHERE + 10;
#pragma omp target update to(hidden)
#pragma omp target map(from : result)
  result = hidden;
  return result;
}
#endif

#ifdef PART
#pragma omp declare target
static int first = 1;
static int *pointer = &first;
namespace {
int second = 1;
}
#pragma omp end declare target
static int linked[2];
#pragma omp declare target link(linked)

namespace {
struct Body {
  int operator()() const { return ON_DEVICE * (PART + *pointer + second++ + linked[1]); }
};
} // namespace

template <class F> int launch(F f) {
  int result = 0;
#pragma omp target map(from : result) map(always, to : second) map(to : linked)
  result = f();
  return result;
}

template <> int part<PART>() {
  first = 10 * PART, second = 100 * PART, linked[1] = 1000 * PART;
#pragma omp target update to(first)
  const int result = launch(Body{});
#pragma omp target update from(second)
#if PART == 3
  if (in_each_binary() != 13)
    return -1;
#endif
  return second == 100 * PART + 1 ? result : -2;
}
#else
template <> int part<1>();
template <> int part<2>();
template <> int part<3>();

int main() {
  CHECK_EQ(part<1>(), 1111);
  CHECK_EQ(part<2>(), 2222);
  CHECK_EQ(part<3>(), 3333);
  CHECK_EQ(in_each_binary(), 10);
  return test_result(part<1>() > 0);
}
#endif
