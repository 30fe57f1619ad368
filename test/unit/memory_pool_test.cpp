// The pool, over a driver that counts what it has handed out.
#include "libomptarget/device/memory_pool.h"

#include <gtest/gtest.h>

#include <random>

namespace davit {
namespace {

constexpr size_t kSpare = size_t{4} << 20;

/// Its addresses are never touched, and are aligned no better than plugins promise.
struct Driver {
  static inline std::map<void *, size_t> live;
  static inline size_t held = 0;
  static inline size_t calls = 0;
  static inline uintptr_t next = uintptr_t{1} << 32;
  static constexpr davit_plugin kPlugin{
      .memory_allocate = [](davit_device *, davit_memory_kind, size_t size,
                            void **memory) -> davit_error * {
        next = round_up(next, 4096) + DAVIT_MEMORY_ALIGNMENT;
        *memory = reinterpret_cast<void *>(std::exchange(next, next + size));
        held += live[*memory] = size;
        ++calls;
        return nullptr;
      },
      .memory_free = [](davit_device *, davit_memory_kind, void *memory) -> davit_error * {
        held -= live.extract(memory).mapped();
        return nullptr;
      }};
};

struct Pool : testing::Test {
  MemoryPool pool{
      [](size_t size) { return Buffer::allocate({&Driver::kPlugin}, DAVIT_MEMORY_DEVICE, size); },
      kSpare, UINT64_MAX};
};

TEST_F(Pool, HandsOutAlignedPiecesThatDoNotOverlap) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the same cases each run.
  std::map<char *, size_t> taken;
  for (int step = 0; step < 20000; ++step) {
    if (taken.size() > random() % 400) {
      const auto piece = std::next(taken.begin(), static_cast<long>(random() % taken.size()));
      pool.give_back(piece->first + random() % piece->second);
      taken.erase(piece);
      continue;
    }
    const size_t size = 1 + random() % (size_t{2} << random() % 20);
    const size_t alignment = size_t{1} << random() % 15;
    char *memory = *pool.take(size, alignment);
    ASSERT_EQ(reinterpret_cast<uintptr_t>(memory) % alignment, 0U);
    ASSERT_TRUE(pool.holds(memory, size));
    const auto after = taken.lower_bound(memory);
    ASSERT_TRUE(after == taken.end() || memory + size <= after->first);
    ASSERT_TRUE(after == taken.begin() ||
                std::prev(after)->first + std::prev(after)->second <= memory);
    taken[memory] = size;
  }
  for (const auto &[memory, size] : taken)
    pool.give_back(memory);
  EXPECT_LE(Driver::held, kSpare);
  pool.trim();
  EXPECT_EQ(Driver::held, 0U);
}

TEST_F(Pool, HoldsAtMostTwiceWhatIsInUse) {
  constexpr size_t kTotal = size_t{32} << 20;
  for (size_t size = 4097; size < kTotal; size = 2 * size - 1) {
    std::vector<char *> taken;
    while (taken.size() * size < kTotal)
      taken.push_back(*pool.take(size, 1));
    for (; !taken.empty(); taken.pop_back()) {
      ASSERT_LE(Driver::held, 2 * taken.size() * size + 2 * kSpare) << size;
      pool.give_back(taken.back());
    }
    EXPECT_LE(Driver::held, kSpare);
  }
}

TEST_F(Pool, SeldomCallsTheDriver) {
  const size_t before = Driver::calls;
  for (int i = 0; i < 24000; ++i)
    ASSERT_TRUE(pool.take(64, 256).ok());
  for (int i = 0; i < 100; ++i)
    for (const size_t size : {size_t{8}, size_t{100000}, kSpare / 2})
      pool.give_back(*pool.take(size, 1));
  EXPECT_LE(Driver::calls - before, 16U);
}

} // namespace
} // namespace davit
