// Allocation, copies and fills.
#include "common/support/block.h"
#include "test/conformance/fixture.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace davit::conformance {
namespace {

using Memory = PluginTest;

char *bytes_of(Word *words) { return reinterpret_cast<char *>(words); }

TEST_F(Memory, IsAlignedAndDistinct) {
  std::vector<std::pair<Word, Word>> ranges;
  for (const auto kind : {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_HOST, DAVIT_MEMORY_SHARED})
    for (const size_t words : {1, 3, 17, 513, 40000}) {
      const Word *memory = allocate(words, kind);
      EXPECT_EQ(address(memory) % DAVIT_MEMORY_ALIGNMENT, 0U) << "kind " << kind;
      ranges.emplace_back(address(memory), address(memory + words));
    }
  std::ranges::sort(ranges);
  EXPECT_NE(ranges[0].first, 0U);
  for (size_t i = 1; i < ranges.size(); ++i)
    EXPECT_LE(ranges[i - 1].second, ranges[i].first);
}

TEST_F(Memory, RunningOutIsAnErrorAndNotTheEnd) {
  for (const size_t size : {size_t{1} << 50, SIZE_MAX - 8}) {
    void *memory = nullptr;
    EXPECT_TRUE(failed(plugin.memory_allocate(device, DAVIT_MEMORY_DEVICE, size, &memory),
                       DAVIT_ERROR_OUT_OF_MEMORY));
  }
  EXPECT_EQ(download(upload({7}), 1), Words{7});
}

TEST_F(Memory, RoundTripsAtEverySize) {
  for (const size_t words : {1, 7, 512, 8193, 600001}) {
    const Words sent = pattern(words, words);
    EXPECT_TRUE(download(upload(sent), words) == sent) << words << " words";
  }
}

TEST_F(Memory, BlocksLeaveTheirGapsAlone) {
  if (!plugin.copy_block)
    GTEST_SKIP() << "the plugin has no copy_block";
  constexpr size_t kWords = 4096;
  Word *source = allocate(kWords, DAVIT_MEMORY_HOST);
  std::ranges::copy(pattern(kWords, 2), source);
  for (const size_t unit : {1, 3, 8}) {
    Words model = pattern(kWords);
    Word *memory = upload(model);
    davit_block block{.size = sizeof block,
                      .row_bytes = 2 * unit,
                      .rows = 37,
                      .planes = 6,
                      .to = bytes_of(memory) + unit,
                      .to_row_stride = 5 * unit,
                      .to_plane_stride = 183 * unit,
                      .from = source,
                      .from_row_stride = 2 * unit,
                      .from_plane_stride = 74 * unit};
    const Status copied = plugin.copy_block(queue, DAVIT_COPY_TO_DEVICE, &block);
    if (copied.is(DAVIT_ERROR_UNSUPPORTED))
      GTEST_SKIP() << copied.text();
    ASSERT_OK(copied);
    block.to = bytes_of(model.data()) + unit;
    copy_block_on_host(block);
    EXPECT_TRUE(download(memory, kWords) == model) << "units of " << unit << " bytes";
  }
}

TEST_F(Memory, RandomCopiesAndFillsMatchAModel) {
  constexpr size_t kWords = 4096;
  constexpr size_t kHalf = kWords * sizeof(Word) / 2;
  Words model = pattern(kWords);
  Words source = pattern(kWords, 2);
  Word *memory = upload(model);
  std::mt19937 random(1); // NOLINT(*-msc*, bugprone-random-generator-seed): to be repeatable.
  for (int step = 0; step < 90; ++step) {
    // Sizes and offsets have every alignment from 1 to 256.
    const size_t unit = size_t{1} << random() % 9;
    const size_t size = (1 + random() % (kHalf / 2 / unit)) * unit;
    const auto offset_in_half = [&](size_t half) {
      return half * kHalf + random() % (kHalf / 2) / unit * unit;
    };
    const size_t to = offset_in_half(step % 2);
    const size_t from = offset_in_half(1 - step % 2);
    if (step % 3 == 0) {
      ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_DEVICE, bytes_of(memory) + to,
                            bytes_of(source.data()) + from, size, nullptr));
      std::memcpy(bytes_of(model.data()) + to, bytes_of(source.data()) + from, size);
    } else if (step % 3 == 1) {
      ASSERT_OK(plugin.copy(queue, DAVIT_COPY_ON_DEVICE, bytes_of(memory) + to,
                            bytes_of(memory) + from, size, nullptr));
      std::memcpy(bytes_of(model.data()) + to, bytes_of(model.data()) + from, size);
    } else {
      ASSERT_OK(plugin.fill(queue, bytes_of(memory) + to, 128 + step, size));
      std::memset(bytes_of(model.data()) + to, 128 + step, size);
    }
    if (step % 5 == 4)
      ASSERT_TRUE(download(memory, kWords) == model) << "after step " << step;
  }
}

TEST_F(Memory, DownloadWritesOnlyItsRange) {
  Words sent = pattern(8);
  Words received(8);
  Words expected(8);
  ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_HOST, bytes_of(received.data()) + 3,
                        bytes_of(upload(sent)) + 9, 21, nullptr));
  ASSERT_OK(plugin.queue_finish(queue));
  std::memcpy(bytes_of(expected.data()) + 3, bytes_of(sent.data()) + 9, 21);
  EXPECT_EQ(received, expected);
}

TEST_F(Memory, UploadsFromReadOnlyPages) {
  static constexpr Word kConstants[] = {1, 2, 3};
  Word *memory = allocate(3);
  ASSERT_OK(
      plugin.copy(queue, DAVIT_COPY_TO_DEVICE, memory, kConstants, sizeof kConstants, nullptr));
  EXPECT_EQ(download(memory, 3), (Words{1, 2, 3}));
}

TEST_F(Memory, HostAndSharedMemoryHaveOneAddress) {
  for (const auto kind : {DAVIT_MEMORY_HOST, DAVIT_MEMORY_SHARED}) {
    Word *memory = allocate(100, kind);
    for (const Word round : {1, 2}) {
      std::fill_n(memory, 100, round);
      multiply_add(queue, memory, 100, 10, 3);
      ASSERT_OK(plugin.queue_finish(queue));
      EXPECT_EQ(Words(memory, memory + 100), Words(100, round * 10 + 3)) << "kind " << kind;
    }
  }
}

TEST_F(Memory, CopiesThroughHostMemory) {
  const Words sent = pattern(1000);
  Word *staging = allocate(2001, DAVIT_MEMORY_HOST);
  Word *memory = allocate(1000);
  std::ranges::copy(sent, staging + 1);
  ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_DEVICE, memory, staging + 1, 8000, nullptr));
  ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_HOST, staging + 1001, memory, 8000, nullptr));
  ASSERT_OK(plugin.queue_finish(queue));
  EXPECT_EQ(Words(staging + 1001, staging + 2001), sent);
}

TEST_F(Memory, AKernelsResultsReachHostMemoryExactly) {
  constexpr size_t kWords = 9000;
  Words model = pattern(kWords);
  Word *memory = upload(model);
  Word *staging = allocate(kWords, DAVIT_MEMORY_HOST);
  for (const auto &[offset, size] :
       {std::pair<size_t, size_t>{0, 4}, {4, 1028}, {8, 65536}, {1, 7}, {0, 65540}}) {
    Words expected(kWords);
    std::ranges::copy(expected, staging);
    multiply_add(queue, memory, 2, 1, 1);
    ++model[0], ++model[1];
    ASSERT_OK(
        plugin.copy(queue, DAVIT_COPY_TO_HOST, bytes_of(staging) + offset, memory, size, nullptr));
    ASSERT_OK(plugin.queue_finish(queue));
    std::memcpy(bytes_of(expected.data()) + offset, model.data(), size);
    EXPECT_TRUE(Words(staging, staging + kWords) == expected) << size << " bytes at " << offset;
  }
}

TEST_F(Memory, CopiesThroughPinnedMemory) {
  if (!plugin.memory_pin)
    GTEST_SKIP() << "the plugin has no memory_pin";
  const Words sent = pattern(5000);
  Words pinned = sent;
  Word *memory = allocate(2000);
  ASSERT_OK(plugin.memory_pin(device, pinned.data(), pinned.size() * sizeof(Word)));
  EXPECT_OK(plugin.copy(queue, DAVIT_COPY_TO_DEVICE, memory, &pinned[1], 16000, nullptr));
  EXPECT_OK(plugin.copy(queue, DAVIT_COPY_TO_HOST, &pinned[3000], memory, 16000, nullptr));
  EXPECT_OK(plugin.queue_finish(queue));
  EXPECT_OK(plugin.memory_unpin(device, pinned.data()));
  EXPECT_TRUE(std::equal(pinned.begin() + 3000, pinned.end(), sent.begin() + 1));
}

TEST_F(Memory, KernelsFollowPointersIntoAnyAllocation) {
  // The list grows after the kernel's first launch, and only its head is ever an argument.
  Word *head = upload({0, 100});
  launch(queue, "increment_list", Launch({address(head)}));
  ASSERT_OK(plugin.queue_finish(queue));

  Word *shared = allocate(2, DAVIT_MEMORY_SHARED);
  Word *pinned = allocate(2, DAVIT_MEMORY_HOST);
  shared[0] = 0, shared[1] = 400;
  pinned[0] = address(shared), pinned[1] = 300;
  Word *second = upload({0, 0, address(pinned), 200}) + 2;
  const Word link = address(second);
  ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_DEVICE, head, &link, sizeof link, nullptr));
  launch(queue, "increment_list", Launch({address(head)}));
  EXPECT_EQ(download(head + 1, 1), Words{102});
  EXPECT_EQ(download(second + 1, 1), Words{201});
  EXPECT_EQ(pinned[1], 301U);
  EXPECT_EQ(shared[1], 401U);
}

TEST_F(Memory, KernelsStillRunAfterAFree) {
  Word *data = upload({1});
  for (int round = 0; round < 3; ++round) {
    void *temporary = nullptr;
    ASSERT_OK(plugin.memory_allocate(device, DAVIT_MEMORY_DEVICE, 1 << 20, &temporary));
    multiply_add(queue, data, 1, 2, 0);
    ASSERT_OK(plugin.queue_finish(queue));
    ASSERT_OK(plugin.memory_free(device, DAVIT_MEMORY_DEVICE, temporary));
    multiply_add(queue, data, 1, 2, 0);
  }
  EXPECT_EQ(download(data, 1), Words{64});
}

TEST_F(Memory, KernelsReadHostMemoryIfTheDeviceSaysSo) {
  if (!(info.flags & DAVIT_DEVICE_READS_HOST_MEMORY))
    GTEST_SKIP() << "the device does not read host memory";
  Words plain(10, 4);
  multiply_add(queue, plain.data(), plain.size(), 2, 1);
  ASSERT_OK(plugin.queue_finish(queue));
  EXPECT_EQ(plain, Words(10, 9));
}

TEST_F(Memory, KernelsReadPinnedMemoryIfTheDeviceSaysSo) {
  if (!(info.flags & DAVIT_DEVICE_READS_PINNED_MEMORY))
    GTEST_SKIP() << "the device does not read pinned memory";
  ASSERT_TRUE(plugin.memory_pin && plugin.memory_unpin);
  Words pinned(10, 4);
  ASSERT_OK(plugin.memory_pin(device, pinned.data(), pinned.size() * sizeof(Word)));
  multiply_add(queue, pinned.data(), pinned.size(), 2, 1);
  EXPECT_OK(plugin.queue_finish(queue));
  EXPECT_OK(plugin.memory_unpin(device, pinned.data()));
  EXPECT_EQ(pinned, Words(10, 9));
}

} // namespace
} // namespace davit::conformance
