// Variables, function pointers and parameters mean the same in every kernel of a program, though
// its kernels lie in different modules and shapes. One binary holds all the targets.
//
// BUILD: %cxx --offload-arch=host,spirv64,gfx90a,sm_90 -O0 -g %s -o %exe
#include "davit_test.h"

#include <cstdint>

#pragma omp begin declare target
struct Node {
  Node *next;
  int *item;
  int (*apply)(int);
};

int twice(int x) { return 2 * x; }
int negated(int x) { return -x; }

int items[3] = {5, 6, 7};
extern Node second;
Node first = {&second, &items[2], twice};
Node second = {&first, &items[1], nullptr};
alignas(256) char aligned[100000];
bool flag;
int constants[2] = {1, 2};
#pragma omp allocate(constants) allocator(omp_const_mem_alloc)
struct [[gnu::packed]] Unaligned {
  char before;
  const char *text;
} unaligned[2] = {{1, "ab"}, {2, "cd"}};
[[gnu::weak]] int absent();

int sequence;
struct Step {
  explicit Step(int digit) { sequence = sequence * 10 + digit; }
};
[[gnu::init_priority(300)]] Step later(2);
[[gnu::init_priority(200)]] Step sooner(1);

struct Shape {
  virtual int area() const { return 3; }
};
/// Seems to call itself.
struct Doubled : Shape {
  explicit Doubled(const Shape *inner) : inner(inner) {}
  int area() const override { return inner->area() * inner->area(); }
  const Shape *inner;
};
#pragma omp end declare target

// More captures than fit into 1024 bytes of parameters.
#define TEN(DO, p)                                                                                 \
  DO(p##0) DO(p##1) DO(p##2) DO(p##3) DO(p##4) DO(p##5) DO(p##6) DO(p##7) DO(p##8) DO(p##9)
#define FIFTY(DO, p) TEN(DO, p##0) TEN(DO, p##1) TEN(DO, p##2) TEN(DO, p##3) TEN(DO, p##4)
#define EACH(DO) FIFTY(DO, 1) FIFTY(DO, 2) FIFTY(DO, 3)
#define DECLARE(n) int v##n = n;
#define MIX(n) hash = hash * 31 + v##n;

int main() {
  // On a CPU, this needs the GPU shape and fp64, and the next kernel neither.
  double half = 0.5;
#pragma omp target parallel num_threads(2) map(half)
  if (omp_get_thread_num() == 0) {
    second.apply = negated;
    flag = true;
    aligned[99999] = 9;
    half *= 3;
  }

  EACH(DECLARE)
  int on_device = 0;
  int pick = 1;
  int results[8];
  constants[1] = 20;
#pragma omp target update to(constants)
  uint32_t hash = 0;
#pragma omp target map(tofrom : on_device, hash) map(from : results)
  {
    on_device = ON_DEVICE;
    const Node *node = pick ? first.next : &first;
    results[0] = node->apply(*node->item) + node->next->apply(*node->next->item);
    results[1] = flag + aligned[99999] + aligned[pick];
    results[2] = reinterpret_cast<uintptr_t>(&aligned[pick]) % 256;
    results[3] = sequence;
    const Shape plain;
    const Doubled once(&plain);
    const Doubled again(pick ? &once : &plain);
    const Shape *shape = pick ? &again : &plain;
    results[4] = shape->area();
    int (Shape::*member)() const = pick ? &Shape::area : nullptr;
    results[5] = (once.*member)();
    results[6] = constants[pick] + unaligned[pick].text[pick];
    results[7] = absent ? absent() : -1;
    EACH(MIX)
  }
  CHECK_NEAR(half, 1.5, 0);
  const int expected[] = {-6 + 14, 10, 1, 12, 81, 9, 20 + 'd', -1};
  for (int i = 0; i < 8; ++i)
    CHECK_EQ(results[i], expected[i]);
  const uint32_t device_hash = hash;
  hash = 0;
  EACH(MIX)
  CHECK_EQ(device_hash, hash);
  return test_result(on_device);
}
