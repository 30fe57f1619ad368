// Regions in lambdas, and for unnamed types, that are in no function's body.
#include "davit_test.h"

#define ON_DEVICE_IS(value)                                                                        \
  int result = 0;                                                                                  \
  _Pragma("omp target map(result)") result = (value) * ON_DEVICE;                                  \
  return result

const auto plain = [](int x) { ON_DEVICE_IS(x + 1); };
inline const auto shared = [offset = 2](int x) { ON_DEVICE_IS(x + offset); };
const auto generic = [](auto body) { ON_DEVICE_IS(body()); };
const auto nested = [](int x) { return [x] { ON_DEVICE_IS(x + 3); }(); };
template <int kFactor> const auto scaled = [](int x) { ON_DEVICE_IS(x * kFactor); };
const int at_start = [] { ON_DEVICE_IS(4); }();

template <int kValue> struct Members {
  explicit Members(int x) : by_constructor([x] { ON_DEVICE_IS(x + kValue); }()) {}
  int first = kValue;
  int by_default = [this] { ON_DEVICE_IS(first + 5); }();
  int by_constructor;
};

template <class F> struct Launcher {
  explicit Launcher(F f) {
    int result = 0;
#pragma omp target map(result)
    result = f() * ON_DEVICE;
    value = result;
  }
  int value;
};

namespace space {
struct {
  int operator()() const { return 1; }
} one;
struct {
  int operator()() const { return 2; }
} two;
int found_by_argument(decltype(two)) { return 7; }
} // namespace space

int second_comes_first() { ON_DEVICE_IS(decltype(space::two){}()); }

int main() {
  CHECK_EQ(plain(10), 11);
  CHECK_EQ(shared(10), 12);
  CHECK_EQ(generic([] { return 1; }), 1);
  CHECK_EQ(generic([] { return 2; }), 2);
  CHECK_EQ(nested(10), 13);
  CHECK_EQ(scaled<2>(10), 20);
  CHECK_EQ(scaled<3>(10), 30);
  CHECK_EQ(Members<10>(1).by_default, 15);
  CHECK_EQ(Members<20>(1).by_default, 25);
  CHECK_EQ(Members<20>(1).by_constructor, 21);

  CHECK_EQ(Launcher(space::one).value, 1);
  CHECK_EQ(Launcher(space::two).value, 2);
  CHECK_EQ(second_comes_first(), 2);
  CHECK_EQ(found_by_argument(space::two), 7);
  return test_result(at_start == 4);
}
