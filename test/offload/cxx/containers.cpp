// The standard library's containers and algorithms give in a region what they give on the host.
// BUILD: %cxx -O2 -std=c++17 %s -o %exe
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
#include "davit_test.h"

#include <algorithm>
#include <bitset>
#include <complex>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

using Sum = unsigned long;

static Sum mix(Sum sum, Sum value) { return sum * 31 + value; }

template <class Range> Sum sum_of(const Range &values) {
  Sum sum = 0;
  for (const auto value : values)
    sum = mix(sum, value);
  return sum;
}

static Sum strings(int seed) {
  std::string text = "cell";
  for (int i = 0; i < 6; ++i)
    text += "/" + std::to_string(seed * 1000 - i);
  using namespace std;
  text.insert(2, text.substr(5, min(text.find('/', 6), string::npos)));
  text.replace(text.find('/'), 1, std::to_string(seed * 1.5e20));
  return mix(mix(sum_of(text), std::hash<std::string>()(text)), std::hash<double>()(seed + 0.5));
}

static Sum trees(int seed) {
  std::set<int> set;
  for (unsigned i = 0, state = seed; i < 150; ++i) {
    state = state * 1664525 + 1013904223;
    if (const auto [place, is_new] = set.insert(state >> 27); !is_new)
      set.erase(place);
  }
  Sum sum = sum_of(set);
  for (; !set.empty(); set.erase(std::prev(set.end())))
    sum = mix(sum, *set.rbegin());
  return sum;
}

static Sum lists(int seed) {
  std::list<int> one{seed, 5, 3}, other;
  one.swap(other);
  one.push_back(8);
  one.splice(one.begin(), other, std::next(other.begin()), other.end());
  one.reverse();
  one.pop_front();
  return mix(sum_of(one), sum_of(other));
}

static Sum tables(int seed) {
  std::unordered_map<int, int> counts;
  for (int i = 0; i < 50; ++i)
    counts[(i * seed) % 41] += i;
  return mix(mix(counts.size(), counts.at(seed)), counts.load_factor() <= 1);
}

static Sum algorithms(int seed) {
  std::vector<int> values(40);
  for (int i = 0; i < 40; ++i)
    values.at(i) = (i * 17 + seed) % 23;
  std::sort(values.begin(), values.end());
  return sum_of(values);
}

static Sum utilities(int seed) {
  const auto shared = std::make_shared<int>(seed);
  std::weak_ptr<int> weak = shared, gone = std::shared_ptr<int>(new int);
  const std::function<int()> read = [copy = weak.lock()] { return *copy; };
  const std::variant<int, float> variant = std::optional<int>(read()).value();
  const float power = std::pow(std::complex<float>(0, seed), 2).real();
  return mix(mix(std::get<int>(variant), shared.use_count() + 10 * !gone.lock()),
             (std::bitset<100>(seed) << 3).to_ulong() + std::lround(power));
}

static Sum topic(int which, int seed) {
  switch (which) {
  case 0:
    return strings(seed);
  case 1:
    return trees(seed);
  case 2:
    return lists(seed);
  case 3:
    return tables(seed);
  case 4:
    return algorithms(seed);
  default:
    return utilities(seed);
  }
}

int main() {
  int on_device = 0;
  Sum sums[12];
#pragma omp target teams distribute parallel for map(on_device, sums)
  for (int i = 0; i < 12; ++i) {
    sums[i] = topic(i % 6, i + 1);
    if (i == 0)
      on_device = ON_DEVICE;
  }
  for (int i = 0; i < 12; ++i)
    CHECK_EQ(sums[i], topic(i % 6, i + 1));
  return test_result(on_device);
}
