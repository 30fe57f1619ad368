// Learns which libraries are a driver's, so that its end can be held back until Davit's.
#pragma once

#include "libomptarget/process/driver_calls.h"

#include <cstdint>
#include <vector>

namespace davit {

/// Libraries that this thread loads within the scope are part of a driver.
class DriverCapture {
public:
  /// Unless no other thread can be loading, only libraries seen to register an exit handler count.
  explicit DriverCapture(bool is_only_loader);
  ~DriverCapture();
  DriverCapture(const DriverCapture &) = delete;
  DriverCapture &operator=(const DriverCapture &) = delete;

  /// Also takes in a driver that someone else has loaded. `symbols` is its plugin's list.
  void include_loaded(const char *const *symbols);

  /// False once there is a driver that will end in exit handlers of its own.
  static bool holds_all_drivers();

private:
  bool is_new(const void *address) const;

  const bool is_only_loader_;
  driver_calls::Scope calls_;
  std::vector<const void *> loaded_before_;
};

} // namespace davit
