// What the system and its agents say about themselves: one CPU and two very small gfx90a GPUs.
#include "common/support/text.h"
#include "test/drivers/hsa_sim/clock.h"
#include "test/drivers/hsa_sim/model.h"

#include <array>

namespace davit::sim {
namespace {

constexpr uint64_t kFirstAgentHandle = 0xa6e0'0000;
constexpr hsa_isa_t kIsa{0x15a0'0000};
// Attributes that are newer than the headers of ROCr 5.2.
constexpr int kTimestampFrequency = 0xa016;
constexpr int kMemoryProperties = 0xa114;

std::string isa_name() {
  if (model().lacks_xnack)
    return "amdgcn-amd-amdhsa--gfx90a:sramecc+";
  return formatted("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack%c", xnack_enabled() ? '+' : '-');
}

hsa_status_t answer_text(void *out, std::string text, size_t size) {
  text.resize(size);
  text.copy(static_cast<char *>(out), size);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t gpu_info(unsigned agent, int attribute, void *out) {
  switch (attribute) {
  case HSA_AGENT_INFO_WAVEFRONT_SIZE:
    return answer<uint32_t>(out, 64);
  case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
    return answer(out, std::array<uint16_t, 3>{kMaxGroupSize, kMaxGroupSize, kMaxGroupSize});
  case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE:
    return answer(out, kMaxGroupSize);
  case HSA_AGENT_INFO_GRID_MAX_DIM:
    return answer(out,
                  hsa_dim3_t{model().reported_grid ? uint32_t(model().reported_grid) : INT32_MAX,
                             UINT16_MAX, UINT16_MAX});
  case HSA_AGENT_INFO_GRID_MAX_SIZE:
    return answer<uint32_t>(out, UINT32_MAX);
  case HSA_AGENT_INFO_QUEUES_MAX:
    return answer<uint32_t>(out, 128);
  case HSA_AGENT_INFO_QUEUE_MIN_SIZE:
  case HSA_AGENT_INFO_QUEUE_MAX_SIZE:
    return answer(out, kQueueSize);
  case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    return answer<uint32_t>(out, kComputeUnits);
  case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU:
    return answer<uint32_t>(out, 4);
  case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU:
    return answer<uint32_t>(out, 16);
  case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
    return answer_text(out, "Simulated gfx90a", 64);
  case HSA_AMD_AGENT_INFO_UUID:
    return answer_text(out, formatted("GPU-51a0%012x", agent), 21);
  case HSA_AMD_AGENT_INFO_HDP_FLUSH:
    return answer(out, hsa_amd_hdp_flush_t{&host_write_flush(agent)});
  case kTimestampFrequency:
    return model().clock_megahertz ? answer(out, model().clock_megahertz * 1'000'000)
                                   : HSA_STATUS_ERROR_INVALID_ARGUMENT;
  case kMemoryProperties:
    return answer<uint64_t>(out, model().is_apu ? 2 : 0);
  default:
    // As ROCr answers for an attribute that is newer than itself.
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

} // namespace

uint32_t &host_write_flush(unsigned agent) {
  static constinit std::array<uint32_t, kAgents> registers{};
  return registers[agent];
}

hsa_agent_t agent_handle(unsigned agent) { return {kFirstAgentHandle + agent}; }

unsigned agent_number(hsa_agent_t handle) {
  if (handle.handle - kFirstAgentHandle >= kAgents)
    fatal("invalid agent handle %#" PRIx64, handle.handle);
  return handle.handle - kFirstAgentHandle;
}

} // namespace davit::sim

using namespace davit::sim;

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value) {
  enter();
  switch (attribute) {
  case HSA_SYSTEM_INFO_VERSION_MAJOR:
  case HSA_SYSTEM_INFO_VERSION_MINOR:
    return answer<uint16_t>(value, 1);
  case HSA_SYSTEM_INFO_TIMESTAMP:
    return answer(value, ticks_now());
  case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY:
    return answer(value, kTicksPerSecond);
  case HSA_AMD_SYSTEM_INFO_BUILD_VERSION:
    return answer<const char *>(value, "\"simulated\"");
  case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
    return answer(value, xnack_enabled());
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void *), void *data) {
  enter();
  return iterate(std::array{0U, 1U, 2U},
                 [&](unsigned agent) { return callback(agent_handle(agent), data); });
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value) {
  enter();
  const bool is_cpu = agent_number(agent) == kCpu;
  switch (attribute) {
  case HSA_AGENT_INFO_NAME:
    return answer_text(value, is_cpu ? "CPU" : "gfx90a", 64);
  case HSA_AGENT_INFO_VENDOR_NAME:
    return answer_text(value, is_cpu ? "CPU" : "AMD", 64);
  case HSA_AGENT_INFO_DEVICE:
    return answer(value, is_cpu ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU);
  case HSA_AGENT_INFO_FEATURE:
    return answer<uint32_t>(value, is_cpu ? 0 : HSA_AGENT_FEATURE_KERNEL_DISPATCH);
  case HSA_AGENT_INFO_PROFILE:
    return answer(value, is_cpu ? HSA_PROFILE_FULL : HSA_PROFILE_BASE);
  default:
    return is_cpu ? HSA_STATUS_ERROR_INVALID_ARGUMENT
                  : gpu_info(agent_number(agent), attribute, value);
  }
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*callback)(hsa_isa_t, void *),
                                    void *data) {
  enter();
  return agent_number(agent) == kCpu ? HSA_STATUS_SUCCESS : callback(kIsa, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute, void *value) {
  enter();
  if (isa.handle != kIsa.handle)
    fatal("invalid ISA handle %#" PRIx64, isa.handle);
  // The header says that the length leaves out the NUL, but ROCr counts it.
  const auto length = uint32_t(isa_name().size() + 1);
  if (attribute == HSA_ISA_INFO_NAME_LENGTH)
    return answer(value, length);
  return attribute == HSA_ISA_INFO_NAME ? answer_text(value, isa_name(), length)
                                        : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}
