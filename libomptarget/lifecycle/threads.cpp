#include "libomptarget/lifecycle/threads.h"

#include "common/support/files.h"
#include "common/support/signals.h"
#include "common/support/text.h"
#include "libomptarget/support/cores.h"

#include <ctime>
#include <dirent.h>

namespace davit::lifecycle {
namespace {

constexpr uint64_t kSecond = 1'000'000'000;

constinit std::atomic<ThreadRecord *> newest = nullptr;
constinit std::atomic<uint32_t> record_count = 0;

// A key, unlike a thread-local destructor, is run again if a later destructor offloads.
constinit pthread_key_t record_key = 0;
constinit pthread_once_t record_key_made = PTHREAD_ONCE_INIT;

void thread_ends(void *record) {
  own_record = nullptr;
  give_back(*static_cast<ThreadRecord *>(record));
}

ThreadRecord &free_record() {
  for (ThreadRecord *record = all_threads(); record; record = record->next)
    if (!record->taken && !record->taken.exchange(true))
      return *record;
  auto &record = *new ThreadRecord;
  record.number = record_count++;
  record.next = newest;
  while (!newest.compare_exchange_weak(record.next, &record)) {
  }
  return record;
}

bool is_running(const char *thread) {
  const std::string facts = read_small_file(formatted("/proc/self/task/%s/stat", thread));
  // The state follows the thread's name, which is in brackets.
  const std::string state = facts.substr(facts.rfind(')') + 1);
  return state.starts_with(" R") || state.starts_with(" D");
}

bool other_threads_sleep() {
  DIR *threads = opendir("/proc/self/task");
  if (!threads)
    return true;
  unsigned running = 0;
  while (const dirent *entry = readdir(threads))
    running += entry->d_name[0] != '.' && is_running(entry->d_name);
  closedir(threads);
  return running <= 1;
}

} // namespace

constinit thread_local ThreadRecord *own_record = nullptr;

ThreadRecord &take_record() {
  pthread_once(&record_key_made, [] { pthread_key_create(&record_key, thread_ends); });
  own_record = &free_record();
  pthread_setspecific(record_key, own_record);
  return *own_record;
}

void give_back(ThreadRecord &record) {
  record.tears_down = false;
  record.call = nullptr;
  record.device = nullptr;
  record.gate_depth = 0;
  record.taken = false;
}

ThreadRecord *all_threads() { return newest; }

bool start_service_thread(pthread_t &thread, const char *name, void *(*body)(void *),
                          void *argument) {
  const BlockedSignals blocked;
  const AllCores all_cores;
  const bool started = pthread_create(&thread, nullptr, body, argument) == 0;
  if (started)
    pthread_setname_np(thread, name);
  return started;
}

void wait_for_other_threads_to_sleep() {
  // Twice, since one thread can wake another behind the reader's back.
  const uint64_t end = monotonic_ns() + kSecond;
  for (int in_a_row = 0; in_a_row < 2 && monotonic_ns() < end; sleep_ns(kSecond / 1000))
    in_a_row = other_threads_sleep() ? in_a_row + 1 : 0;
}

uint64_t monotonic_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (now.tv_sec * kSecond) + now.tv_nsec;
}

void sleep_ns(uint64_t duration) {
  timespec left{static_cast<time_t>(duration / kSecond), static_cast<long>(duration % kSecond)};
  while (nanosleep(&left, &left) != 0) {
  }
}

} // namespace davit::lifecycle
