// What the lifecycle knows about each thread that has called the runtime, and its own threads.
#pragma once

#include <davit/plugin.h>

#include <atomic>
#include <cstdint>
#include <pthread.h>

namespace davit::lifecycle {

/// Written by its thread alone; teardown and the watchdog read it. A record is never freed: when
/// its thread ends, the next new thread takes it over.
struct alignas(128) ThreadRecord {
  std::atomic<uint32_t> gate_depth = 0;
  uint32_t number = 0;
  bool tears_down = false; ///< The gate stays open for this thread.
  bool may_lend_loader_lock = false;
  bool renews_early_shutdown = false;
  uint32_t loader_locks_lent = 0;
  uint32_t loads_in_progress = 0;

  std::atomic<const char *> device = nullptr;
  std::atomic<const char *> call = nullptr; ///< The driver call in progress.
  std::atomic<davit_call_kind> call_kind = DAVIT_CALL_PROMPT;
  std::atomic<uint64_t> calls_begun = 0;
  std::atomic<bool> starts_driver = false;
  uint64_t call_start_ns = 0; ///< Only when calls are traced.

  /// The watchdog's notes, which it writes a few times a second at most.
  uint64_t watched_call = 0;
  uint64_t watched_ticks = 0;

  std::atomic<bool> taken = true;
  ThreadRecord *next = nullptr;
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadRecord *own_record;
ThreadRecord &take_record();
/// For a thread that no longer exists.
void give_back(ThreadRecord &record);

inline ThreadRecord &this_thread() { return own_record ? *own_record : take_record(); }
/// The head of a list that only grows, and only at its head.
ThreadRecord *all_threads();

/// Starts a thread that takes none of the program's signals, and is not bound as its creator is.
bool start_service_thread(pthread_t &thread, const char *name, void *(*body)(void *),
                          void *argument);

/// For at most a second.
void wait_for_other_threads_to_sleep();

uint64_t monotonic_ns();
void sleep_ns(uint64_t duration);

} // namespace davit::lifecycle
