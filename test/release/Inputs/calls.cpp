// Constructors of device variables, function pointers, virtual calls and the heap.
#include "parts.h"

#pragma omp begin declare target
struct Origin {
  Origin() : on_device(!omp_is_initial_device()) {}
  int on_device;
};
static Origin constructed;

struct Shape {
  virtual int area() const { return 0; }
};
struct Square : Shape {
  explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
  int side;
};

static int negate(int value) { return -value; }
static int (*table[])(int) = {negate, triple_in_debug_object};
#pragma omp end declare target

int increment(int value) { return value + 1; }
#pragma omp declare target to(increment) indirect

void check_calls() {
  int (*from_host)(int) = increment;
  int which = 1, results[5] = {};
#pragma omp target map(from : results) firstprivate(from_host)
  {
    const Shape nothing;
    const Square square(6);
    const Shape *shapes[] = {&nothing, &square};
    int *heap = new int[which + 3];
    heap[which] = 9;
    results[0] = constructed.on_device;
    results[1] = shapes[which]->area();
    results[2] = table[which](table[which - 1](4));
    results[3] = from_host(7);
    results[4] = heap[1];
    delete[] heap;
  }
  EXPECT(results[0], 1);
  EXPECT(results[1], 36);
  EXPECT(results[2], -12);
  EXPECT(results[3], 8);
  EXPECT(results[4], 9);
}
