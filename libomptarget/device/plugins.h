// The plugins of this process, and the devices that they find for the registered images.
#pragma once

#include "common/discovery/device_selection.h"
#include "common/discovery/plugin_loader.h"
#include "common/formats/program_image.h"
#include "libomptarget/device/device.h"
#include "libomptarget/lifecycle/lazy.h"

#include <deque>
#include <string>
#include <vector>

namespace davit {

struct Discovery {
  std::vector<Device *> devices; ///< Never freed.
  /// Why plugins and devices that might have served are not among them.
  std::vector<std::string> obstacles;
};

class Plugins {
public:
  Plugins();

  /// Opens the plugins, and their drivers, that take any of these code formats.
  void load_for(uint32_t formats);
  /// Starts the loaded plugins, and lists the devices that can run one of the images. Called by one
  /// thread at a time.
  Discovery discover(std::span<const ProgramImage *const> images, uint64_t requirements);
  /// In reverse order. A plugin is left alone if a device of its is lost, and so still open.
  void deinit_all(std::span<Device *const> devices);
  /// In a forked child: they are the parent's to stop.
  void disown_drivers();

private:
  struct Opened {
    davit_plugin table{};
    Status problem;
  };
  struct Found {
    DeviceCandidate candidate;
    Status problem;
  };
  struct Slot {
    explicit Slot(PluginFile found) : file(std::move(found)) {}
    const PluginFile file;
    Lazy<Opened> opened;
    bool started = false;
    std::vector<Found> devices;
  };

  Status start(Slot &slot);
  static void stop(Slot &slot);

  std::unique_ptr<const DeviceSelection> selection_;
  bool driver_handles_faults_ = false;
  bool selection_is_checked_ = false;
  std::string own_folder_;
  std::deque<Slot> slots_;
};

} // namespace davit
