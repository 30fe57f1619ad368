// Mutual exclusion, work sharing without loops, and atomics of every width.
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics.
#include "device_test.h"

#include <cstdint>

/// More than a warp, and no multiple of one.
constexpr int kThreads = 70;

static void exclusion() {
  int sections[3] = {}, singles = 0, masked = -1, threads = 0;
  int critical = 0, named = 0, locked = 0, nested = 0, tested = 0;
  omp_lock_t lock;
  omp_nest_lock_t nest;
#pragma omp target parallel num_threads(kThreads) defaultmap(tofrom : scalar)                      \
    map(alloc : lock, nest)
  {
    int broadcast = -1;
#pragma omp single copyprivate(broadcast)
    {
      NOTE_DEVICE();
      threads = omp_get_num_threads();
      broadcast = 42 + singles++;
      omp_init_lock(&lock);
      omp_init_nest_lock(&nest);
    }
    EXPECT(broadcast == 42);
#pragma omp sections
    {
      ++sections[0];
#pragma omp section
      ++sections[1];
#pragma omp section
      ++sections[2];
    }
#pragma omp masked filter(2)
    masked = omp_get_thread_num();
    // Only some threads of a warp come here, and unequally often.
    for (int i = 0; i < omp_get_thread_num() % 3; ++i) {
#pragma omp critical
      {
        ++critical;
#pragma omp critical(inner)
        ++named;
      }
    }
    omp_set_lock(&lock);
    ++locked;
    omp_unset_lock(&lock);
    omp_set_nest_lock(&nest);
    EXPECT(omp_test_nest_lock(&nest) == 2);
    ++nested;
    omp_unset_nest_lock(&nest);
    omp_unset_nest_lock(&nest);
#pragma omp barrier
    if (omp_test_lock(&lock))
      ++tested;
  }
  int expected = 0;
  for (int thread = 0; thread < kThreads; ++thread)
    expected += thread % 3;
  CHECK_EQ(threads, kThreads);
  CHECK(sections[0] == 1 && sections[1] == 1 && sections[2] == 1);
  CHECK(singles == 1 && masked == 2 && tested == 1);
  CHECK(critical == expected && named == expected);
  CHECK(locked == kThreads && nested == kThreads);
}

/// The members are neighbours, so an update that is too wide shows.
template <class T> struct Atomics {
  T sum = 0, difference = 0, product = 1, least = 100, most = 0, swapped = 0, written = 0;
  T tickets = 0, winner = 0;
  int ticket_sum = 0;

  void update(int i) {
    const T value = static_cast<T>(i % 50 + 1), factor = i % 40 == 0 ? 2 : 1;
    T ticket, old;
#pragma omp atomic
    sum += 1;
#pragma omp atomic seq_cst
    difference -= 1;
#pragma omp atomic
    product *= factor;
#pragma omp atomic compare
    least = value < least ? value : least;
#pragma omp atomic compare
    most = value > most ? value : most;
#pragma omp atomic write release
    written = 7;
#pragma omp atomic capture
    ticket = tickets++;
#pragma omp atomic capture
    {
      old = swapped;
      swapped = 1;
    }
#pragma omp atomic
    ticket_sum += static_cast<int>(ticket + old);
#pragma omp atomic read acquire
    old = written;
    EXPECT(old == 7);
    if constexpr (static_cast<T>(0.5) == 0) {
      const T zero = 0;
#pragma omp atomic compare
      winner = winner == zero ? value : winner;
#pragma omp atomic
      winner |= 64;
    }
  }

  void check(int n) const {
    CHECK(sum == n && difference == static_cast<T>(-n) && product == 8 && tickets == n);
    CHECK(least == 1 && most == 50 && swapped == 1 && written == 7);
    CHECK_EQ(ticket_sum, n * (n - 1) / 2 + n - 1);
    CHECK(static_cast<T>(0.5) != 0 || (winner > 64 && winner <= 64 + 50));
  }
};

template <class... T> struct AllAtomics : Atomics<T>... {
  void update(int i) { (Atomics<T>::update(i), ...); }
  void check(int n) const { (Atomics<T>::check(n), ...); }
};

static void atomics(int n) {
  AllAtomics<int8_t, uint16_t, int32_t, uint64_t, float, double> all;
  int guarded = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(20) map(all, guarded)
  for (int i = 0; i < n; ++i) {
    all.update(i);
#pragma omp flush
#pragma omp critical
    __atomic_fetch_add(&guarded, 2, __ATOMIC_RELAXED);
  }
  all.check(n);
  CHECK_EQ(guarded, 2 * n);
}

int main() {
  exclusion();
  atomics(120);
  return device_result();
}
