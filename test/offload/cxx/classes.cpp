// Virtual calls, dynamic_cast and typeid, on objects that a region makes and on those that the host
// made and mapped. Virtual functions that no region calls may need the host.
// BUILD: %cxx -O2 -Wno-openmp-mapping %s %S/classes.lib.cpp -o %exe
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
// XFAIL: sanitize
// WHY: It reads stale copies on purpose.
#include "../device/device_test.h"
#include "classes.lib.h"

#include <any>
#include <cstring>
#include <ctime>
#include <functional>
#include <typeindex>

struct Root {
  virtual ~Root() = default;
  virtual int id() const { return 1; }
  int root = 10;
};
struct Left : virtual Root {
  Left() : was_left(dynamic_cast<Left *>(static_cast<Root *>(this)) == this) {}
  int id() const override { return 2 + root; }
  bool was_left;
};
struct Right : virtual Root {
  virtual int side() const { return 3; }
};
struct Diamond final : Left, Right {
  int id() const override { return 4 + root; }
  int side() const override { return 5 + own; }
  int own = 100;
};

struct Part {
  virtual int number() const = 0;
};
template <int kNumber> struct Numbered : Part {
  int number() const override { return kNumber; }
};
struct Twice : Numbered<1>, Numbered<2>, Right {};
struct Secret : Right, private Numbered<1> {
  Part *part() { return this; }
};

/// Has the slot and the type of Part::number.
struct Clock {
  virtual int seconds() const { return static_cast<int>(std::time(nullptr)); }
};

#pragma omp begin declare target
int side = 0; ///< Only the device's copy stays so.
#pragma omp end declare target

namespace {
struct Hidden : Part {
  int number() const override { return value + side; }
  int value = 8;
};
} // namespace

/// Defined apart from their class, and not said to be `declare target`.
struct Counted {
  explicit Counted(int &count);
  virtual ~Counted();
  int &count;
};
inline Counted::Counted(int &count) : count(++count) {}
Counted::~Counted() { count *= 10; }

struct Holder {
  int before = 0;
  Numbered<7> seven;
};

template <class T> [[gnu::noinline]] T *opaque(T *pointer) {
  T *volatile copy = pointer;
  return copy;
}

static void check(Diamond &diamond) {
  Root *root = opaque<Root>(&diamond);
  Right *right = opaque<Right>(&diamond);
  EXPECT(root->id() == 14 && right->side() == 105 && right->root == 10 && diamond.was_left);
  EXPECT(dynamic_cast<Diamond *>(root) == &diamond && dynamic_cast<void *>(right) == &diamond);
  EXPECT(&dynamic_cast<Left &>(*right) == &diamond && !dynamic_cast<Part *>(right));
  EXPECT(typeid(*right) == typeid(Diamond) && typeid(*root) != typeid(Root));
  int (Right::*volatile member)() const = &Right::side;
  EXPECT((right->*member)() == 105);
}

static void check_unusual_casts() {
  Twice twice;
  Part *second = opaque<Part>(static_cast<Numbered<2> *>(&twice));
  EXPECT(dynamic_cast<Twice *>(second) == &twice && dynamic_cast<Numbered<1> *>(second) == &twice);
  EXPECT(!dynamic_cast<Part *>(opaque<Right>(&twice))); // Ambiguous.
  Secret secret;
  EXPECT(!dynamic_cast<Part *>(opaque<Right>(&secret)) && !dynamic_cast<Right *>(secret.part()));
  EXPECT(dynamic_cast<Numbered<1> *>(secret.part()) &&
         !dynamic_cast<Left *>(opaque<Root>(nullptr)));
}

template <class Body> struct Wrapped : Part {
  explicit Wrapped(Body body) : body(body) {}
  int number() const override { return body(); }
  Body body;
};

static void check_unnamed_types() {
  const auto one = [] { return 1; };
  const auto two = [] { return 2; };
  Wrapped second(two);
  Wrapped first(one);
  Part *parts[] = {opaque<Part>(&first), opaque<Part>(&second)};
  EXPECT(dynamic_cast<decltype(first) *>(parts[0]) && !dynamic_cast<decltype(first) *>(parts[1]));
  Part &last = *parts[1];
  EXPECT(typeid(last) == typeid(second) && parts[1]->number() == 2);
}

static int negate(int x) { return -x; }

static void check_types(size_t hash) {
  const std::type_info &type = typeid(const Holder *);
  EXPECT(std::strcmp(type.name(), "PK6Holder") == 0 && type.hash_code() == hash);
  EXPECT(std::type_index(typeid(int)) != typeid(long));
  const std::any any = 2.5F;
  EXPECT(any.type() == typeid(float) && std::any_cast<float>(any) == 2.5F);
  EXPECT(!std::any_cast<int>(&any));
  const std::function<int(int)> function = negate;
  EXPECT(function(3) == -3 && function.target<int (*)(int)>() && !function.target<Holder>());
}

int main() {
  const size_t hash = typeid(const Holder *).hash_code();
#pragma omp target
  {
    NOTE_DEVICE();
    Diamond diamond;
    check(diamond);
    check_unusual_casts();
    check_unnamed_types();
    check_types(hash);
    int count = 1;
    delete opaque(new Counted(count));
    EXPECT(count == 20);
    Clock clock;
    Account account;
    EXPECT(opaque(&clock) && opaque(&account)->balance() == 250);
  }

  Diamond diamond;
  Holder holder;
  Account account;
  Hidden *hidden = new Hidden[3];
  hidden[2].value = 9;
  side = 100;
  Part *last = &hidden[2];
#pragma omp target enter data map(to : hidden[0 : 3])
#pragma omp target map(diamond, holder)
  {
    check(diamond);
    EXPECT(last->number() == 9 && opaque<Part>(&holder.seven)->number() == 7);
    EXPECT(opaque(&account)->balance() == 250);
  }
#pragma omp target exit data map(delete : hidden[0 : 3])
  delete[] hidden;
  CHECK_EQ(opaque<Root>(&diamond)->id(), 14);
  CHECK(Clock().seconds() != 0 && account.opened() != 0);
  return device_result();
}
