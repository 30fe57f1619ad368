// An address is followed through values of every type, since a copy may move it as an integer, and
// through memory, of which each address space counts as one variable. Each kernel is taken alone:
// the address of a thread's or a group's variable means nothing to the next.
#include "tools/link/targets/spirv/pointer_spaces.h"

#include "tools/link/ir/calls.h"
#include "tools/link/targets/spirv/legalise.h"

using namespace llvm;

namespace davit {
namespace {

constexpr unsigned kSpaces[] = {kPrivateSpace, kGlobalSpace, kGroupSpace};

class KernelAnalysis {
public:
  explicit KernelAnalysis(const Functions &functions) {
    for (Function *function : reverse(functions))
      for (BasicBlock &block : reverse(*function))
        for (Instruction &instruction : reverse(block)) {
          pending_.insert(&instruction);
          if (accessed_pointer(instruction) && !isa<StoreInst>(instruction))
            readers_.push_back(&instruction);
        }
    while (!pending_.empty())
      if (Instruction *instruction = pending_.pop_back_val();
          functions.contains(instruction->getFunction()))
        visit(*instruction);
  }

  DenseMap<const Value *, Spaces> spaces;

private:
  Spaces of(const Value *value) const {
    const Type *type = value->getType();
    return type->isPointerTy() && type->getPointerAddressSpace() != kGenericSpace
               ? only(type->getPointerAddressSpace())
               : spaces.lookup(value);
  }

  /// Gives whether that is news.
  bool add(Value *value, Spaces more) {
    if (!(more & ~spaces.lookup(value)))
      return false;
    spaces[value] |= more;
    for (User *user : value->users())
      pending_.insert(cast<Instruction>(user));
    return true;
  }

  void visit_access(Instruction &access, const Use &pointer) {
    Spaces stored = 0;
    for (const Use &operand : access.operands())
      stored |= &operand == &pointer ? 0 : of(operand);
    for (const unsigned space : kSpaces) {
      if (!(of(pointer) & only(space)))
        continue;
      if (stored & ~in_memory_[space]) {
        in_memory_[space] |= stored;
        pending_.insert_range(readers_);
      }
      add(&access, in_memory_[space] | only(kGlobalSpace));
    }
  }

  void visit(Instruction &instruction) {
    Function *function = instruction.getFunction();
    Function *callee = callee_of(&instruction);
    if (const Use *pointer = accessed_pointer(instruction)) {
      visit_access(instruction, *pointer);
    } else if (callee && !callee->isDeclaration()) {
      for (Argument &parameter : callee->args())
        add(&parameter, of(instruction.getOperand(parameter.getArgNo())));
    } else if (const auto *exit = dyn_cast<ReturnInst>(&instruction)) {
      if (exit->getReturnValue())
        for (CallInst *call : calls_to(function))
          add(call, of(exit->getReturnValue()));
    } else if (isa<GetElementPtrInst>(instruction) && !isa<Constant>(instruction.getOperand(0))) {
      add(&instruction, of(instruction.getOperand(0)));
    } else if (!isa<CmpInst>(instruction)) {
      Spaces all = isa<IntToPtrInst, GetElementPtrInst>(instruction) ? only(kGlobalSpace) : 0;
      for (const Value *operand : instruction.operand_values())
        all |= of(operand);
      add(&instruction, all);
    }
  }

  SetVector<Instruction *> pending_;
  std::vector<Instruction *> readers_;
  Spaces in_memory_[kGenericSpace] = {};
};

} // namespace

Use *accessed_pointer(Instruction &instruction) {
  return isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)
             ? &instruction.getOperandUse(isa<StoreInst>(instruction) ? 1 : 0)
             : nullptr;
}

PointerSpaces::PointerSpaces(Module &module) {
  const CallGraph graph(module);
  for (Function *kernel : defined_functions(module)) {
    if (!is_kernel(*kernel))
      continue;
    const KernelAnalysis analysis(graph.reachable_from(kernel));
    for (const auto &[value, spaces] : analysis.spaces)
      in_any_kernel_[value] |= spaces;
  }
}

} // namespace davit
