// One executable or shared library that has registered device images.
#pragma once

#include "libomptarget/images/loaded_image.h"

#include <forward_list>
#include <memory>
#include <string>
#include <vector>

namespace davit {

class Program;

/// A target region, and where its kernel is.
struct Region : RegionName {
  Program *program;
  size_t kernel; ///< Its position in OffloadEntries::kernels.
};

class Program {
public:
  explicit Program(const BinaryDescriptor &binary);
  Program(const Program &) = delete;

  /// Loads the image on an open device, unless that has been tried, and makes its variables
  /// present. A failure is remembered, and matters only when a region needs the image.
  void load(Device &device, int device_count);
  /// The device has been passed to `load`.
  Result<LoadedImage *> image_on(Device &device) const;
  void run_destructors(Device &device);
  /// No other thread is using this program on the device.
  void unload(Device &device);

  /// For a library that is gone. The first frees its variables' addresses for whatever comes there
  /// next, without a driver call. The second runs its destructors and unloads it.
  void close();
  void retire(Device &device);
  bool is_closed() const { return closed_; }
  bool is_loaded() const;

  /// Whether device code may keep state between regions that the mapping table does not show.
  bool has_static_data() const;
  /// Whether the binary is still in memory. This takes none of Davit's locks.
  bool is_resident() const;

  const BinaryDescriptor *const descriptor; ///< Its identity; gone once the library is closed.
  std::string path;
  std::vector<ProgramImage> images;
  OffloadEntries entries;
  std::vector<Region> regions;
  /// Why the binary, or one of its images, cannot be used.
  Status defect;
  std::atomic<bool> unregistered = false;

private:
  struct PlacedVariable {
    uintptr_t host;
    uint64_t size;
    char *device_address;
    const char *name;
    std::shared_ptr<void> owner; ///< The image that holds it, if that is another binary's.
    char *pointer = nullptr;     ///< If so, what this image reaches it through,
    char *own_copy = nullptr;    ///< and where that pointed before.
  };
  struct OnDevice {
    std::shared_ptr<LoadedImage> image;
    const ProgramImage *source = nullptr;
    Status problem;
    std::vector<PlacedVariable> variables;
  };

  Status load_into(OnDevice &loaded, Device &device, int device_count) const;
  Result<const ProgramImage *> image_for(const Device &device) const;
  Status share(PlacedVariable &variable, const OffloadEntry &entry, LoadedImage &image,
               OpenDevice &device) const;
  void make_present(const OnDevice &loaded, MappingTable &table);
  static void announce_variables(const OnDevice &loaded, Device &device, MapChange::Kind kind);
  /// From one table, or from all.
  void withdraw_variables(const MappingTable *only = nullptr);
  void destruct(const OnDevice *loaded, const Device &device) const;
  void dispose(std::unique_ptr<OnDevice> loaded, Device &device);

  std::forward_list<std::string> copies_; ///< Of the names and images of a library.
  uintptr_t base_ = 0;
  std::atomic<bool> closed_ = false;
  std::mutex placing_; ///< Taken before a table's lock.
  std::vector<std::pair<MappingTable *, Mapping *>> present_;
  std::array<Lazy<OnDevice>, Device::kMostDevices> on_device_;
};

} // namespace davit
