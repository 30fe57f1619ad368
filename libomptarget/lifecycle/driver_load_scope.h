#pragma once

#include "libomptarget/lifecycle/caller_state.h"
#include "libomptarget/process/driver_capture.h"

#include <optional>

namespace davit {

/// Put around a plugin call that may load or start a driver's libraries. Their exit handlers are
/// held back, the program's state is shielded, and the watchdog is ready for a call that hangs.
class DriverLoadScope {
public:
  enum class Kind : uint8_t {
    None,  ///< The plugin has no driver.
    Load,  ///< During registration, when no other thread can be loading.
    Start, ///< A driver or a device starts, which can be very slow on a loaded node.
    Build
  };

  explicit DriverLoadScope(Kind kind);
  ~DriverLoadScope();
  DriverLoadScope(const DriverLoadScope &) = delete;
  DriverLoadScope &operator=(const DriverLoadScope &) = delete;

  /// For a driver that the program, a library or a tool has loaded. `symbols` is its plugin's list.
  void include_loaded(const char *const *symbols) {
    if (capture_)
      capture_->include_loaded(symbols);
  }

private:
  const Kind kind_;
  /// Ends after `capture_`, when the driver's libraries are known.
  std::optional<CallerState> caller_;
  std::optional<DriverCapture> capture_;
};

} // namespace davit
