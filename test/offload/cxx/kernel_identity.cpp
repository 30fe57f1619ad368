// Each region runs its own kernel, where Clang would number things differently on the two sides.
#include "davit_test.h"

static int on_device = 1;

template <class F> int launch(F f) {
  int result = 0, here = 0;
#pragma omp target map(from : result, here)
  result = f(), here = ON_DEVICE;
  on_device &= here;
  return result;
}

template <class F> struct Launcher {
  explicit Launcher(F f) {
    int value = 0;
#pragma omp target map(from : value)
    value = f();
    result = value;
  }
  int result;
};

static void local_lambdas() {
  auto first = [] { return 1; };
  auto second = [] { return 2; };
  auto square = [](int x) { return x * x; };
  int direct = 0;
#pragma omp target map(from : direct)
  direct = second();
  CHECK_EQ(direct, 2);
  CHECK_EQ(launch(first), 1);
  CHECK_EQ(launch([=] { return square(3); }), 9);
  CHECK_EQ(launch(second), 2);
  CHECK_EQ(Launcher(first).result, 1);
  CHECK_EQ(Launcher(second).result, 2);
#define TWO_IN_ONE_PLACE (10 * launch([] { return 3; }) + launch([] { return 4; }))
  CHECK_EQ(TWO_IN_ONE_PLACE, 34);
}

#if defined(__NVPTX__) || defined(__AMDGPU__) || defined(__SPIRV__)
#define ON_HOST_ONLY(...)
#else
#define ON_HOST_ONLY(...) __VA_ARGS__
#endif

inline int lambdas_in_an_inline_function() {
  ON_HOST_ONLY([] { return 0; }();)
  const int first = launch([] { return 5; });
  return 10 * first + launch([] { return 6; });
}

static void local_types() {
  int direct = 0;
  auto first = [] {
    struct {
      int operator()() const { return 7; }
    } unnamed;
    return unnamed;
  };
  {
    struct Body {
      int operator()() const { return 1; }
    };
    CHECK_EQ(launch(Body{}), 1);
  }
  {
    struct Body {
      int operator()() const { return 2; }
    };
#pragma omp target map(from : direct)
    direct = Body{}();
    CHECK_EQ(launch(Body{}), 2);
  }
  CHECK_EQ(direct, 2);
  CHECK_EQ(launch(first()), 7);
}

static void regions_in_a_generic_lambda() {
  const int offset = 100;
  const auto run = [&](auto body) {
    decltype(body()) result = 0;
#pragma omp target map(result)
    result = offset + body() * ON_DEVICE;
    return result;
  };
  CHECK_EQ(run([] { return 1; }), 101);
  CHECK_EQ(run([] { return 2; }), 102);
  CHECK(run([] { return 0.5; }) == 100.5);
}

#define REGION(value) _Pragma("omp target map(result)") result = 10 * result + (value);
#define THREE_ON_ONE_LINE                                                                          \
  if (0) {                                                                                         \
    REGION(1)                                                                                      \
  }                                                                                                \
  [&] { REGION(2) }();                                                                             \
  REGION(3)

int main() {
  local_lambdas();
  CHECK_EQ(lambdas_in_an_inline_function(), 56);
  local_types();
  regions_in_a_generic_lambda();
  int result = 0;
  THREE_ON_ONE_LINE
  CHECK_EQ(result, 23);
  return test_result(on_device);
}
