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
  /// Only an error changes the exit status. A warning is legal, but often a mistake.
  enum Level : uint8_t { Error, Warning, Advice };

  void add(Level level, const std::string &text) {
    constexpr std::array kLabels = {"check: error: ", "check: warning: ", "check: advice: "};
    const std::lock_guard lock(mutex_);
    if (!said_.insert(text).second)
      return;
    ++counts_[level];
    log_line(kLabels[level], "%s", text.c_str());
  }

  void conclude() {
    const std::lock_guard lock(mutex_);
    log_line("check: ", "errors: %zu, warnings: %zu, advice: %zu", counts_[Error], counts_[Warning],
             counts_[Advice]);
    if (counts_[Error] > 0)
      lifecycle::set_failing_status();
  }

private:
  std::mutex mutex_;
  std::set<std::string> said_;
  std::array<size_t, 3> counts_{};
};

} // namespace davit
