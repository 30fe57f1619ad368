// A SPIR-V module as a list of instructions, for the few questions that plugins ask of kernels.
#pragma once

#include <davit/plugin.h>

#include <cstdint>
#include <span>
#include <vector>

namespace davit {

struct SpirvInstruction {
  uint32_t opcode;
  std::span<const uint32_t> operands;

  /// 0, which is no id, where a damaged instruction is too short.
  uint32_t operator[](size_t index) const { return index < operands.size() ? operands[index] : 0; }
};

class SpirvModule {
public:
  /// `code` has passed check_spirv.
  explicit SpirvModule(const davit_code &code);
  SpirvModule(const SpirvModule &) = delete;
  SpirvModule &operator=(const SpirvModule &) = delete;

  std::span<const SpirvInstruction> instructions() const { return instructions_; }

private:
  std::vector<uint32_t> words_; ///< A copy, since `code` need not be aligned.
  std::vector<SpirvInstruction> instructions_;
};

} // namespace davit
