// `allocate` and `uses_allocators` keep an allocator's traits, and `align`.
// DEVICES: host || sim || real-gpu || pocl
// BUILD: %cxx -O2 -Wno-vla-cxx-extension %s -o %exe
#include "../device/device_test.h"

#include <cstdint>

#pragma omp requires dynamic_allocators

using Allocator = omp_allocator_handle_t;

constexpr int kWide = 1024;

// A pool with room for one Block, so that a second shows that the first was not given back.
struct Block {
  int values[1000];
};
static const omp_alloctrait_t kTraits[] = {
    {omp_atk_alignment, kWide}, {omp_atk_pool_size, 7000}, {omp_atk_fallback, omp_atv_null_fb}};

static bool is_aligned(const void *pointer, uintptr_t alignment = kWide) {
  const volatile auto address = reinterpret_cast<uintptr_t>(pointer);
  return address != 0 && address % alignment == 0;
}

static bool has_room(Allocator allocator) {
  void *volatile memory = omp_alloc(sizeof(Block), allocator);
  omp_free(memory, allocator);
  return memory != nullptr;
}

struct Watch {
  explicit Watch(Allocator allocator) : allocator(allocator) {}
  ~Watch() { EXPECT(!has_room(allocator)); }
  Allocator allocator;
  Block block;
};

[[gnu::noinline]] static Block filled(int value) {
  Block block;
  for (int &element : block.values)
    element = value;
  return block;
}

template <class Element> static void directives(Allocator pool, int length) {
  for (int round = 0; round < 3; ++round) {
    Block block = filled(round);
#pragma omp allocate(block) allocator(pool)
    EXPECT(is_aligned(&block) && block.values[999] == round && !has_room(pool));
    if (round == 1)
      continue;
  }
  {
    const Watch watch(pool);
#pragma omp allocate(watch) allocator(pool) align(2048)
    EXPECT(is_aligned(&watch, 2048));
  }
  {
    Element row[length * 1000];
#pragma omp allocate(row) allocator(pool)
    EXPECT(is_aligned(row) && !has_room(pool));
  }
  EXPECT(has_room(pool));

  const Allocator before = omp_get_default_allocator();
  omp_set_default_allocator(pool);
  int plain = 0;
#pragma omp allocate(plain)
  EXPECT(is_aligned(&plain));
  omp_set_default_allocator(before);
}

static void predefined(int length) {
  char small = 1, own = 2, team = 3;
  volatile int row[length * 8], team_row[length * 8];
  static char lasting = 4;
#pragma omp allocate(small, row) allocator(omp_default_mem_alloc) align(256)
#pragma omp allocate(own) allocator(omp_thread_mem_alloc) align(512)
#pragma omp allocate(team, team_row) allocator(omp_pteam_mem_alloc) align(256)
#pragma omp allocate(lasting) allocator(omp_default_mem_alloc) align(1024)
  for (int i = 0; i < 8; ++i)
    row[i] = i, team_row[i] = -i;
  EXPECT(is_aligned(&small, 256) && is_aligned(&own, 512) && is_aligned(&team, 256));
  EXPECT(is_aligned(&lasting) && is_aligned(const_cast<int *>(row), 256));
  EXPECT(row[1] == 1 && team_row[7] == -7 && small + own + team + lasting == 10);
}

static void clauses(Allocator pool, Allocator wide) {
  Block block;
  int first = 7, last = 0, sum = 0, step = 0;
#pragma omp parallel num_threads(2) firstprivate(first) allocate(wide : first)
  {
    EXPECT(is_aligned(&first) && first == 7);
#pragma omp for lastprivate(last) reduction(+ : sum) allocate(wide : last, sum)
    for (int i = 0; i < 4; ++i) {
      EXPECT(is_aligned(&last) && is_aligned(&sum));
      sum += last = i;
    }
    for (int round = 0; round < 2; ++round) {
#pragma omp single private(block) allocate(pool : block)
      EXPECT(is_aligned(&block) && !has_room(pool));
    }
  }
  EXPECT(last == 3 && sum == 6 && has_room(pool));
#pragma omp simd linear(step : 2) allocate(wide : step)
  for (int i = 0; i < 4; ++i) {
    EXPECT(is_aligned(&step) && step == 2 * i);
    step += 2;
  }
#pragma omp task firstprivate(first) private(last) allocate(wide : first)                          \
    allocate(allocator(omp_default_mem_alloc), align(512) : last)
  EXPECT(is_aligned(&first) && first == 7 && is_aligned(&last, 512));
#pragma omp taskwait
}

static Allocator wide;

static void own_allocators() {
  Allocator pool;
  const omp_alloctrait_t traits[] = {{omp_atk_alignment, kWide}};
  int value = 5, sum = 0;
#pragma omp target uses_allocators(pool(kTraits), wide(traits)) firstprivate(value)                \
    allocate(wide : value)
  {
    NOTE_DEVICE();
    EXPECT(is_aligned(&value) && value == 5);
    directives<int>(pool, value - 4);
    predefined(value - 4);
    clauses(pool, wide);
  }
#pragma omp target parallel num_threads(2) uses_allocators(pool(kTraits), wide(traits))            \
    firstprivate(value) allocate(wide : value)
  {
    // The threads have one pool between them.
    EXPECT(is_aligned(&value) && value == 5);
    void *volatile taken = omp_get_thread_num() == 0 ? omp_alloc(sizeof(Block), pool) : nullptr;
#pragma omp barrier
    EXPECT(!has_room(pool));
#pragma omp barrier
    omp_free(taken, pool);
  }
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2)                      \
    uses_allocators(wide(traits)) reduction(+ : sum) allocate(wide : sum)
  for (int i = 0; i < 8; ++i)
    sum += is_aligned(&sum);
  CHECK_EQ(sum, 8);
#pragma omp target simd uses_allocators(wide(traits)) private(value) allocate(wide : value)
  for (int i = 0; i < 2; ++i)
    EXPECT(is_aligned(&value));
}

int main() {
  own_allocators();
  return device_result();
}
