#include "common/discovery/device_candidate.h"

#include "common/support/text.h"

#include <algorithm>

namespace davit {

bool DeviceCandidate::has_uuid() const {
  return std::ranges::any_of(info.uuid, [](uint8_t byte) { return byte != 0; });
}

std::string DeviceCandidate::uid() const {
  std::string text = std::string(plugin) + '-';
  if (!has_uuid())
    return text + std::to_string(index);
  for (const uint8_t byte : info.uuid)
    text += formatted("%02x", byte);
  return text;
}

bool DeviceCandidate::is_made_by(std::string_view vendor) const {
  const std::string own = lower_case(info.vendor ? info.vendor : "");
  return own.find(vendor) != std::string::npos ||
         (vendor == "amd" && own.starts_with("advanced micro"));
}

} // namespace davit
