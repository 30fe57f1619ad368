#include "libomptarget/device/output_overflow.h"

#include "libomptarget/lifecycle/threads.h"

#include <chrono>
#include <cstring>
#include <new>

namespace davit {

OutputOverflow::OutputOverflow(Buffer ring)
    : memory_(std::move(ring)), ring_(*new (memory_.data()) OverflowRing{}) {}

OverflowRing *OutputOverflow::start() {
  const auto body = [](void *self) -> void * {
    static_cast<OutputOverflow *>(self)->serve();
    return nullptr;
  };
  if (!has_thread_) {
    stopping_ = false;
    has_thread_ = lifecycle::start_service_thread(thread_, "davit-printf", body, this);
  }
  return has_thread_ ? &ring_ : nullptr;
}

void OutputOverflow::serve() {
  constexpr std::chrono::milliseconds kInterval(2);
  for (std::unique_lock lock(mutex_); !stopping_;) {
    lock.unlock();
    const bool took_some = take_records();
    lock.lock();
    if (!took_some)
      stop_requested_.wait_for(lock, kInterval, [&] { return stopping_; });
  }
}

bool OutputOverflow::take_records() {
  // The kernel's threads keep reading `taken`, so it is not written for each record.
  const uint64_t first = ring_.taken;
  uint64_t position = first;
  while (position - first < OverflowRing::kBytes / 8) {
    char *start = ring_.records + position % OverflowRing::kBytes;
    auto *record = reinterpret_cast<PrintRecord *>(start);
    const uint32_t bytes = __atomic_load_n(&record->bytes, __ATOMIC_ACQUIRE);
    if (bytes == 0 || bytes % alignof(uint64_t) != 0)
      break;
    const bool is_written = record->stream != OutputStream::None && bytes <= OverflowRing::kLargest;
    if (is_written)
      records_.append(start, bytes);
    std::memset(start, 0, is_written ? bytes : sizeof *record);
    position += bytes;
  }
  if (position != first)
    __atomic_store_n(&ring_.taken, position, __ATOMIC_RELEASE);
  return position != first;
}

std::string OutputOverflow::stop() {
  if (!std::exchange(has_thread_, false))
    return {};
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_requested_.notify_one();
  pthread_join(thread_, nullptr);
  while (take_records()) {
  }
  if (ring_.taken != 0 || ring_.abandoned)
    std::memset(memory_.data(), 0, sizeof ring_);
  return std::exchange(records_, {});
}

} // namespace davit
