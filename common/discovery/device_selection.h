// Which of the devices that plugins report a program sees, and in what order.
#pragma once

#include <davit/plugin.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace davit {

struct DeviceCandidate {
  std::string_view plugin;
  uint32_t index = 0; ///< Within its plugin.
  davit_device_info info{};
};

/// A parsed DAVIT_DEVICES.
class DeviceSelection {
public:
  explicit DeviceSelection(std::string_view setting);

  /// False if none of this plugin's devices can be chosen, so that it need not be loaded.
  bool wants_plugin(std::string_view plugin) const;
  bool is_default() const { return terms_.empty(); }

  /// Positions in `candidates`, in device-number order. By default that is GPUs first, and a
  /// device that several plugins report only through the first of them.
  std::vector<size_t> choose(std::span<const DeviceCandidate> candidates) const;

  /// A line for each term that names none of `plugins`.
  std::vector<std::string> mistakes(const std::vector<std::string_view> &plugins) const;

private:
  struct Term {
    std::string plugin;
    std::string device;
    bool matches(const DeviceCandidate &candidate) const;
  };
  std::vector<Term> terms_;
};

} // namespace davit
