// What the plugins say about this machine, and about the images of a program.
#pragma once

#include "common/discovery/device_selection.h"
#include "common/discovery/plugin_loader.h"
#include "tools/info/binary.h"

#include <optional>
#include <string>
#include <vector>

namespace davit {

struct PluginFacts {
  PluginFile file;
  davit_plugin table{};
  uint32_t device_count = 0;
  std::string problem; ///< Why it has not started, if it has not.
};

struct DeviceFacts {
  DeviceCandidate candidate;
  const davit_plugin *table = nullptr;
  /// The position among the devices that programs may use.
  std::optional<size_t> number;
  std::string problem; ///< Why it has no number.

  /// As DAVIT_DEVICES spells it.
  std::string id() const;
};

struct ImageFacts {
  EmbeddedImage embedded;
  std::string arch;
  bool is_stock = false;
  std::vector<std::string_view> kernels; ///< Known for Davit's own images only.
  std::string problem;                   ///< Why no device at all can run it.
  std::vector<std::string> refusals;     ///< One for each device; empty where it can run the image.
};

/// Starts the selected plugins for as long as it lives. Opens no device.
class Survey {
public:
  explicit Survey(const std::string &plugin_folder);
  Survey(const Survey &) = delete;
  Survey &operator=(const Survey &) = delete;
  ~Survey();

  ImageFacts examine(const EmbeddedImage &embedded) const;

  std::vector<PluginFacts> plugins;
  std::vector<DeviceFacts> devices; ///< Those with a number come first, in order.
  std::vector<std::string> mistakes;

private:
  Status start(PluginFacts &plugin);
  void number_devices(const DeviceSelection &selection);
};

} // namespace davit
