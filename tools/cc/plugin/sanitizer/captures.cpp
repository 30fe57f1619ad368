// Notes what the checks must know of a region's captures, while values still have Clang's names.
#include "tools/cc/plugin/sanitizer/checks.h"

using namespace llvm;

namespace davit::cc {
namespace {

void name_shared_variables(Function &region) {
  // With -g, the body is in a second function, whose parameters have the same names.
  SmallVector<Function *, 2> halves{&region};
  for (const CallBase *call : direct_calls_in(region))
    if (call->getCalledFunction()->getName().ends_with("omp_outlined_debug__"))
      halves.push_back(call->getCalledFunction());
  // Only a reference has an alignment. Clang's own variables have a dot in their names.
  for (const Argument &capture : region.args())
    if (capture.getParamAlign() && capture.hasName() && !capture.getName().contains('.'))
      for (Function *half : halves)
        for (Argument &parameter : half->args())
          if (parameter.getName() == capture.getName())
            parameter.addAttr(
                Attribute::get(region.getContext(), sanitizer::kSharedVariable, capture.getName()));
}

bool is_captured_by_copy(const Value &value) {
  return any_of(value.users(), [](const User *user) {
    const auto *store = dyn_cast<StoreInst>(user);
    return store ? store->getPointerOperand()->getName().contains(".casted")
                 : isa<CastInst>(user) && is_captured_by_copy(*user);
  });
}

bool is_captured_by_reference(const Value &address, const BasicBlock *block) {
  return any_of(address.uses(), [&](const Use &use) {
    const auto *user = dyn_cast<Instruction>(use.getUser());
    return user && user->getParent() == block &&
           (isa<CallBase>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 0));
  });
}

/// ast/shared_scalars.h leaves a region a copy of a scalar that it shares. Nothing uses that, and
/// without a line its making is not taken for the program's read.
void disown_unused_copies(Function &region) {
  for (Instruction &instruction : instructions(region))
    if (auto *load = dyn_cast<LoadInst>(&instruction);
        load && is_captured_by_copy(*load) &&
        is_captured_by_reference(*load->getPointerOperand(), load->getParent()))
      load->setDebugLoc({});
}

} // namespace

void describe_captures(Module &module) {
  for (Function &function : module)
    if (function.getName().contains("omp_outlined")) {
      name_shared_variables(function);
      disown_unused_copies(function);
    }
}

} // namespace davit::cc
