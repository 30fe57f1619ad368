// Copies a SPIR-V module, and lets a subclass replace instructions on the way.
#pragma once

#include "common/formats/spirv_module.h"

#include <map>
#include <string>

namespace davit::opencl {

class SpirvEditor {
public:
  using Words = std::vector<uint32_t>;

  explicit SpirvEditor(const davit_code &code);
  virtual ~SpirvEditor() = default;
  std::string edit();

protected:
  /// False if the instruction is to be copied as it is.
  virtual bool replace(const SpirvInstruction &instruction) = 0;

  static void add(Words &section, uint32_t opcode, std::span<const uint32_t> operands);
  uint32_t new_id();
  /// Each is null unless the module has declared that so far.
  const SpirvInstruction *type(uint32_t id) const;
  const SpirvInstruction *type_of(uint32_t value) const;

  Words head_; ///< Up to the decorations.
  Words globals_;
  Words imports_;
  Words functions_;

private:
  const SpirvModule module_;
  std::map<uint32_t, const SpirvInstruction *> types_;
  std::map<uint32_t, uint32_t> type_ids_;
};

} // namespace davit::opencl
