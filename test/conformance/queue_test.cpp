// Order, events, timing and threads.
#include "test/conformance/fixture.h"

#include <chrono>
#include <future>
#include <thread>

namespace davit::conformance {
namespace {

using Clock = std::chrono::steady_clock;
using Queue = PluginTest;

TEST_F(Queue, RunsItsWorkInOrder) {
  // More than a driver's ring of commands is likely to hold.
  Word *data = upload({1, 0});
  Word expected = 1;
  for (Word step = 0; step < 1500; ++step) {
    multiply_add(queue, data + step / 100 % 2, 1, 3, step);
    expected = expected * 3 + step;
    if (step % 100 == 99)
      ASSERT_OK(plugin.copy(queue, DAVIT_COPY_ON_DEVICE, data + (step / 100 + 1) % 2,
                            data + step / 100 % 2, sizeof(Word), nullptr));
  }
  EXPECT_EQ(download(data, 2), Words(2, expected));
}

TEST_F(Queue, CopiesAndFillsWaitForASlowKernel) {
  const Word steps = slow_steps();
  Word *data = upload({1});
  const Word next = 2;
  Words seen(2);
  launch(queue, "scramble", Launch({address(data), steps}));
  ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_HOST, seen.data(), data, sizeof(Word), nullptr));
  launch(queue, "scramble", Launch({address(data), steps}));
  ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_DEVICE, data, &next, sizeof next, nullptr));
  ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_HOST, &seen[1], data, sizeof(Word), nullptr));
  launch(queue, "scramble", Launch({address(data), steps}));
  ASSERT_OK(plugin.fill(queue, data, 0xff, sizeof(Word)));
  EXPECT_EQ(download(data, 1), Words{UINT64_MAX});
  EXPECT_EQ(seen, (Words{scrambled(1, steps), next}));
}

TEST_F(Queue, IsAsynchronousUnlessTheDeviceSaysOtherwise) {
  const bool synchronous = info.flags & DAVIT_DEVICE_SYNCHRONOUS;
  Word *data = upload({1});
  int finished = 1;
  // On a busy machine this thread may sleep through a whole kernel, but not every time.
  for (int attempt = 0; attempt < (synchronous ? 1 : 20) && finished; ++attempt) {
    davit_event *done = nullptr;
    launch(queue, "scramble", Launch({address(data), slow_steps()}), &done);
    EXPECT_OK(plugin.event_query(done, &finished));
    EXPECT_OK(plugin.event_release(done));
    ASSERT_OK(plugin.queue_finish(queue));
  }
  EXPECT_EQ(finished != 0, synchronous);
}

using Event = PluginTest;

TEST_F(Event, OfAnEmptyQueueFinishes) {
  davit_event *event = nullptr;
  int finished = 0;
  ASSERT_OK(plugin.event_record(queue, &event));
  EXPECT_OK(plugin.event_wait(event));
  EXPECT_OK(plugin.event_wait(event));
  EXPECT_OK(plugin.event_query(event, &finished));
  EXPECT_TRUE(finished);
  EXPECT_OK(plugin.event_release(event));
}

TEST_F(Event, FinishesWithNothingButPolling) {
  Word *data = upload({20});
  Word result = 0;
  for (const bool recorded : {true, false}) {
    davit_event *event = nullptr;
    multiply_add(queue, data, 1, 1, 11);
    ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_HOST, &result, data, sizeof result,
                          recorded ? nullptr : &event));
    if (recorded)
      ASSERT_OK(plugin.event_record(queue, &event));
    int finished = 0;
    for (const auto deadline = Clock::now() + std::chrono::minutes(1);
         !finished && Clock::now() < deadline; std::this_thread::yield())
      ASSERT_OK(plugin.event_query(event, &finished));
    EXPECT_TRUE(finished);
    EXPECT_EQ(result, recorded ? 31U : 42U);
    EXPECT_OK(plugin.event_release(event));
  }
}

TEST_F(Event, OrdersTwoQueuesAndMayBeReleasedAtOnce) {
  const Word steps = slow_steps();
  davit_queue *other = new_queue();
  for (const bool recorded : {true, false}) {
    Word *data = upload({1});
    davit_event *event = nullptr;
    launch(other, "scramble", Launch({address(data), steps}), recorded ? nullptr : &event);
    if (recorded)
      ASSERT_OK(plugin.event_record(other, &event));
    ASSERT_OK(plugin.queue_wait_event(queue, event));
    ASSERT_OK(plugin.event_release(event));

    // A plugin that pools events must not let this one stand in for the pending one.
    ASSERT_OK(plugin.event_record(new_queue(), &event));
    EXPECT_OK(plugin.event_wait(event));
    EXPECT_OK(plugin.event_release(event));

    multiply_add(queue, data, 1, 3, 1);
    EXPECT_EQ(download(data, 1), Words{scrambled(1, steps) * 3 + 1});
  }
}

TEST_F(Event, CarriesWorkBackAndForthBetweenQueues) {
  davit_queue *const queues[] = {queue, new_queue()};
  Word *data = upload({1});
  Word expected = 1;
  std::vector<davit_event *> events(300);
  for (size_t step = 0; step < events.size(); ++step) {
    multiply_add(queues[step % 2], data, 1, 5, step, &events[step]);
    ASSERT_OK(plugin.queue_wait_event(queues[1 - step % 2], events[step]));
    expected = expected * 5 + step;
  }
  EXPECT_EQ(download(data, 1), Words{expected});
  for (davit_event *event : events)
    EXPECT_OK(plugin.event_release(event));
}

TEST_F(Event, TimesAreNanosecondsOnOneClock) {
  const Word steps = slow_steps();
  davit_queue *first = new_queue(DAVIT_QUEUE_TIMED);
  davit_queue *second = new_queue(DAVIT_QUEUE_TIMED);
  const Words sent = pattern(4096);
  Word *data = allocate(sent.size());
  davit_event *events[3] = {};
  const auto began = Clock::now();
  ASSERT_OK(plugin.copy(first, DAVIT_COPY_TO_DEVICE, data, sent.data(), sent.size() * sizeof(Word),
                        &events[0]));
  launch(first, "scramble", Launch({address(data), steps}), &events[1]);
  ASSERT_OK(plugin.event_wait(events[1]));
  launch(second, "scramble", Launch({address(data), steps}), &events[2]);
  ASSERT_OK(plugin.queue_finish(second));
  const uint64_t elapsed = std::chrono::nanoseconds(Clock::now() - began).count();

  // Drivers round to about a microsecond.
  constexpr uint64_t kSlack = 5000;
  uint64_t start[3] = {};
  uint64_t end[3] = {};
  for (int i = 0; i < 3; ++i) {
    EXPECT_OK(plugin.event_times(events[i], &start[i], &end[i]));
    EXPECT_OK(plugin.event_release(events[i]));
    EXPECT_LE(start[i], end[i]);
    if (i > 0)
      EXPECT_LE(end[i - 1], start[i] + kSlack);
  }
  // Loose enough for a busy machine, yet a wrong unit fails.
  EXPECT_LE(end[2] - start[0], elapsed + elapsed / 10);
  EXPECT_GE((end[1] - start[1]) + (end[2] - start[2]), elapsed / 200);
}

using Threads = PluginTest;

/// Rethrows the threads' failures.
template <class Work> void on_threads(Word count, Work work) {
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (Word id = 0; id < count; ++id)
    threads.push_back(std::async(std::launch::async, work, id));
  for (std::future<void> &thread : threads)
    thread.get();
}

TEST_F(Threads, ShareADeviceAndAKernel) {
  on_threads(4, [&](Word id) {
    for (Word round = 0; round < 5; ++round) {
      davit_queue *own = nullptr;
      void *memory = nullptr;
      davit_event *done = nullptr;
      Words result(70);
      require(plugin.queue_create(device, 0, &own));
      require(plugin.memory_allocate(device, DAVIT_MEMORY_DEVICE, 70 * sizeof(Word), &memory));
      require(plugin.fill(own, memory, 0, 70 * sizeof(Word)));
      for (int step = 0; step < 20; ++step)
        multiply_add(own, static_cast<Word *>(memory), 70, 1, id + 1);
      require(
          plugin.copy(own, DAVIT_COPY_TO_HOST, result.data(), memory, 70 * sizeof(Word), &done));
      require(plugin.event_wait(done));
      EXPECT_EQ(result, Words(70, 20 * (id + 1)));
      require(plugin.event_release(done));
      require(plugin.queue_finish(own));
      require(plugin.memory_free(device, DAVIT_MEMORY_DEVICE, memory));
      require(plugin.queue_destroy(own));
    }
  });
}

TEST_F(Threads, TakeTurnsOnAQueue) {
  Word *data = upload({0});
  for (Word turn = 1; turn <= 4; ++turn)
    on_threads(1, [&](Word) { multiply_add(queue, data, 1, 10, turn); });
  EXPECT_EQ(download(data, 1), Words{1234});
}

TEST_F(Threads, WaitForOneEventWhileItsQueueGoesOn) {
  const Word steps = slow_steps();
  const Word expected = scrambled(1, steps);
  Word *data = upload({1, 0});
  Word *result = allocate(1, DAVIT_MEMORY_HOST);
  *result = 0;
  davit_event *done = nullptr;
  launch(queue, "scramble", Launch({address(data), steps}));
  ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_HOST, result, data, sizeof(Word), &done));
  on_threads(3, [&](Word id) {
    if (id == 0) {
      multiply_add(queue, data + 1, 1, 1, 1);
      require(plugin.queue_finish(queue));
    } else {
      require(plugin.event_wait(done));
    }
    EXPECT_EQ(*result, expected);
  });
  EXPECT_OK(plugin.event_release(done));
}

TEST_F(Threads, LoadModulesAtOnce) {
  on_threads(3, [&](Word) {
    davit_module *module = nullptr;
    require(plugin.module_load(device, &session().code, &module));
    EXPECT_NE(kernel("nothing", module), nullptr);
    require(plugin.module_unload(module));
  });
}

} // namespace
} // namespace davit::conformance
