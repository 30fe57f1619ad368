// Allocators made on a device keep their traits: pools and who shares them, fallbacks, alignment.
// UNSUPPORTED: host || host-libomp22 || rusticl
// WHY: On the host device these are libomp's, which counts its own headers and ignores `access`.
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
// RUN: LIBOMPTARGET_HEAP_SIZE=256K passes %exe
// RUN: exits 1 %exe abort 2>&1 | FileCheck %s --implicit-check-not="carried on"
// CHECK: fallback is abort_fb has no room
#include "device_test.h"

#include <stdint.h>
#include <stdlib.h>

#pragma omp requires dynamic_allocators

typedef omp_allocator_handle_t Allocator;

static Allocator make(int count, omp_alloctrait_t *traits) {
  return omp_init_allocator(omp_default_mem_space, count, traits);
}

static Allocator make_pool(size_t size, omp_uintptr_t fallback, omp_alloctrait_key_t key,
                           omp_uintptr_t value) {
  omp_alloctrait_t traits[] = {
      {omp_atk_pool_size, size}, {omp_atk_fallback, fallback}, {key, value}};
  return make(3, traits);
}

static int is_aligned(const void *pointer, uintptr_t alignment) {
  const volatile uintptr_t address = (uintptr_t)pointer;
  return address != 0 && address % alignment == 0;
}

static int grants(Allocator allocator, size_t size) {
  void *volatile memory = omp_alloc(size, allocator);
  omp_free(memory, omp_null_allocator);
  return memory != NULL;
}

/// The allocators that steps name. kFirst falls back on kLast, and kLenient on default memory.
enum Name { kNull, kPredefined, kPool, kLenient, kLast, kFirst, kNames };

/// Reallocates the one block, which then has `alignment`; if that is 0, the result must be null.
/// Afterwards `probed` has exactly `room` left. Drivers compile a table sooner than many calls.
struct Step {
  size_t size;
  enum Name allocator, old_allocator;
  size_t alignment;
  enum Name probed;
  size_t room;
};

static const struct Step kSteps[] = {
    {1025, kPool, kNull, 0, kPool, 1024},
    {600, kPool, kNull, 256, kPool, 424},
    {1000, kNull, kNull, 256, kPool, 24},
    {1025, kPool, kPool, 0, kPool, 24},
    {700, kPool, kPool, 256, kPool, 324},
    {2000, kPredefined, kPool, 16, kPool, 1024},
    // The default allocator is kPool, but a block's own comes first.
    {3000, kNull, kNull, 16, kNull, 1024},
    {100, kLenient, kPredefined, 512, kPool, 1024},
    {1 << 30, kLenient, kLenient, 0, kPool, 1024},
    {150, kFirst, kNull, 128, kLast, 50},
    {201, kFirst, kFirst, 0, kFirst, 100},
    {80, kNull, kFirst, 16, kLast, 200},
    {0, kPool, kNull, 0, kLast, 200},
    {24, kNull, kNull, 256, kPool, 1000},
};

static void run_steps(const struct Step *step, const struct Step *end, int must_abort) {
  Allocator named[kNames] = {omp_null_allocator, omp_default_mem_alloc};
  named[kPool] = make_pool(1024, omp_atv_null_fb, omp_atk_alignment, 256);
  named[kLenient] = make_pool(64, omp_atv_default, omp_atk_alignment, 512);
  named[kLast] =
      make_pool(200, must_abort ? omp_atv_abort_fb : omp_atv_null_fb, omp_atk_alignment, 128);
  named[kFirst] = make_pool(100, omp_atv_allocator_fb, omp_atk_fb_data, named[kLast]);
  omp_set_default_allocator(named[kPool]);
  char *block = NULL;
  for (; step < end; ++step) {
    char *moved =
        omp_realloc(block, step->size, named[step->allocator], named[step->old_allocator]);
    EXPECT(step->alignment ? is_aligned(moved, step->alignment) : !moved);
    if (moved && !block)
      moved[20] = 7;
    if (moved || step->size == 0)
      block = moved;
    EXPECT(!block || block[20] == 7);
    for (volatile int excess = 0; excess < 2; ++excess)
      EXPECT(grants(named[step->probed], step->room + excess) == !excess);
  }
  if (must_abort)
    puts("carried on");
  omp_set_default_allocator(omp_default_mem_alloc);
  for (volatile int name = 0; name < kNames; ++name)
    omp_destroy_allocator(named[name]);
  omp_free(block, omp_null_allocator);
}

static void one_thread(int must_abort) {
  enum { kValid = 7, kTraits = 15 };
  omp_alloctrait_t traits[kTraits] = {{omp_atk_sync_hint, omp_atv_private},
                                      {omp_atk_access, omp_atv_all},
                                      {omp_atk_pinned, omp_atv_true},
                                      {omp_atk_partition, omp_atv_interleaved},
                                      {omp_atk_alignment, omp_atv_default},
                                      {omp_atk_pool_size, 1UL << 40},
                                      {omp_atk_fallback, omp_atv_abort_fb},
                                      // The invalid ones.
                                      {omp_atk_alignment, 48},
                                      {omp_atk_alignment, 0},
                                      {omp_atk_pool_size, 0},
                                      {omp_atk_fallback, omp_atv_allocator_fb},
                                      {omp_atk_fallback, omp_atv_true},
                                      {omp_atk_access, omp_atv_nearest},
                                      {omp_atk_sync_hint, omp_atv_null_fb},
                                      {(omp_alloctrait_key_t)0, omp_atv_default}};
  const Allocator from_host = omp_init_allocator(omp_default_mem_space, 0, NULL);
#pragma omp target
  {
    NOTE_DEVICE();
    run_steps(kSteps, kSteps + sizeof kSteps / sizeof *kSteps, must_abort);
    for (volatile int i = 0; i <= kTraits; ++i) {
      const Allocator allocator = i < kTraits ? make(1, &traits[i]) : from_host;
      EXPECT((allocator != omp_null_allocator) == (i < kValid || i == kTraits));
      EXPECT(grants(allocator, 8));
      omp_destroy_allocator(allocator);
    }
  }
  omp_destroy_allocator(from_host);
}

/// Every thread asks for four blocks of a pool that holds three, and later gives them back.
static void sharing(omp_uintptr_t access) {
  enum { kTeams = 3, kThreads = 20, kRequests = 4, kHeld = 3, kBytes = 40 };
  void *blocks[kTeams * kThreads * kRequests] = {0};
  int threads = 0, teams = 0;
  Allocator pool;
#pragma omp target map(from : pool)
  pool = make_pool(kHeld * kBytes, omp_atv_null_fb, omp_atk_access, access);
#pragma omp target teams num_teams(kTeams) thread_limit(kThreads) map(threads, teams)
#pragma omp parallel
  {
    int thread;
#pragma omp atomic capture
    thread = threads++;
#pragma omp atomic
    teams += omp_get_thread_num() == 0;
    for (volatile int i = 0; i < kRequests; ++i)
      blocks[thread * kRequests + i] = omp_calloc(kBytes / 4, 4, pool);
  }
  int granted = 0;
#pragma omp target teams distribute parallel for reduction(+ : granted)
  for (int i = 0; i < kTeams * kThreads * kRequests; ++i) {
    granted += blocks[i] != NULL;
    EXPECT(!blocks[i] || ((char *)blocks[i])[kBytes - 1]++ == 0);
    omp_free(blocks[i], pool);
  }
  CHECK_EQ(granted, kHeld * (access == omp_atv_all      ? 1
                             : access == omp_atv_thread ? threads
                                                        : teams));
#pragma omp target
  {
    omp_destroy_allocator(pool);
    // Nothing fits beside this, so no record has been left on the heap.
    void *volatile whole_heap = malloc((254 << 10) - 16);
    EXPECT(whole_heap);
    free(whole_heap);
  }
}

int main(int argc, char **argv) {
  one_thread(argc > 1);
  sharing(omp_atv_all);
  sharing(omp_atv_cgroup);
  sharing(omp_atv_pteam);
  sharing(omp_atv_thread);
  return device_result();
}
