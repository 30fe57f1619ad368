// Mesa's llvmpipe runs a branch of fewer than eight instructions even if no thread takes it, and
// there loads from an address that all threads share: `if (p) x = *p` crashes. So each address is
// first put through ten steps that change nothing.
#include "plugins/opencl_spirv/spirv_editor.h"
#include "plugins/opencl_spirv/spirv_repairs.h"

#include "common/formats/spirv_numbers.h"

namespace davit::opencl {
namespace {

using namespace spirv;

class GuardedLoads final : public SpirvEditor {
public:
  using SpirvEditor::SpirvEditor;

private:
  bool replace(const SpirvInstruction &instruction) override {
    if (instruction.opcode == OpTypeInt && instruction[1] == 64)
      word_ = instruction[0];
    const SpirvInstruction *pointer =
        instruction.opcode == OpLoad ? type_of(instruction[2]) : nullptr;
    if (!pointer || (*pointer)[1] != CrossWorkgroup || !word_)
      return false;
    if (!one_)
      add(globals_, OpConstant, {{word_, one_ = new_id(), 1, 0}});
    uint32_t address = compute(OpConvertPtrToU, {word_, instruction[2]});
    for (int round = 0; round < 2; ++round) {
      const uint32_t next = compute(OpIAdd, {word_, address, one_});
      const uint32_t odd = compute(OpBitwiseXor, {word_, address, next});
      const uint32_t one = compute(OpBitwiseAnd, {word_, odd, one_});
      address = compute(OpIAdd, {word_, address, compute(OpBitwiseXor, {word_, one, one_})});
    }
    Words operands(instruction.operands.begin(), instruction.operands.end());
    operands[2] = compute(OpConvertUToPtr, {(*pointer)[0], address});
    add(functions_, OpLoad, operands);
    return true;
  }

  /// The first of `operands` is the type of the result.
  uint32_t compute(Opcode opcode, Words operands) {
    operands.insert(operands.begin() + 1, new_id());
    add(functions_, opcode, operands);
    return operands[1];
  }

  uint32_t word_ = 0;
  uint32_t one_ = 0;
};

} // namespace

std::string with_guarded_loads(const davit_code &code) { return GuardedLoads(code).edit(); }

} // namespace davit::opencl
