// Takes the records of printf that do not fit in the Output buffer, while the kernel runs.
#pragma once

#include "common/abi/output_abi.h"
#include "libomptarget/device/driver_handle.h"

#include <condition_variable>
#include <mutex>
#include <pthread.h>
#include <string>

namespace davit {

class OutputOverflow {
public:
  /// `ring` is DAVIT_MEMORY_HOST for an OverflowRing.
  explicit OutputOverflow(Buffer ring);
  OutputOverflow(const OutputOverflow &) = delete;
  ~OutputOverflow() { stop(); }

  /// Keeps the ring emptied from now on, and gives it. Null if no thread can be started.
  OverflowRing *start();
  /// Once the kernels have ended: gives their records, and leaves the ring as new.
  std::string stop();

private:
  void serve();
  bool take_records();

  Buffer memory_;
  OverflowRing &ring_;
  std::string records_;
  pthread_t thread_{};
  bool has_thread_ = false;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopping_ = false;
};

} // namespace davit
