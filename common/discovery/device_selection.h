// Which of the devices that plugins report a program sees, and in what order.
#pragma once

#include "common/discovery/device_candidate.h"
#include "common/discovery/plugin_loader.h"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace davit {

/// DAVIT_DEVICES, and then OMP_AVAILABLE_DEVICES among the devices that it leaves.
class DeviceSelection {
public:
  /// From the environment.
  explicit DeviceSelection(std::span<const PluginFile> plugins);
  DeviceSelection(std::span<const PluginFile> plugins, std::string_view devices,
                  std::string_view available);

  /// False if none of this plugin's devices can be chosen, so that it need not be loaded.
  bool wants_plugin(std::string_view plugin) const;
  bool is_default() const { return terms_.empty() && available_.empty(); }
  /// The settings that make it other than the default, with their values.
  const std::string &description() const { return description_; }

  /// Positions in `candidates`, in device-number order. By default that is GPUs first, and a
  /// device that several plugins report only through the first of them.
  std::vector<size_t> choose(std::span<const DeviceCandidate> candidates) const;

  /// A line for each thing that cannot be understood, given all devices, usable or not.
  std::vector<std::string> mistakes(std::span<const DeviceCandidate> devices) const;

  static constexpr const char *kValidForms =
      "DAVIT_DEVICES takes a list such as gpu, cpu, 0, pocl, cuda:1 or opencl:cpu,host";

private:
  struct Term {
    std::string plugin; ///< Empty for any.
    std::string device; ///< Empty for any; or a kind, or part of a name.
    std::string index;  ///< Empty for any. Within the plugin if one is named, else among matches.
    bool matches(const DeviceCandidate &candidate) const;
  };
  Term parse_term(std::string_view text) const;

  std::vector<std::string> plugins_;
  std::vector<Term> terms_;
  std::string available_;
  std::string available_mistake_;
  std::string description_;
};

} // namespace davit
