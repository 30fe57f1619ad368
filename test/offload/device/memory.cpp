// The heap under contention and to exhaustion, new and delete, and OpenMP's allocators.
// RUN: LIBOMPTARGET_HEAP_SIZE=256K passes %exe %if !host && !host-libomp22 %{ bounded %}
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
#include "device_test.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

struct alignas(128) Aligned {
  int value = 7;
};

static bool is_aligned(const void *pointer, uintptr_t alignment) {
  // Through memory, or the compiler answers from what the allocator is declared to do.
  const volatile uintptr_t address = reinterpret_cast<uintptr_t>(pointer);
  return address != 0 && address % alignment == 0;
}

/// Blocks outlive their kernel, and the total is several times the heap, so space must be reused.
static void contention() {
  constexpr int kBlocks = 96;
  unsigned char *blocks[kBlocks] = {};
#pragma omp target data map(to : blocks)
  for (int round = 0; round < 12; ++round) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(48)
    for (int i = 0; i < kBlocks; ++i) {
      const auto size = [i](int of_round) { return (i * 131 + of_round * 977) % 1500 + 1; };
      if (blocks[i])
        for (int at = size(round - 1) - 1; at >= 0; at -= 16)
          EXPECT(blocks[i][at] == i);
      free(blocks[i]);
      blocks[i] = round < 11 ? static_cast<unsigned char *>(malloc(size(round))) : nullptr;
      EXPECT(round == 11 || is_aligned(blocks[i], 16));
      for (int at = size(round) - 1; blocks[i] && at >= 0; at -= 16)
        blocks[i][at] = i;
    }
  }
}

static void one_thread(bool bounded, size_t huge) {
#pragma omp target
  {
    NOTE_DEVICE();
    if (bounded) {
      void *volatile most = malloc(240 << 10); // Only if all small blocks have merged again.
      void *volatile more = malloc(32 << 10);
      EXPECT(most && !more);
      free(most);
    }
    void *volatile refused = malloc(huge);
    EXPECT(!refused);
    refused = calloc(huge / 2 + 2, 2);
    EXPECT(!refused);

    int *volatile zeros = static_cast<int *>(calloc(50, sizeof(int)));
    for (int i = 0; i < 50; ++i)
      EXPECT(zeros[i]++ == 0);
    zeros = static_cast<int *>(realloc(zeros, 5000));
    EXPECT(zeros[0] == 1 && zeros[49] == 1);
    free(zeros);

    auto *volatile objects = new Aligned[3];
    int *volatile number = new (std::nothrow_t{}) int(5);
    EXPECT(is_aligned(objects, 128) && objects[2].value == 7 && *number == 5);
    delete[] objects;
    delete number;

    int *volatile allocated = static_cast<int *>(omp_alloc(64, omp_default_mem_alloc));
    allocated[15] = 3;
    EXPECT(is_aligned(allocated, 8) && allocated[15] == 3);
    omp_free(allocated, omp_default_mem_alloc);
  }
}

static void allocators() {
  int sums[2] = {}, sizes[2] = {};
#pragma omp target teams num_teams(2) thread_limit(4) uses_allocators(omp_low_lat_mem_alloc)
  {
    int shared[4];
#pragma omp allocate(shared) allocator(omp_low_lat_mem_alloc)
    int own = omp_get_team_num() + 1;
#pragma omp parallel firstprivate(own) allocate(omp_low_lat_mem_alloc : own)
    {
      shared[omp_get_thread_num()] = own++;
#pragma omp masked
      sizes[omp_get_team_num()] = omp_get_num_threads();
    }
    for (int i = 0; i < sizes[omp_get_team_num()]; ++i)
      sums[omp_get_team_num()] += shared[i];
  }
  CHECK(sizes[0] > 0 && sums[0] == sizes[0] && sums[1] == 2 * sizes[1]);

  // Unlike the race above, this shows every time if the threads have one variable between them.
  int wrong = 0;
#pragma omp target parallel num_threads(4) uses_allocators(omp_large_cap_mem_alloc)                \
    reduction(+ : wrong)
  {
    volatile int own = omp_get_thread_num();
#pragma omp allocate(own) allocator(omp_large_cap_mem_alloc)
#pragma omp barrier
    wrong += own != omp_get_thread_num();
  }
  CHECK_EQ(wrong, 0);
}

int main(int argc, char **) {
  contention();
  one_thread(argc > 1, SIZE_MAX - 8);
  allocators();
  return device_result();
}
