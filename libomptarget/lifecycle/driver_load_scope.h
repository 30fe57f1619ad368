#pragma once

#include "libomptarget/lifecycle/watchdog.h"
#include "libomptarget/process/exit_handlers.h"

namespace davit {

/// Put around a plugin call that may load a driver's libraries. Their exit handlers are held back,
/// and the watchdog is ready for a load that does not return.
class DriverLoadScope {
public:
  using Kind = ExitHandlerHold::Kind;

  explicit DriverLoadScope(Kind kind) : hold_(kind) {
    watchdog::expect_loading(kind != Kind::None);
  }

private:
  ExitHandlerHold hold_;
};

} // namespace davit
