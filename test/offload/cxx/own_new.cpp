// A program may replace `new` and `delete`, and its regions then use its own.
// UNSUPPORTED: rusticl
// UNSUPPORTED: sanitize
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
// WHY: A driver that calls `new` makes the device's counts stale, as the sanitizer says.
#include "davit_test.h"

#include <cstdlib>
#include <new>

#pragma omp begin declare target
static int made, freed;

void *operator new(std::size_t bytes) { return ++made, std::malloc(bytes); }
void *operator new[](std::size_t bytes) { return ++made, std::malloc(bytes); }
void *operator new(std::size_t bytes, const std::nothrow_t &) noexcept {
  return ++made, std::malloc(bytes);
}
void operator delete(void *block) noexcept { ++freed, std::free(block); }
void operator delete(void *block, std::size_t) noexcept { ++freed, std::free(block); }
void operator delete[](void *block) noexcept { ++freed, std::free(block); }
#pragma omp end declare target

int main() {
  int on_device = 0, counts[2];
  int *blocks[3];
#pragma omp target data map(alloc : blocks)
  {
#pragma omp target
    blocks[0] = new int, blocks[1] = new int[4], blocks[2] = new (std::nothrow) int;
#pragma omp target map(on_device, counts)
    {
      on_device = ON_DEVICE;
      delete blocks[0];
      delete[] blocks[1];
      delete blocks[2];
      counts[0] = made, counts[1] = freed;
    }
  }
  CHECK_EQ(counts[0], 3);
  CHECK_EQ(counts[1], 3);
  return test_result(on_device);
}
