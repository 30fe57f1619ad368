// The driver's end of the channels to the executor. Call these without the driver's lock.
#pragma once

#include "test/drivers/level_zero_sim/protocol.h"

#include <string>

namespace ze_sim {

struct Reply {
  bool ok = false;
  std::string body; ///< The result, or the reason for failure.

  template <class T> T as() const {
    std::string_view bytes = body;
    return unpack<T>(bytes);
  }
};

/// Starts the executor if need be. If it has died, as after a fault, the device is lost.
Reply ask_executor(Request request, const std::string &body);
bool device_is_lost();
/// Makes a lost device usable again. Nothing of the old executor may be in use.
void recover_device();

} // namespace ze_sim
