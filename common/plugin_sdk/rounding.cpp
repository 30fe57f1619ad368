#include "common/plugin_sdk/rounding.h"

#include "common/formats/spirv_numbers.h"

#include <unordered_set>

namespace davit {
namespace {

using namespace spirv;

constexpr uint32_t kFastMathMode = 40;
constexpr uint32_t kFast = 0x10;
constexpr uint32_t kOpenClSqrt = 61;

} // namespace

bool needs_correct_rounding(const SpirvModule &module) {
  std::unordered_set<uint32_t> single_precision_types;
  std::unordered_set<uint32_t> fast_results;
  bool has_root = false;
  bool has_fast_arithmetic = false;
  bool has_precise_arithmetic = false;
  for (const SpirvInstruction &instruction : module.instructions()) {
    switch (instruction.opcode) {
    case OpDecorate:
      if (instruction[1] == kFastMathMode && (instruction[2] & kFast))
        fast_results.insert(instruction[0]);
      break;
    case OpTypeFloat:
      if (instruction[1] == 32)
        single_precision_types.insert(instruction[0]);
      break;
    case OpTypeVector:
      if (single_precision_types.contains(instruction[1]))
        single_precision_types.insert(instruction[0]);
      break;
    case OpExtInst:
      has_root |= instruction[3] == kOpenClSqrt && single_precision_types.contains(instruction[0]);
      break;
    case OpFAdd:
    case OpFSub:
    case OpFMul:
    case OpFDiv:
      if (!single_precision_types.contains(instruction[0]))
        break;
      if (fast_results.contains(instruction[1]))
        has_fast_arithmetic = true;
      else if (instruction.opcode == OpFDiv)
        return true;
      else
        has_precise_arithmetic = true;
      break;
    default:
      break;
    }
  }
  // SPIR-V 1.2 cannot mark a root as fast, so the arithmetic around it speaks for it.
  return has_root && (has_precise_arithmetic || !has_fast_arithmetic);
}

} // namespace davit
