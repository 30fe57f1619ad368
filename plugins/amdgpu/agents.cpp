#include "plugins/amdgpu/agents.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace davit::amdgpu {
namespace {

// Of hsa_amd_agent_info_t, but ROCr 5.2 neither declares nor knows them.
constexpr int kTimestampFrequency = 0xa016;
constexpr int kNearestCpu = 0xa113;
constexpr int kMemoryProperties = 0xa114;
/// ROCr takes HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU, which is 1, as the number of a bit.
constexpr uint64_t kApuProperty = 2;

template <class T> Result<T> agent_info(hsa_agent_t agent, int attribute) {
  T value{};
  DAVIT_TRY(ROCR_CALL(hsa_agent_get_info, agent, hsa_agent_info_t(attribute), &value));
  return value;
}

/// Zero for an attribute that is newer than ROCr.
template <class T> T agent_info_or_zero(hsa_agent_t agent, int attribute) {
  Result<T> value = agent_info<T>(agent, attribute);
  return value.ok() ? *value : T{};
}

Result<std::string> agent_text(hsa_agent_t agent, int attribute) {
  char text[65] = "";
  DAVIT_TRY(ROCR_CALL(hsa_agent_get_info, agent, hsa_agent_info_t(attribute), text));
  return std::string(text);
}

struct Pool {
  hsa_amd_memory_pool_t handle;
  hsa_amd_segment_t segment;
  uint32_t flags;
  size_t size;
  bool allocates;
};

Result<std::vector<Pool>> pools_of(hsa_agent_t agent) {
  std::vector<hsa_amd_memory_pool_t> handles;
  DAVIT_TRY(ROCR_CALL(hsa_amd_agent_iterate_memory_pools, agent, collect<hsa_amd_memory_pool_t>,
                      &handles));
  std::vector<Pool> pools;
  for (const hsa_amd_memory_pool_t handle : handles) {
    Pool &pool = pools.emplace_back(Pool{handle});
    const auto read = [&](hsa_amd_memory_pool_info_t attribute, void *value) {
      return ROCR_CALL(hsa_amd_memory_pool_get_info, handle, attribute, value);
    };
    DAVIT_TRY(read(HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &pool.segment));
    DAVIT_TRY(read(HSA_AMD_MEMORY_POOL_INFO_SIZE, &pool.size));
    DAVIT_TRY(read(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED, &pool.allocates));
    if (pool.segment == HSA_AMD_SEGMENT_GLOBAL)
      DAVIT_TRY(read(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &pool.flags));
  }
  return pools;
}

/// A pool with the flags `wanted`, and if possible no others: the pool for kernel arguments is
/// fine-grained too, but uncached.
const Pool *find_pool(const std::vector<Pool> &pools, uint32_t wanted) {
  const Pool *found = nullptr;
  for (const Pool &pool : pools)
    if (pool.allocates && pool.size > 0 && (pool.flags & wanted) == wanted &&
        (!found || (pool.flags == wanted && found->flags != wanted)))
      found = &pool;
  return found;
}

Status choose_pools(Gpu &gpu, std::vector<hsa_agent_t> cpus) {
  if (Result<hsa_agent_t> nearest = agent_info<hsa_agent_t>(gpu.agent, kNearestCpu); nearest.ok())
    cpus.insert(cpus.begin(), *nearest);
  // A NUMA node may have processors and no memory.
  for (const hsa_agent_t cpu : cpus) {
    const std::vector<Pool> host_pools = DAVIT_UNWRAP(pools_of(cpu));
    const Pool *fine = find_pool(host_pools, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED);
    const Pool *arguments = find_pool(host_pools, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
    if (!fine || !arguments)
      continue;
    const std::vector<Pool> pools = DAVIT_UNWRAP(pools_of(gpu.agent));
    const Pool *own = find_pool(pools, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
    gpu.cpu = cpu;
    gpu.host_pool = fine->handle;
    gpu.argument_pool = arguments->handle;
    gpu.has_own_memory = own != nullptr;
    gpu.device_pool = (own ? own : fine)->handle;
    gpu.info.memory_bytes = (own ? own : fine)->size;
    const auto group = std::ranges::find(pools, HSA_AMD_SEGMENT_GROUP, &Pool::segment);
    gpu.info.group_memory_bytes = group == pools.end() ? 0 : group->size;
    return {};
  }
  return failure("ROCr offers no host memory for kernel arguments; check that rocminfo works");
}

/// Newer versions of ROCr list generic ISAs too.
Result<TargetId> target_of(hsa_agent_t agent) {
  std::vector<hsa_isa_t> isas;
  DAVIT_TRY(ROCR_CALL(hsa_agent_iterate_isas, agent, collect<hsa_isa_t>, &isas));
  for (const hsa_isa_t isa : isas) {
    uint32_t length = 0;
    DAVIT_TRY(ROCR_CALL(hsa_isa_get_info_alt, isa, HSA_ISA_INFO_NAME_LENGTH, &length));
    // The header says that the length leaves out the NUL, but ROCr counts and writes it.
    std::vector<char> name(length + 1);
    DAVIT_TRY(ROCR_CALL(hsa_isa_get_info_alt, isa, HSA_ISA_INFO_NAME, name.data()));
    if (TargetId target = TargetId::parse(name.data()); !target.is_generic())
      return target;
  }
  return failure("ROCr does not know this GPU's instruction set; install a newer ROCm");
}

Status read_limits(Gpu &gpu) {
  const auto number = [&](int attribute) { return agent_info<uint32_t>(gpu.agent, attribute); };
  davit_device_info &info = gpu.info;
  info.compute_units = DAVIT_UNWRAP(number(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT));
  info.warp_size = DAVIT_UNWRAP(number(HSA_AGENT_INFO_WAVEFRONT_SIZE));
  info.threads_per_unit =
      info.warp_size * DAVIT_UNWRAP(number(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU));
  info.max_group_size = DAVIT_UNWRAP(number(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE));
  // A packet counts the grid in threads, not groups.
  const auto grid = DAVIT_UNWRAP(agent_info<hsa_dim3_t>(gpu.agent, HSA_AGENT_INFO_GRID_MAX_DIM));
  info.max_groups = grid.x / std::max(info.max_group_size, 1U);
  gpu.simds_per_unit = DAVIT_UNWRAP(number(HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU));
  gpu.max_queue_size = DAVIT_UNWRAP(number(HSA_AGENT_INFO_QUEUE_MAX_SIZE));
  return {};
}

uint64_t clock_hertz(const Gpu &gpu) {
  if (const auto reported = agent_info_or_zero<uint64_t>(gpu.agent, kTimestampFrequency))
    return reported;
  return gpu.target.processor == "gfx90a" ? 25'000'000 : 100'000'000;
}

/// As HIP does, and by HIP's setting. A kernel then starts without a read across the bus.
Status place_arguments(Gpu &gpu) {
  const char *forced = std::getenv("HIP_FORCE_DEV_KERNARG");
  const bool is_wanted = wants_arguments_on_device(gpu.target.processor, forced ? forced : "");
  gpu.has_arguments_on_device =
      is_wanted && gpu.has_own_memory && DAVIT_UNWRAP(can_reach(gpu.cpu, gpu.device_pool));
  if (gpu.has_arguments_on_device)
    gpu.argument_pool = gpu.device_pool;
  return {};
}

/// Only a program that can use unified memory has a need for this.
Status expose_memory(Gpu &gpu, const std::vector<Gpu> &all) {
  if (!(gpu.info.flags & DAVIT_DEVICE_READS_HOST_MEMORY) || !gpu.has_own_memory ||
      !DAVIT_UNWRAP(can_reach(gpu.cpu, gpu.device_pool)))
    return {};
  for (const Gpu &other : all)
    if (other.unusable.empty() && !DAVIT_UNWRAP(can_reach(other.agent, gpu.device_pool)))
      return {};
  gpu.info.flags |= DAVIT_DEVICE_EXPOSES_MEMORY;
  if (!agent_info_or_zero<bool>(gpu.agent, HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS))
    gpu.host_write_flush =
        agent_info_or_zero<hsa_amd_hdp_flush_t>(gpu.agent, HSA_AMD_AGENT_INFO_HDP_FLUSH)
            .HDP_MEM_FLUSH_CNTL;
  return {};
}

Status examine(Gpu &gpu, const std::vector<hsa_agent_t> &cpus) {
  gpu.name = DAVIT_UNWRAP(agent_text(gpu.agent, HSA_AMD_AGENT_INFO_PRODUCT_NAME));
  gpu.target = DAVIT_UNWRAP(target_of(gpu.agent));
  gpu.profile = DAVIT_UNWRAP(agent_info<hsa_profile_t>(gpu.agent, HSA_AGENT_INFO_PROFILE));
  DAVIT_TRY(read_limits(gpu));
  DAVIT_TRY(choose_pools(gpu, cpus));
  DAVIT_TRY(place_arguments(gpu));
  gpu.info.clock_hertz = clock_hertz(gpu);

  // "GPU-" and 16 hexadecimal digits, or "GPU-XX" for a GPU without one.
  const std::string uuid = DAVIT_UNWRAP(agent_text(gpu.agent, HSA_AMD_AGENT_INFO_UUID));
  if (uuid.size() == 4 + sizeof gpu.info.uuid)
    std::memcpy(gpu.info.uuid, &uuid[4], sizeof gpu.info.uuid);
  gpu.info.formats = DAVIT_CODE_AMDGPU_ELF;
  gpu.info.flags = DAVIT_DEVICE_FP64 | DAVIT_DEVICE_FP16 | DAVIT_DEVICE_INT64_ATOMICS |
                   DAVIT_DEVICE_STAGE_COPIES;
  // With XNACK a GPU retries page faults; an APU of the full profile shares the page tables.
  if (gpu.target.xnack == true || gpu.profile == HSA_PROFILE_FULL)
    gpu.info.flags |= DAVIT_DEVICE_READS_HOST_MEMORY;
  else if (gpu.target.xnack.has_value())
    gpu.info.host_memory_remedy = "set HSA_XNACK=1";
  if (gpu.target.xnack == true &&
      (agent_info_or_zero<uint64_t>(gpu.agent, kMemoryProperties) & kApuProperty))
    gpu.info.flags |= DAVIT_DEVICE_NEEDS_NO_COPIES;
  const std::string &processor = gpu.target.processor;
  if (!processor.starts_with("gfx9") && !processor.starts_with("gfx1"))
    return failure("%s is too old; gfx900 or later is needed", processor.c_str());
  return {};
}

} // namespace

Result<bool> can_reach(hsa_agent_t agent, hsa_amd_memory_pool_t pool) {
  hsa_amd_memory_pool_access_t access{};
  DAVIT_TRY(ROCR_CALL(hsa_amd_agent_memory_pool_get_info, agent, pool,
                      HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access));
  return access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

Result<std::vector<Gpu>> find_gpus() {
  std::vector<hsa_agent_t> agents;
  DAVIT_TRY(ROCR_CALL(hsa_iterate_agents, collect<hsa_agent_t>, &agents));
  std::vector<hsa_agent_t> cpus;
  std::vector<Gpu> gpus;
  for (const hsa_agent_t agent : agents) {
    const auto type = DAVIT_UNWRAP(agent_info<uint32_t>(agent, HSA_AGENT_INFO_DEVICE));
    if (type == HSA_DEVICE_TYPE_CPU)
      cpus.push_back(agent);
    if (type == HSA_DEVICE_TYPE_GPU)
      gpus.push_back({.agent = agent});
  }
  for (Gpu &gpu : gpus) {
    gpu.unusable = examine(gpu, cpus).text();
    if (gpu.name.empty())
      gpu.name = "AMD GPU";
  }
  for (Gpu &gpu : gpus)
    if (gpu.unusable.empty())
      DAVIT_TRY(expose_memory(gpu, gpus));
  return gpus;
}

} // namespace davit::amdgpu
