// What a lambda has captured is the device's copy, also where the region cannot see the captures.
// BUILD: %cxx -O2 %s -o %exe
// RUN: passes %exe
// XFAIL: sanitize
// WHY: It reads stale copies on purpose.
#include "davit_test.h"

namespace {

int on_device;

template <class Body> long run(Body body) {
  long result = 0;
#pragma omp target map(from : result, on_device)
  {
    result = body();
    on_device = ON_DEVICE;
  }
  return result;
}

struct Pair {
  long first = 1234, second = 5678;
  long by_pointer(int add) const {
    return run([add, this] { return second + add; });
  }
  long by_copy() const {
    return run([*this] { return first; });
  }
};

struct Small {
  short value = 7;
  long by_copy(short add) const {
    return run([add, *this] { return value + add; });
  }
};

} // namespace

int main() {
  Pair pair;
#pragma omp target data map(to : pair)
  {
    pair.second = 0;
    CHECK_EQ(pair.by_pointer(1), 5679);
  }
  CHECK_EQ(pair.by_copy(), 1234);
  CHECK_EQ(Small().by_copy(2), 9);

  int values[4] = {1, 2, 3, 4}, *cursor = values + 1, calls = 0;
  const long scale = 10 + calls;
  const auto enlarge = [&] { return ++calls, cursor[1] *= scale; };
#pragma omp target data map(values)
  {
    values[2] = 0;
    CHECK_EQ(run(enlarge), 30);
#pragma omp target map(calls)
    enlarge();
  }
  CHECK(values[2] == 300 && calls == 2 && cursor == values + 1);
  return test_result(on_device);
}
