// What `davit-run --check` has to say. Each finding is said once.
#pragma once

#include "libomptarget/lifecycle/lifecycle.h"
#include "libomptarget/support/log.h"

#include <array>
#include <mutex>
#include <set>
#include <string>

namespace davit {

class Findings {
public:
  /// An error is certain, and changes the exit status. Advice tells of something that is legal.
  enum Level : uint8_t { Error, Advice };

  void add(Level level, const std::string &text) {
    constexpr std::array kLabels = {"check: error: ", "check: advice: "};
    const std::lock_guard lock(mutex_);
    if (!said_.insert(text).second)
      return;
    ++counts_[level];
    log_line(kLabels[level], "%s", text.c_str());
  }

  void conclude() {
    const std::lock_guard lock(mutex_);
    log_line("check: ", "errors: %zu, advice: %zu", counts_[Error], counts_[Advice]);
    if (counts_[Error] > 0)
      lifecycle::set_failing_status();
  }

private:
  std::mutex mutex_;
  std::set<std::string> said_;
  std::array<size_t, 2> counts_{};
};

} // namespace davit
