// The Level Zero loader's functions, and calls to them that yield a Status.
#pragma once

#include "common/plugin_sdk/driver.h"
#include "common/support/status.h"
#include "plugins/level_zero/newer_api.h"

#include <level_zero/ze_api.h>

#include <vector>

#define DAVIT_LEVEL_ZERO_API(REQUIRED)                                                             \
  REQUIRED(zeInit)                                                                                 \
  REQUIRED(zeDriverGet)                                                                            \
  REQUIRED(zeDriverGetApiVersion)                                                                  \
  REQUIRED(zeDriverGetProperties)                                                                  \
  REQUIRED(zeDriverGetExtensionProperties)                                                         \
  REQUIRED(zeDeviceGet)                                                                            \
  REQUIRED(zeDeviceGetSubDevices)                                                                  \
  REQUIRED(zeDeviceGetProperties)                                                                  \
  REQUIRED(zeDeviceGetComputeProperties)                                                           \
  REQUIRED(zeDeviceGetModuleProperties)                                                            \
  REQUIRED(zeDeviceGetMemoryProperties)                                                            \
  REQUIRED(zeDeviceGetMemoryAccessProperties)                                                      \
  REQUIRED(zeDeviceGetCommandQueueGroupProperties)                                                 \
  REQUIRED(zeDeviceCanAccessPeer)                                                                  \
  REQUIRED(zeContextCreate)                                                                        \
  REQUIRED(zeContextDestroy)                                                                       \
  REQUIRED(zeContextMakeMemoryResident)                                                            \
  REQUIRED(zeMemAllocDevice)                                                                       \
  REQUIRED(zeMemAllocHost)                                                                         \
  REQUIRED(zeMemAllocShared)                                                                       \
  REQUIRED(zeMemFree)                                                                              \
  REQUIRED(zeModuleCreate)                                                                         \
  REQUIRED(zeModuleDestroy)                                                                        \
  REQUIRED(zeModuleBuildLogGetString)                                                              \
  REQUIRED(zeModuleBuildLogDestroy)                                                                \
  REQUIRED(zeModuleGetNativeBinary)                                                                \
  REQUIRED(zeModuleGetGlobalPointer)                                                               \
  REQUIRED(zeKernelCreate)                                                                         \
  REQUIRED(zeKernelDestroy)                                                                        \
  REQUIRED(zeKernelGetProperties)                                                                  \
  REQUIRED(zeKernelSetIndirectAccess)                                                              \
  REQUIRED(zeKernelSetGroupSize)                                                                   \
  REQUIRED(zeKernelSetArgumentValue)                                                               \
  REQUIRED(zeCommandListCreateImmediate)                                                           \
  REQUIRED(zeCommandListDestroy)                                                                   \
  REQUIRED(zeCommandListAppendBarrier)                                                             \
  REQUIRED(zeCommandListAppendMemoryCopy)                                                          \
  REQUIRED(zeCommandListAppendMemoryCopyRegion)                                                    \
  REQUIRED(zeCommandListAppendMemoryFill)                                                          \
  REQUIRED(zeCommandListAppendLaunchKernel)                                                        \
  REQUIRED(zeEventPoolCreate)                                                                      \
  REQUIRED(zeEventPoolDestroy)                                                                     \
  REQUIRED(zeEventCreate)                                                                          \
  REQUIRED(zeEventDestroy)                                                                         \
  REQUIRED(zeEventHostReset)                                                                       \
  REQUIRED(zeEventHostSynchronize)                                                                 \
  REQUIRED(zeEventQueryStatus)                                                                     \
  REQUIRED(zeEventQueryKernelTimestamp)

namespace davit::level_zero {

struct Api {
  DAVIT_LEVEL_ZERO_API(DAVIT_DECLARE_SYMBOL)
  // Null in older loaders.
  InitDrivers zeInitDrivers = nullptr;
  CheckIsLoaderInTearDown zelCheckIsLoaderInTearDown = nullptr;

  Status load();
  /// The loader frees its state in an ELF destructor, and the drivers' objects go with it.
  bool is_gone() const { return zelCheckIsLoaderInTearDown && zelCheckIsLoaderInTearDown(); }
};

extern constinit Api api;

[[gnu::cold]] Status describe_failure(const char *call, ze_result_t result);

inline Status to_status(const char *call, ze_result_t result) {
  return result == ZE_RESULT_SUCCESS ? Status() : describe_failure(call, result);
}

template <class Function, class... Arguments>
ze_result_t call_loader(const char *name, davit_call_kind kind, Function function,
                        Arguments... arguments) {
  if (api.is_gone()) [[unlikely]]
    return ZE_RESULT_ERROR_UNINITIALIZED;
  return call_driver(name, kind, function, arguments...);
}

/// Reads a list by the convention of two calls: `get(&count, nullptr)`, then `get(&count, items)`.
template <class Item, class Get> Result<std::vector<Item>> read_list(Get get, Item blank = {}) {
  uint32_t count = 0;
  DAVIT_TRY(get(&count, static_cast<Item *>(nullptr)));
  std::vector<Item> items(count, blank);
  if (count > 0)
    DAVIT_TRY(get(&count, items.data()));
  items.resize(count);
  return items;
}

} // namespace davit::level_zero

/// The driver's own result, for a caller that expects some failures. `kind` is a davit_call_kind.
#define ZE_RESULT_OF(kind, name, ...)                                                              \
  ::davit::level_zero::call_loader(#name, DAVIT_CALL_##kind, ::davit::level_zero::api.name,        \
                                   __VA_ARGS__)
#define ZE_CALL_THAT(kind, name, ...)                                                              \
  ::davit::level_zero::to_status(#name, ZE_RESULT_OF(kind, name, __VA_ARGS__))
#define ZE_CALL(name, ...) ZE_CALL_THAT(PROMPT, name, __VA_ARGS__)
/// Destroys an object, unless it was never made or has already gone with the loader.
#define ZE_RELEASE(name, handle)                                                                   \
  (!(handle) || ::davit::level_zero::api.is_gone() ? ::davit::Status() : ZE_CALL(name, handle))
