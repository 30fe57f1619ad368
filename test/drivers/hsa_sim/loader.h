// Loaded code objects.
#pragma once

#include "test/drivers/hsa_sim/gfx90a/dispatch.h"

namespace davit::sim {

struct LoadedKernel {
  std::string name;
  unsigned agent;
  KernelDescriptor descriptor;
  std::shared_ptr<Program> program;
  std::shared_ptr<Allocation> memory;
};

/// The kernel of a frozen executable that a packet's kernel_object names. Needs the lock.
std::shared_ptr<const LoadedKernel> kernel_at(uint64_t kernel_object);

} // namespace davit::sim
