#include "libomptarget/images/loaded_image.h"

#include <cinttypes>

namespace davit {

Result<std::unique_ptr<Module>> Module::load(Device &device, const davit_code &code) {
  DAVIT_DEBUG("loading a module of %zu bytes on %s", code.size, device.name.c_str());
  const DriverLoadScope scope(device.load_scope());
  davit_module *handle = nullptr;
  DAVIT_TRY(device.plugin.module_load(device.opened()->driver.device, &code, &handle));
  return std::make_unique<Module>(device.plugin, handle);
}

Result<Module::Kernel> Module::kernel(const std::string &name) const {
  Kernel kernel;
  DAVIT_TRY(plugin_.module_kernel(handle_, name.c_str(), &kernel.handle, &kernel.info));
  return kernel;
}

Result<std::span<char>> Module::variable(const std::string &name) const {
  if (!plugin_.module_variable)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the %s plugin cannot find an image's variables; rebuild with davit-cc",
                   plugin_.name);
  void *address = nullptr;
  size_t size = 0;
  DAVIT_TRY(plugin_.module_variable(handle_, name.c_str(), &address, &size));
  return std::span(static_cast<char *>(address), size);
}

davit_launch LaunchArguments::describe(const Geometry &geometry,
                                       uint32_t dynamic_group_memory_bytes) const {
  davit_launch launch{.size = sizeof launch,
                      .dynamic_group_memory_bytes = dynamic_group_memory_bytes,
                      .argument_count = static_cast<uint32_t>(pointers_.size()),
                      .arguments = pointers_.data(),
                      .argument_sizes = sizes_.data()};
  std::ranges::copy(geometry.groups, launch.groups);
  std::ranges::copy(geometry.group_size, launch.group_size);
  return launch;
}

Status missing_kernel(std::string_view label) {
  return failure(
      "the image has no kernel %s; compile its file with davit-cc and the --offload-arch "
      "that the program is linked with, and let no #if hide the region from the device",
      std::string(label).c_str());
}

Status check_variable_size(const OffloadEntry &entry, uint64_t size_on_device) {
  if (entry.size == size_on_device)
    return {};
  return failure("the variable %s has %" PRIu64 " bytes on the host but %" PRIu64 " on the device; "
                 "give it a type that is the same on both (long double is not)",
                 entry.name, entry.size, size_on_device);
}

} // namespace davit
