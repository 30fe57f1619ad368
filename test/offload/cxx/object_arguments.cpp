// An object that is passed by value is the one that the caller made: the callee can move from it,
// and it keeps its address. That holds however the call is made.
#include "davit_test.h"

#include <utility>

struct Owner {
  explicit Owner(int *count) : releases(count) {}
  Owner(Owner &&other) : releases(std::exchange(other.releases, nullptr)) {}
  ~Owner() {
    if (releases)
      ++*releases;
  }
  int *releases;
  const Owner *self = this;
};

[[gnu::noinline]] static int take(Owner owner) {
  const Owner kept(std::move(owner));
  return owner.self == &owner;
}

struct Keeper {
  explicit Keeper(Owner owner) : kept(std::move(owner)) {}
  Owner kept;
};
struct Heir : Keeper {
  using Keeper::Keeper;
};

struct First {
  virtual void unused() {}
};
struct Second {
  virtual int take(Owner owner) = 0;
};
struct Both : First, Second {
  int take(Owner owner) override { return ::take(std::move(owner)); }
};

struct Plain {
  int values[8];
};
[[gnu::noinline]] static int spoil(Plain plain) { return ++plain.values[0]; }
[[gnu::noinline]] static int pass_on(Plain plain) { return spoil(plain); }

int main() {
  int on_device = 0, releases = 0, in_place = 0, untouched = 0;
#pragma omp target map(on_device, releases, in_place, untouched)
  {
    on_device = ON_DEVICE;
    int (*volatile pointer)(Owner) = [](Owner owner) { return take(std::move(owner)); };
    Both both;
    Second *volatile second = &both;
    in_place = take(Owner(&releases)) + pointer(Owner(&releases)) + second->take(Owner(&releases)) +
               [](auto owner) { return take(std::move(owner)); }(Owner(&releases));
    const Heir heir{Owner(&releases)};
    Plain plain{{5}};
    untouched = pass_on(plain) == 6 && plain.values[0] == 5;
  }
  CHECK_EQ(in_place, 4);
  CHECK_EQ(releases, 5);
  CHECK(untouched);
  return test_result(on_device);
}
