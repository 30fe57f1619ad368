// One program's image on one device. Destroying it unloads it.
#pragma once

#include "common/formats/program_image.h"
#include "libomptarget/device/device.h"
#include "libomptarget/device/map_item.h"
#include "libomptarget/images/offload_entries.h"

#include <absl/container/inlined_vector.h>

#include <memory>
#include <span>

namespace davit {

struct KernelCall {
  size_t kernel; ///< Its position in OffloadEntries::kernels.
  const char *label;
  std::span<uint64_t> arguments;
  LaunchRequest request;
  uint32_t group_memory_bytes = 0;
  std::span<const MapItem *const> items; ///< One for each of `arguments`, or null.
  bool is_queued = false;                ///< The caller is not to wait for the kernel.
  bool is_of_clang_23 = false;           ///< KernelArguments says what that changes.
  uint64_t sanitizer = 0;                ///< LaunchValue::Sanitizer, for the kernel of a region.
};

/// Loading an image runs its constructors. Only `launch` reads the program's binary after that, so
/// the rest still works once a library has been closed.
class LoadedImage {
public:
  virtual ~LoadedImage() = default;

  /// DAVIT_ERROR_NOT_FOUND if the image has no such variable.
  virtual Result<char *> variable(const OffloadEntry &entry) = 0;
  /// Moves the pointers into a variable that others were initialised with, to another copy of it.
  virtual Status move_pointers(std::span<const char> /*variable*/, const char * /*copy*/) {
    return {};
  }
  /// Of the general variant that `launch` would choose; null if the image records none.
  virtual const LaunchFacts *facts_of(size_t /*kernel*/, const LaunchRequest & /*request*/) const {
    return nullptr;
  }
  virtual Status launch(Queue &queue, const KernelCall &call) = 0;
  virtual Status run_destructors() = 0;
};

struct ImageToLoad {
  Device &device;
  const ProgramImage &image;
  const OffloadEntries &entries;
  int device_count;
};

/// An image from davit-link.
Result<std::unique_ptr<LoadedImage>> load_own_image(const ImageToLoad &source);
/// An image that stock Clang linked: for the host, or with LLVM's device runtime.
Result<std::unique_ptr<LoadedImage>> load_stock_image(const ImageToLoad &source);

/// A driver's module.
class Module {
public:
  static Result<std::unique_ptr<Module>> load(Device &device, const davit_code &code);
  Module(const davit_plugin &plugin, davit_module *handle) : plugin_(plugin), handle_(handle) {}
  Module(const Module &) = delete;
  ~Module() { warn_if_failed(plugin_.module_unload(handle_)); }

  struct Kernel {
    davit_kernel *handle = nullptr;
    davit_kernel_info info{.size = sizeof(davit_kernel_info)};
  };
  Result<Kernel> kernel(const std::string &name) const;
  Result<std::span<char>> variable(const std::string &name) const;

private:
  const davit_plugin &plugin_;
  davit_module *const handle_;
};

/// The arguments of one launch, in the form that plugins take.
class LaunchArguments {
public:
  explicit LaunchArguments(size_t count) {
    if (count > values_.capacity())
      values_.reserve(count);
  }
  [[gnu::always_inline]] void add(uint64_t value) {
    add(&values_.emplace_back(value), sizeof value);
  }
  void add(const void *address) { add(reinterpret_cast<uintptr_t>(address)); }
  void add_group_memory(size_t bytes) { add(nullptr, bytes); }

  davit_launch describe(const Geometry &geometry, uint32_t dynamic_group_memory_bytes) const;

private:
  void add(void *pointer, size_t size) {
    pointers_.push_back(pointer);
    sizes_.push_back(size);
  }

  absl::InlinedVector<uint64_t, 32> values_;
  absl::InlinedVector<void *, 32> pointers_;
  absl::InlinedVector<size_t, 32> sizes_;
};

Status missing_kernel(std::string_view label);
/// The error for a variable that has another size in the image than on the host, if it has.
Status check_variable_size(const OffloadEntry &entry, uint64_t size_on_device);

} // namespace davit
