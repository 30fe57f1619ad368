#include "plugins/opencl_spirv/spirv_editor.h"

#include "common/formats/spirv_numbers.h"

#include <cstring>

namespace davit::opencl {

using namespace spirv;

SpirvEditor::SpirvEditor(const davit_code &code) : module_(code) {
  constexpr size_t kHeaderWords = 5;
  head_.resize(kHeaderWords);
  std::memcpy(head_.data(), code.bytes, kHeaderWords * sizeof(uint32_t));
}

std::string SpirvEditor::edit() {
  Words *section = &head_;
  for (const SpirvInstruction &instruction : module_.instructions()) {
    if (instruction.opcode >= OpTypeVoid && instruction.opcode <= OpTypeFunction) {
      section = &globals_;
      types_[instruction[0]] = &instruction;
    } else if (instruction.opcode == OpFunction) {
      section = &functions_;
    } else if (type(instruction[0])) {
      type_ids_[instruction[1]] = instruction[0];
    }
    if (!replace(instruction))
      add(*section, instruction.opcode, instruction.operands);
  }
  std::string bytes;
  for (const Words *part : {&head_, &globals_, &imports_, &functions_})
    bytes.append(reinterpret_cast<const char *>(part->data()), part->size() * sizeof(uint32_t));
  return bytes;
}

void SpirvEditor::add(Words &section, uint32_t opcode, std::span<const uint32_t> operands) {
  section.push_back((operands.size() + 1) << 16 | opcode);
  section.insert(section.end(), operands.begin(), operands.end());
}

uint32_t SpirvEditor::new_id() {
  constexpr size_t kBoundWord = 3;
  return head_[kBoundWord]++;
}

const SpirvInstruction *SpirvEditor::type(uint32_t id) const {
  const auto found = types_.find(id);
  return found == types_.end() ? nullptr : found->second;
}

const SpirvInstruction *SpirvEditor::type_of(uint32_t value) const {
  const auto found = type_ids_.find(value);
  return found == type_ids_.end() ? nullptr : type(found->second);
}

} // namespace davit::opencl
