// The layouts that LLVM 16's libomptarget passes to a plugin, and that its device runtime reads.
#pragma once

#include <cstddef>
#include <cstdint>

namespace davit::llvm16 {

inline constexpr int32_t kSuccess = 0;
inline constexpr int32_t kFailure = -1;

struct Entry {
  void *address;
  const char *name;
  size_t size; ///< 0 for a kernel.
  int32_t flags;
  int32_t reserved;
};

struct Table {
  Entry *begin;
  Entry *end;
};

struct DeviceImage {
  const char *begin;
  const char *end;
  Table entries;
};

struct KernelArguments {
  uint32_t version;
  uint32_t count;
  void *map_arrays[6];
  uint64_t trip_count;
  uint64_t flags;
  int32_t teams[3];
  int32_t threads[3];
  uint32_t dynamic_memory_bytes;
};

enum class Allocation : int32_t { Device, Host, Shared, Default };

/// The byte named KERNEL_exec_mode.
enum class Mode : uint8_t { Generic = 1, Spmd = 2, GenericMadeSpmd = 3 };

struct DeviceEnvironment {
  uint32_t debug_kind;
  uint32_t device_count;
  uint32_t device_number;
  uint32_t dynamic_memory_bytes;
};

} // namespace davit::llvm16
