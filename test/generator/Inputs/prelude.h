// The start of every generated file: what its programs may use.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  long seed;
  const char *kind;
  uint64_t (*run)(uint64_t x, int offload);
} Program;

#define NOT_INLINED __attribute__((noinline, unused))
#define FOLD(state, value) ((state) = mix(state) + (uint64_t)(value))
#define FILL_MEMBER(member) x = mix(x), records[i].member = x >> x % 3 * 29;
#define FOLD_MEMBER(member) FOLD(x, records[i].member);
/// Each kernel adds this to its input, so one that ran in the wrong place has a wrong result.
#define MISPLACED (in_device_memory != offload)

#if defined(__SPIRV__) || defined(__NVPTX__) || defined(__AMDGCN__)
#define HOST_OPENMP 0
#define PAUSE() (void)0
#else
#include <sched.h>
/// Turns off the clauses that host OpenMP gets wrong. README.md lists them.
#define HOST_OPENMP 1
/// With more threads than cores, each poll would take a whole time slice.
#define PAUSE() sched_yield()
#endif

#pragma omp declare target
int in_device_memory;

static inline uint64_t mix(uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15ul;
  return x ^ x >> 29;
}

static inline void fill(uint64_t *array, int length, uint64_t first) {
  for (int i = 0; i < length; ++i)
    array[i] = first + 77 * i;
}

static inline uint64_t digest(const uint64_t *array, int length) {
  uint64_t result = 0;
  for (int i = 0; i < length; ++i)
    FOLD(result, array[i]);
  return result;
}

typedef struct {
  long tag;
  uint64_t *address;
} Box;
NOT_INLINED static Box boxed(uint64_t *address) { return (Box){1, address}; }
NOT_INLINED static void publish(uint64_t **slot, uint64_t *address) { *slot = address; }
NOT_INLINED static uintptr_t disguise(uintptr_t address) { return address; }

NOT_INLINED static void take_lock(omp_lock_t *lock) { omp_set_lock(lock); }
NOT_INLINED static void give_lock(omp_lock_t *lock) { omp_unset_lock(lock); }
NOT_INLINED static void wait_for(int *counter, int value) {
  for (int seen = -1; seen != value; PAUSE()) {
#pragma omp atomic read acquire
    seen = *counter;
  }
}

typedef struct {
  long score;
  int where;
} Best;
static inline Best better(Best a, Best b) {
  return a.score > b.score || (a.score == b.score && a.where < b.where) ? a : b;
}

typedef struct {
  uint64_t sum;
  uint16_t counts[3];
} Tally;
static inline void clear_tally(Tally *tally) { *tally = (Tally){0, {0, 0, 0}}; }
static inline void add_tally(Tally *to, const Tally *from) {
  to->sum += from->sum;
  for (int i = 0; i < 3; ++i)
    to->counts[i] += from->counts[i];
}
static inline uint64_t digest_tally(const Tally *tally) {
  return mix(mix(mix(tally->sum) + tally->counts[0]) + tally->counts[1]) + tally->counts[2];
}

typedef struct {
  unsigned short modulus, value;
} Residue;
static inline void clear_residue(Residue *residue, const Residue *original) {
  *residue = (Residue){original->modulus, 0};
}
#pragma omp end declare target

// clang-format off
#pragma omp declare reduction(best : Best : omp_out = better(omp_out, omp_in)) \
    initializer(omp_priv = (Best){-1, -1})
#pragma omp declare reduction(tally : Tally : add_tally(&omp_out, &omp_in)) \
    initializer(clear_tally(&omp_priv))
#pragma omp declare reduction(modular : Residue : \
    omp_out.value = (omp_out.value + omp_in.value) % omp_in.modulus) \
    initializer(clear_residue(&omp_priv, &omp_orig))
// clang-format on
