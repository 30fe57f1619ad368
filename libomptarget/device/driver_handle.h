#pragma once

#include "common/support/status.h"
#include "libomptarget/support/log.h"

#include <davit/plugin.h>

#include <cstddef>
#include <utility>

namespace davit {

/// For a failure while releasing something, which no caller could act on.
inline void warn_if_failed(const Status &status) {
  if (!status.ok())
    warn("%s", status.text().c_str());
}

/// An open device as its plugin knows it.
struct DriverHandle {
  const davit_plugin *plugin = nullptr;
  davit_device *device = nullptr;
};

/// One allocation straight from the driver.
class Buffer {
public:
  Buffer() = default;
  Buffer(Buffer &&other) noexcept { *this = std::move(other); }
  Buffer &operator=(Buffer &&other) noexcept {
    std::swap(driver_, other.driver_);
    std::swap(kind_, other.kind_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() {
    if (data_)
      warn_if_failed(driver_.plugin->memory_free(driver_.device, kind_, data_));
  }

  static Result<Buffer> allocate(DriverHandle driver, davit_memory_kind kind, size_t size) {
    void *data = nullptr;
    DAVIT_TRY(driver.plugin->memory_allocate(driver.device, kind, size, &data));
    Buffer buffer;
    buffer.driver_ = driver;
    buffer.kind_ = kind;
    buffer.data_ = static_cast<char *>(data);
    buffer.size_ = size;
    return buffer;
  }

  char *data() const { return data_; }
  size_t size() const { return size_; }
  davit_memory_kind kind() const { return kind_; }
  bool contains(const void *address) const { return address >= data_ && address < data_ + size_; }

private:
  DriverHandle driver_;
  davit_memory_kind kind_ = DAVIT_MEMORY_DEVICE;
  char *data_ = nullptr;
  size_t size_ = 0;
};

/// A point in a queue's work, for which the host or another queue of the device can wait.
class QueueMark {
public:
  QueueMark(const davit_plugin &plugin, davit_event *event) : plugin_(plugin), event_(event) {}
  QueueMark(const QueueMark &) = delete;
  ~QueueMark() { warn_if_failed(plugin_.event_release(event_)); }

  Status wait() const { return plugin_.event_wait(event_); }
  davit_event *event() const { return event_; }

private:
  const davit_plugin &plugin_;
  davit_event *const event_;
};

constexpr uint64_t round_up(uint64_t size, uint64_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

} // namespace davit
