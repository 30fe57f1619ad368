// Map types, reference counts, modifiers, pointers and declare-target variables.
// BUILD: %cc -O2 -fopenmp-extensions %s -o %exe
// RUN: passes %exe
// XFAIL: sanitize
// WHY: It reads stale copies on purpose.
#include "davit_test.h"

#include <stdint.h>

static int device;
#define PRESENT(address) omp_target_is_present((address), device)

static void add(int *values, int count, int amount) {
#pragma omp target map(present, alloc : values[0 : count])
  for (int i = 0; i < count; ++i)
    values[i] += amount;
}

static void counts_and_modifiers(void) {
  int a[4] = {1, 2, 3, 4};
#pragma omp target enter data map(to : a)
  a[0] = 100;
#pragma omp target enter data map(to : a)
  add(a, 4, 10);
#pragma omp target exit data map(from : a)
  CHECK(a[0] == 100 && PRESENT(a));
#pragma omp target update from(a[0 : 1])
  CHECK(a[0] == 11 && a[1] == 2);
  a[3] = 40;
#pragma omp target data map(always, to : a[3 : 1]) map(always, from : a[1 : 1])
  add(a, 4, 1);
  CHECK(a[1] == 13 && a[2] == 3);
#pragma omp target exit data map(from : a)
  CHECK(a[0] == 12 && a[3] == 41 && !PRESENT(a));

#pragma omp target enter data map(close, to : a)
#pragma omp target enter data map(to : a)
#pragma omp target exit data map(delete : a[ : 0])
  CHECK(!PRESENT(a));

#pragma omp target data map(ompx_hold, tofrom : a)
  {
#pragma omp target exit data map(delete : a)
    add(a, 4, 1);
  }
  CHECK(a[0] == 13 && !PRESENT(a));
}

struct Node {
  int value;
  int *numbers;
  struct Node *next;
};

static void attached_pointers(void) {
  int numbers[6] = {0, 1, 2, 3, 4, 5};
  struct Node last = {2, numbers, NULL}, first = {1, NULL, &last};
#pragma omp target enter data map(to : first, first.next[0 : 1], first.next->numbers[2 : 3])
  // Neither direction of a copy may disturb a pointer that is attached.
  first.value = 7;
#pragma omp target update to(first)
#pragma omp target
  first.value += first.next->value + first.next->numbers[4]++;
#pragma omp target update from(first, last)
  CHECK(first.value == 13 && first.next == &last && last.numbers == numbers);
#pragma omp target exit data map(from : first.next->numbers[2 : 3], first.next[0 : 1], first)
  CHECK(numbers[4] == 5 && !PRESENT(&first) && !PRESENT(&last) && !PRESENT(&numbers[2]));
}

static void device_addresses(void) {
  int a[8] = {0}, *base = a, *end = a + 8, *on_device = NULL, steps = 0;
#pragma omp target data map(tofrom : base[2 : 6])
  {
    // `base` is before the mapping and `end` is after it, and both still match it.
#pragma omp target map(from : steps)
    {
      steps = (int)(end - base);
      base[2] = 1;
    }
#pragma omp target data use_device_ptr(base)
    on_device = base;
    CHECK(on_device != a && on_device + 2 == omp_get_mapped_ptr(a + 2, device));
#pragma omp target is_device_ptr(on_device)
    on_device[3] = 2;
  }
#pragma omp target data map(tofrom : a) use_device_addr(a)
#pragma omp target has_device_addr(a)
  a[4] = 3;
  CHECK(steps == 8 && a[2] == 1 && a[3] == 2 && a[4] == 3);
}

int counter = 5, table[3] = {1, 2, 3}, *into_table = &table[1], *attached, linked[2] = {8, 9};
static const int kSquares[4] = {0, 1, 4, 9};
#pragma omp declare target(counter, table, into_table, attached)
#pragma omp declare target link(linked)

static int from_globals(void) { return counter++ + *into_table + attached[1] + linked[1]++; }

static void global_variables(void) {
  int heap[2] = {0, 100}, sum = 0, index = 3;
  counter = -1;
  attached = heap;
  // A const array is mapped tofrom like any other, though it cannot be written.
#pragma omp target map(from : sum) map(to : attached[0 : 2]) map(tofrom : linked)
  sum = from_globals() + kSquares[index];
  CHECK_EQ(sum, 5 + 2 + 100 + 9 + 9);
#pragma omp target exit data map(delete : counter)
#pragma omp target update from(counter)
  CHECK(counter == 6 && PRESENT(&counter) && linked[1] == 10 && !PRESENT(linked));
}

static int private_copies(void) {
  struct {
    char tag;
    _Alignas(64) double wide;
  } aligned = {'x', 2.5};
  char odd[3] = {1, 2, 3};
  int on_device = 0;
  double sum = 0;
#pragma omp target firstprivate(odd, aligned) map(from : sum, on_device)
  {
    volatile uintptr_t address = (uintptr_t)&aligned.wide;
    sum = aligned.wide++ + odd[2]++ + (double)(address % 64);
    on_device = ON_DEVICE;
  }
  CHECK(sum == 5.5 && aligned.wide == 2.5 && odd[2] == 3);
  return on_device;
}

int main(void) {
  device = omp_get_default_device();
  counts_and_modifiers();
  attached_pointers();
  device_addresses();
  global_variables();
  return test_result(private_copies());
}
