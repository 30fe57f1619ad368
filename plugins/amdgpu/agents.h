// The GPUs that ROCr reports, with the memory pools that each will use.
#pragma once

#include "plugins/amdgpu/api.h"
#include "plugins/amdgpu/target.h"

#include <string>
#include <vector>

namespace davit::amdgpu {

struct Gpu {
  hsa_agent_t agent{};
  hsa_agent_t cpu{}; ///< The nearest, which owns the two host pools.
  hsa_profile_t profile = HSA_PROFILE_BASE;
  /// Coarse-grained memory on the GPU. An APU that has none uses the host's.
  hsa_amd_memory_pool_t device_pool{};
  bool has_own_memory = false;
  hsa_amd_memory_pool_t host_pool{}; ///< Fine-grained.
  hsa_amd_memory_pool_t argument_pool{};
  bool has_arguments_on_device = false;
  /// Null, or the register that makes the host's writes to the GPU's memory arrive there.
  uint32_t *host_write_flush = nullptr;

  std::string name;
  std::string unusable;
  TargetId target;
  uint32_t simds_per_unit = 0;
  uint32_t max_queue_size = 0;
  /// Without its strings, which point at the members above once the Gpu stops moving.
  davit_device_info info{};
};

/// Whether `agent` has, or can be granted, access to memory from `pool`.
Result<bool> can_reach(hsa_agent_t agent, hsa_amd_memory_pool_t pool);

/// A GPU that cannot be used is listed with the reason, so that device numbers stay put.
Result<std::vector<Gpu>> find_gpus();

} // namespace davit::amdgpu
