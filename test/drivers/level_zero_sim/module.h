// Modules and kernels, which stand for programs and kernels in the executor.
#pragma once

#include "test/drivers/level_zero_sim/objects.h"
#include "test/drivers/level_zero_sim/protocol.h"

#include <array>
#include <string>
#include <thread>

struct _ze_module_handle_t : ze_sim::Object {
  static constexpr const char *kKind = "module";
  _ze_module_handle_t(const Object &context, ze_device_handle_t device, uint64_t program)
      : Object(kKind, &context), device(device), program(program) {}

  ze_device_handle_t device;
  uint64_t program;
};

struct _ze_kernel_handle_t : ze_sim::Object {
  static constexpr const char *kKind = "kernel";
  _ze_kernel_handle_t(const _ze_module_handle_t &module, const ze_sim::KernelFacts &facts)
      : Object(kKind, &module), device(module.device), facts(facts),
        arguments(facts.parameter_count) {}

  struct Argument {
    size_t size = 0;
    std::string value; ///< Empty for group memory.
    std::thread::id setter;
  };

  ze_device_handle_t device;
  ze_sim::KernelFacts facts;
  std::vector<Argument> arguments;
  std::array<uint32_t, 3> group_size{};
  ze_kernel_indirect_access_flags_t indirect_access = 0;
};
