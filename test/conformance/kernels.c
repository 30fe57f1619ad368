// The conformance suite's kernels, compiled once for each code format. As in Davit's own images,
// every argument is a 64-bit integer, addresses too.
typedef unsigned long Word;

#if defined(__SPIRV__)
#define KERNEL __kernel
#define GLOBAL __global
#define GROUP_MEMORY __local
#define THREAD(d) get_local_id(d)
#define THREADS(d) get_local_size(d)
#define GROUP(d) get_group_id(d)
#define GROUPS(d) get_num_groups(d)
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_INCREMENT(p) atomic_add(p, 1)
#elif defined(__NVPTX__) || defined(__AMDGPU__)
#include <gpuintrin.h>
#define KERNEL __gpu_kernel
#define GLOBAL
#define GROUP_MEMORY static __attribute__((loader_uninitialized)) __gpu_local
#define THREAD(d) __gpu_thread_id(d)
#define THREADS(d) __gpu_num_threads(d)
#define GROUP(d) __gpu_block_id(d)
#define GROUPS(d) __gpu_num_blocks(d)
#define BARRIER() __gpu_sync_threads()
#define ATOMIC_INCREMENT(p) __atomic_fetch_add(p, 1, __ATOMIC_RELAXED)
#else
#define KERNEL
#define GLOBAL
#define THREAD(d) 0
#define THREADS(d) 1
#define GROUP(d) 0
#define GROUPS(d) 1
#define ATOMIC_INCREMENT(p) __atomic_fetch_add(p, 1, __ATOMIC_RELAXED)
#endif

// NOLINTNEXTLINE(performance-no-int-to-ptr): the plugin ABI passes addresses so.
#define AT(address) ((GLOBAL Word *)(address))
#define POSITION(d) ((Word)GROUP(d) * THREADS(d) + THREAD(d))
#define EXTENT(d) ((Word)GROUPS(d) * THREADS(d))

KERNEL void nothing(void) {}

KERNEL void multiply_add(Word data, Word count, Word factor, Word term) {
  for (Word i = POSITION(0); i < count; i += EXTENT(0))
    AT(data)[i] = AT(data)[i] * factor + term;
}

// Each thread writes its position, one byte a dimension, followed by the grid's extent.
KERNEL void write_position(Word out) {
  AT(out)
  [(POSITION(2) * EXTENT(1) + POSITION(1)) * EXTENT(0) + POSITION(0)] =
      POSITION(0) | POSITION(1) << 8 | POSITION(2) << 16 | EXTENT(0) << 24 | EXTENT(1) << 32 |
      EXTENT(2) << 40;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): as above.
KERNEL void count_threads(Word counter) { ATOMIC_INCREMENT((GLOBAL unsigned *)counter); }

// A node is the address of the next, then a value.
KERNEL void increment_list(Word head) {
  for (Word node = head; node != 0; node = AT(node)[0])
    ++AT(node)[1];
}

#define FOUR(p) Word p##0, Word p##1, Word p##2, Word p##3
#define STORE_FOUR(i, p)                                                                           \
  AT(out)[(i)] = p##0, AT(out)[(i) + 1] = p##1, AT(out)[(i) + 2] = p##2, AT(out)[(i) + 3] = p##3
KERNEL void store_arguments(Word out, FOUR(a), FOUR(b), FOUR(c), FOUR(d), FOUR(e)) {
  STORE_FOUR(0, a), STORE_FOUR(4, b), STORE_FOUR(8, c), STORE_FOUR(12, d), STORE_FOUR(16, e);
}

// Takes time in proportion to `steps`: no compiler has a closed form for it.
KERNEL void scramble(Word data, Word steps) {
  Word state = AT(data)[0];
  for (Word i = 0; i < steps; ++i)
    state = (state ^ state >> 7) + i;
  AT(data)[0] = state;
}

#ifdef GROUP_MEMORY
#define REVERSE_GROUP(shared)                                                                      \
  (shared)[THREAD(0)] = AT(data)[POSITION(0)];                                                     \
  BARRIER();                                                                                       \
  AT(data)[POSITION(0)] = (shared)[THREADS(0) - 1 - THREAD(0)]

KERNEL void reverse_static(Word data) {
  GROUP_MEMORY Word shared[128];
  REVERSE_GROUP(shared);
}

#ifdef __SPIRV__
KERNEL void reverse_dynamic(Word data, __local Word *shared) { REVERSE_GROUP(shared); }
#else
extern __gpu_local Word dynamic_group_memory[];
KERNEL void reverse_dynamic(Word data) { REVERSE_GROUP(dynamic_group_memory); }
#endif
#endif

#ifndef __SPIRV__
__attribute__((visibility("protected"))) Word variable[3] = {10, 20, 30};
KERNEL void sum_variable(void) { variable[0] = variable[1] + variable[2]; }
#endif

#ifdef UNBUILDABLE
void missing_function(Word);
KERNEL void call_missing(Word data) { missing_function(data); }
#endif
