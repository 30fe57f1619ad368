// A device as its plugin reports it, before it has a number.
#pragma once

#include <davit/plugin.h>

#include <string>
#include <string_view>

namespace davit {

struct DeviceCandidate {
  std::string_view plugin;
  uint32_t index = 0; ///< Within its plugin.
  davit_device_info info{};

  bool is_cpu() const { return info.flags & DAVIT_DEVICE_CPU; }
  bool has_uuid() const;
  /// What omp_get_uid_from_device gives.
  std::string uid() const;
  /// `vendor` is in lower case, and may be a part of the name or a usual short form.
  bool is_made_by(std::string_view vendor) const;
};

} // namespace davit
