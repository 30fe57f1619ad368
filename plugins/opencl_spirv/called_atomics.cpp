// PoCL's translator gives every atomic instruction a generic pointer, on which its CUDA back end
// then aborts the program. OpenCL 1.2's atomic functions take the pointer as it is.
#include "common/support/text.h"
#include "plugins/opencl_spirv/spirv_editor.h"
#include "plugins/opencl_spirv/spirv_repairs.h"

#include "common/formats/spirv_numbers.h"

#include <algorithm>
#include <cstring>

namespace davit::opencl {
namespace {

using namespace spirv;

constexpr uint32_t kLinkageDecoration = 41;
constexpr uint32_t kImport = 1;

class CalledAtomics final : public SpirvEditor {
public:
  using SpirvEditor::SpirvEditor;

private:
  struct Atomic {
    Opcode opcode;
    std::string_view function;
    bool is_signed;
  };

  static constexpr Atomic kAtomics[] = {
      {OpAtomicLoad, "or"},        {OpAtomicStore, "xchg"},
      {OpAtomicExchange, "xchg"},  {OpAtomicCompareExchange, "cmpxchg"},
      {OpAtomicIAdd, "add"},       {OpAtomicISub, "sub"},
      {OpAtomicSMin, "min", true}, {OpAtomicUMin, "min"},
      {OpAtomicSMax, "max", true}, {OpAtomicUMax, "max"},
      {OpAtomicAnd, "and"},        {OpAtomicOr, "or"},
      {OpAtomicXor, "xor"}};

  bool replace(const SpirvInstruction &instruction) override {
    const auto *atomic = std::ranges::find(kAtomics, instruction.opcode, &Atomic::opcode);
    return atomic != std::end(kAtomics) && add_call(instruction, *atomic);
  }

  bool add_call(const SpirvInstruction &access, const Atomic &atomic) {
    const bool is_store = atomic.opcode == OpAtomicStore;
    const uint32_t pointer = access[is_store ? 0 : 2];
    const SpirvInstruction *pointer_type = type_of(pointer);
    const SpirvInstruction *number = pointer_type ? type((*pointer_type)[2]) : nullptr;
    if (!number || number->opcode != OpTypeInt)
      return false;
    Words values{access.operands.back()};
    if (atomic.opcode == OpAtomicLoad)
      add(globals_, OpConstantNull, {{(*number)[0], values[0] = new_id()}});
    if (atomic.opcode == OpAtomicCompareExchange)
      values.push_back(access[access.operands.size() - 2]);

    const char letter = "jiml"[((*number)[1] == 64 ? 2 : 0) + atomic.is_signed];
    const std::string name = "atomic_" + std::string(atomic.function);
    Words types(values.size() + 2, (*number)[0]);
    types[1] = (*pointer_type)[0];
    const uint32_t function = import(formatted("_Z%zu%sPU3AS%dV%s", name.size(), name.c_str(),
                                               (*pointer_type)[1] == Workgroup ? 3 : 1,
                                               std::string(values.size() + 1, letter).c_str()),
                                     types);
    values.insert(values.begin(), {types[0], is_store ? new_id() : access[1], function, pointer});
    add(functions_, OpFunctionCall, values);
    return true;
  }

  /// `types` are of the result and of the parameters.
  uint32_t import(const std::string &name, Words types) {
    uint32_t &id = imported_[name];
    if (id != 0)
      return id;
    Words linkage{id = new_id(), kLinkageDecoration};
    linkage.resize(2 + name.size() / sizeof(uint32_t) + 1);
    std::memcpy(&linkage[2], name.data(), name.size());
    linkage.push_back(kImport);
    add(head_, OpDecorate, linkage);

    const uint32_t signature = new_id();
    add(imports_, OpFunction, {{types[0], id, 0, signature}});
    for (size_t i = 1; i < types.size(); ++i)
      add(imports_, OpFunctionParameter, {{types[i], new_id()}});
    add(imports_, OpFunctionEnd, {});
    types.insert(types.begin(), signature);
    add(globals_, OpTypeFunction, types);
    return id;
  }

  std::map<std::string, uint32_t> imported_;
};

} // namespace

std::string with_atomics_as_calls(const davit_code &code) { return CalledAtomics(code).edit(); }

} // namespace davit::opencl
