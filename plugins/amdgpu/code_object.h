// What an AMDGPU code object (versions 4 to 6) says about itself, read from its metadata note.
#pragma once

#include "common/support/status.h"
#include "plugins/amdgpu/target.h"

#include <string>
#include <string_view>
#include <vector>

namespace davit::amdgpu {

/// The hidden arguments that have a value. The others (hostcall buffer, heap, offsets, remainders
/// of partial groups) are zero.
enum class Hidden : uint8_t {
  GroupCount,
  GroupSize,
  GridDimensions,
  DynamicGroupMemory,
  QueueAddress
};

struct ArgumentSlot {
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct HiddenArgument {
  ArgumentSlot slot;
  Hidden value;
  uint8_t dimension;
};

/// Every slot lies within `argument_bytes`, and a hidden one has at most 8 bytes.
struct KernelMetadata {
  std::string name;
  std::string symbol; ///< Of its kernel descriptor.
  std::vector<ArgumentSlot> arguments;
  std::vector<HiddenArgument> hidden;
  uint32_t argument_bytes = 0;
  uint32_t group_memory_bytes = 0;
  uint32_t private_bytes = 0;
  uint32_t max_group_size = 0;
  uint32_t wave_size = 0;
  uint32_t vector_registers = 0;
  /// It recurses or calls through pointers, so `private_bytes` does not cover its stack.
  bool dynamic_stack = false;
};

struct CodeObject {
  uint32_t version = 0;
  TargetId target;
  std::vector<KernelMetadata> kernels;
};

/// Also checks that the segments and sections lie within `bytes`, which ROCr takes on trust.
Result<CodeObject> read_code_object(std::string_view bytes);

} // namespace davit::amdgpu
