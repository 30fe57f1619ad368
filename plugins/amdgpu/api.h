// ROCr's functions, and calls to them that yield a Status. All of them exist since ROCr 5.2.
#pragma once

#include "common/plugin_sdk/driver.h"
#include "common/support/status.h"

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <vector>

#define DAVIT_HSA_API(REQUIRED)                                                                    \
  REQUIRED(hsa_init)                                                                               \
  REQUIRED(hsa_shut_down)                                                                          \
  REQUIRED(hsa_status_string)                                                                      \
  REQUIRED(hsa_system_get_info)                                                                    \
  REQUIRED(hsa_iterate_agents)                                                                     \
  REQUIRED(hsa_agent_get_info)                                                                     \
  REQUIRED(hsa_agent_iterate_isas)                                                                 \
  REQUIRED(hsa_isa_get_info_alt)                                                                   \
  REQUIRED(hsa_amd_register_system_event_handler)                                                  \
  REQUIRED(hsa_amd_agent_iterate_memory_pools)                                                     \
  REQUIRED(hsa_amd_agent_memory_pool_get_info)                                                     \
  REQUIRED(hsa_amd_memory_pool_get_info)                                                           \
  REQUIRED(hsa_amd_memory_pool_allocate)                                                           \
  REQUIRED(hsa_amd_memory_pool_free)                                                               \
  REQUIRED(hsa_amd_agents_allow_access)                                                            \
  REQUIRED(hsa_amd_pointer_info)                                                                   \
  REQUIRED(hsa_amd_memory_lock)                                                                    \
  REQUIRED(hsa_amd_memory_unlock)                                                                  \
  REQUIRED(hsa_amd_memory_async_copy)                                                              \
  REQUIRED(hsa_amd_memory_async_copy_rect)                                                         \
  REQUIRED(hsa_code_object_reader_create_from_memory)                                              \
  REQUIRED(hsa_code_object_reader_destroy)                                                         \
  REQUIRED(hsa_executable_create_alt)                                                              \
  REQUIRED(hsa_executable_load_agent_code_object)                                                  \
  REQUIRED(hsa_executable_freeze)                                                                  \
  REQUIRED(hsa_executable_destroy)                                                                 \
  REQUIRED(hsa_executable_get_symbol_by_name)                                                      \
  REQUIRED(hsa_executable_symbol_get_info)                                                         \
  REQUIRED(hsa_signal_create)                                                                      \
  REQUIRED(hsa_signal_destroy)                                                                     \
  REQUIRED(hsa_signal_load_scacquire)                                                              \
  REQUIRED(hsa_signal_silent_store_relaxed)                                                        \
  REQUIRED(hsa_signal_store_screlease)                                                             \
  REQUIRED(hsa_signal_wait_scacquire)                                                              \
  REQUIRED(hsa_amd_signal_async_handler)                                                           \
  REQUIRED(hsa_queue_create)                                                                       \
  REQUIRED(hsa_queue_destroy)                                                                      \
  REQUIRED(hsa_queue_add_write_index_relaxed)                                                      \
  REQUIRED(hsa_queue_load_read_index_scacquire)                                                    \
  REQUIRED(hsa_amd_profiling_set_profiler_enabled)                                                 \
  REQUIRED(hsa_amd_profiling_async_copy_enable)                                                    \
  REQUIRED(hsa_amd_profiling_get_dispatch_time)                                                    \
  REQUIRED(hsa_amd_profiling_get_async_copy_time)

namespace davit::amdgpu {

/// Loads and stores of signals and queue indices only touch memory, so they are called directly.
/// Everything else goes through ROCR_CALL.
struct Api {
  DAVIT_HSA_API(DAVIT_DECLARE_SYMBOL)
  Status load();
};

extern constinit Api api;

[[gnu::cold]] std::string describe(hsa_status_t status);
[[gnu::cold]] Status describe_failure(const char *call, hsa_status_t status);

inline Status to_status(const char *call, hsa_status_t status) {
  return status == HSA_STATUS_SUCCESS ? Status() : describe_failure(call, status);
}

/// A callback for hsa_*_iterate_* that appends to a std::vector<Handle>.
template <class Handle> hsa_status_t collect(Handle handle, void *vector) {
  static_cast<std::vector<Handle> *>(vector)->push_back(handle);
  return HSA_STATUS_SUCCESS;
}

} // namespace davit::amdgpu

/// `kind` is a davit_call_kind.
#define ROCR_CALL_THAT(kind, name, ...)                                                            \
  ::davit::amdgpu::to_status(                                                                      \
      #name, ::davit::call_driver(#name, DAVIT_CALL_##kind,                                        \
                                  ::davit::amdgpu::api.name __VA_OPT__(, ) __VA_ARGS__))
#define ROCR_CALL(name, ...) ROCR_CALL_THAT(PROMPT, name __VA_OPT__(, ) __VA_ARGS__)
