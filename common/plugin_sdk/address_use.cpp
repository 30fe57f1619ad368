#include "common/plugin_sdk/address_use.h"

#include "common/formats/spirv_numbers.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace davit {
namespace {

using namespace spirv;

/// What a value may be made from: a bit for each of the kernel's arguments, and kMemory.
using Origins = uint64_t;
constexpr Origins kMemory = Origins{1} << AddressUse::kTracedArguments;

bool is_atomic(uint32_t opcode) {
  return (opcode >= OpAtomicLoad && opcode <= OpAtomicXor) || opcode == OpAtomicFMinEXT ||
         opcode == OpAtomicFMaxEXT || opcode == OpAtomicFAddEXT;
}

struct Function {
  std::vector<uint32_t> parameters;
  std::vector<const SpirvInstruction *> body; ///< Its last instruction alone if it is imported.
};

struct Definitions {
  explicit Definitions(const SpirvModule &module) {
    Function *function = nullptr;
    for (const SpirvInstruction &instruction : module.instructions()) {
      if (instruction.opcode >= OpTypeVoid && instruction.opcode <= OpTypePointer)
        types[instruction[0]] = &instruction;
      else if (instruction.opcode == OpEntryPoint && instruction.operands.size() > 2)
        kernels.push_back(&instruction);
      else if ((function || instruction.opcode == OpVariable) && has_result(instruction))
        type_of[instruction[1]] = types[instruction[0]];

      if (instruction.opcode == OpConstantNull)
        nulls.insert(instruction[1]);
      else if (instruction.opcode == OpFunction)
        function = &functions[instruction[1]];
      else if (function && instruction.opcode == OpFunctionParameter)
        function->parameters.push_back(instruction[1]);
      else if (function)
        function->body.push_back(&instruction);
    }
  }

  /// In a function, only an instruction with a result starts with a type. The result follows it.
  bool has_result(const SpirvInstruction &instruction) const {
    return instruction.operands.size() >= 2 && types.contains(instruction[0]);
  }

  /// Empty unless the value is a pointer.
  std::optional<uint32_t> storage_of(uint32_t value) const {
    const auto type = type_of.find(value);
    if (type == type_of.end() || type->second->opcode != OpTypePointer)
      return std::nullopt;
    return (*type->second)[1];
  }

  std::vector<const SpirvInstruction *> kernels;
  std::unordered_map<uint32_t, const SpirvInstruction *> types;
  std::unordered_map<uint32_t, const SpirvInstruction *> type_of;
  std::unordered_set<uint32_t> nulls;
  std::unordered_map<uint32_t, Function> functions;
};

/// Spreads origins through a kernel and what it calls, until nothing changes.
class Tracer {
public:
  explicit Tracer(const Definitions &definitions) : definitions_(definitions) {}

  AddressUse trace(uint32_t kernel) {
    const Function *function = reach(kernel);
    if (!function)
      return {};
    for (uint32_t index = 0; const uint32_t parameter : function->parameters)
      add(parameter, Origins{1} << std::min(index++, AddressUse::kTracedArguments));
    while (std::exchange(has_changed_, false))
      for (const uint32_t reached : std::vector(reached_))
        for (const SpirvInstruction *instruction : definitions_.functions.at(reached).body)
          visit(reached, *instruction);
    return {addresses_ & ~kMemory, atomic_addresses_ & ~kMemory, (addresses_ & kMemory) != 0};
  }

private:
  /// Null if the module has no body for it.
  const Function *reach(uint32_t id) {
    const auto found = definitions_.functions.find(id);
    if (found == definitions_.functions.end() || found->second.body.size() <= 1)
      return nullptr;
    if (std::ranges::count(reached_, id) == 0) {
      reached_.push_back(id);
      has_changed_ = true;
    }
    return &found->second;
  }

  void add(uint32_t value, Origins origins) {
    Origins &known = origins_[value];
    has_changed_ |= (origins & ~known) != 0;
    known |= origins;
    // What is in a private or a group's variable was put there by the kernel itself.
    if (const std::optional<uint32_t> storage = definitions_.storage_of(value);
        storage == CrossWorkgroup || storage == Generic || storage == UniformConstant)
      addresses_ |= origins;
  }

  /// Of up to `count` operands, from `first` on.
  Origins of(const SpirvInstruction &instruction, size_t first, size_t count = UINT16_MAX) const {
    Origins origins = 0;
    for (size_t at = first; at < std::min(first + count, instruction.operands.size()); ++at)
      if (const auto found = origins_.find(instruction[at]); found != origins_.end())
        origins |= found->second;
    return origins;
  }

  void visit(uint32_t function, const SpirvInstruction &instruction) {
    if (is_atomic(instruction.opcode))
      atomic_addresses_ |= of(instruction, instruction.opcode == OpAtomicStore ? 0 : 2, 1);
    if (instruction.opcode == OpReturnValue)
      add(function, of(instruction, 0)); // A function's id stands for what it returns.
    if (!definitions_.has_result(instruction))
      return;
    const Origins origins = of_result(instruction);
    // A condition chooses between addresses, but is no part of one.
    if (definitions_.types.at(instruction[0])->opcode != OpTypeBool)
      add(instruction[1], origins);
  }

  Origins of_result(const SpirvInstruction &instruction) {
    switch (instruction.opcode) {
    case OpVariable:
      return 0;
    case OpLoad:
      return definitions_.storage_of(instruction[2]) == Input ? 0 : kMemory;
    case OpAccessChain:
    case OpInBoundsAccessChain:
    case OpPtrAccessChain:
    case OpInBoundsPtrAccessChain:
      // An index stays within the base's allocation, if there is a base.
      return of(instruction, 2, definitions_.nulls.contains(instruction[2]) ? UINT16_MAX : 1);
    // The further operands of these are numbers, not ids.
    case OpCompositeExtract:
    case OpGenericCastToPtrExplicit:
      return of(instruction, 2, 1);
    case OpCompositeInsert:
    case OpVectorShuffle:
      return of(instruction, 2, 2);
    case OpExtInst:
      // Some, such as vloadn, read memory.
      for (size_t at = 4; at < instruction.operands.size(); ++at)
        if (definitions_.storage_of(instruction[at]))
          return kMemory;
      return of(instruction, 4);
    case OpFunctionCall:
      return of_call(instruction);
    default:
      return is_atomic(instruction.opcode) ? kMemory : of(instruction, 2);
    }
  }

  Origins of_call(const SpirvInstruction &call) {
    const Function *callee = reach(call[2]);
    if (!callee)
      return kMemory;
    for (size_t at = 3; const uint32_t parameter : callee->parameters)
      add(parameter, of(call, at++, 1));
    return of(call, 2, 1);
  }

  const Definitions &definitions_;
  std::vector<uint32_t> reached_;
  std::unordered_map<uint32_t, Origins> origins_;
  Origins addresses_ = 0;
  Origins atomic_addresses_ = 0;
  bool has_changed_ = false;
};

} // namespace

std::map<std::string, AddressUse> trace_addresses(const SpirvModule &module) {
  const Definitions definitions(module);
  std::map<std::string, AddressUse> uses;
  for (const SpirvInstruction *kernel : definitions.kernels) {
    const std::span<const uint32_t> words = kernel->operands.subspan(2);
    const auto *name = reinterpret_cast<const char *>(words.data());
    uses[{name, strnlen(name, words.size_bytes())}] = Tracer(definitions).trace((*kernel)[1]);
  }
  return uses;
}

} // namespace davit
