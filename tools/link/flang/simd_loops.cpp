// Flang promises that a `simd` loop's accesses are independent, but has one copy of a private array
// or of an array's reduction for all the lanes.
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"

#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace davit::flang {
namespace {

/// Scalars go to registers. Descriptors, and the runtime's lists of pointers, are not the
/// program's.
bool may_be_private_array(const Instruction *instruction) {
  const auto *variable = dyn_cast<AllocaInst>(instruction);
  if (!variable)
    return callee_name(instruction) == "malloc";
  Type *type = variable->getAllocatedType();
  return variable->isArrayAllocation() ||
         (type->isAggregateType() && !is_descriptor(type) &&
          !all_of(type->subtypes(), std::mem_fn(&Type::isPointerTy)));
}

} // namespace

void doubt_simd_loops(Function &function) {
  const std::vector<Instruction *> all = all_of_kind(function);
  if (none_of(all, may_be_private_array))
    return;
  for (Instruction *branch : all)
    if (MDNode *hints = branch->getMetadata(LLVMContext::MD_loop))
      branch->setMetadata(LLVMContext::MD_loop,
                          makePostTransformationMetadata(
                              function.getContext(), hints,
                              {"llvm.loop.parallel_accesses", "llvm.loop.vectorize."}, {}));
}

} // namespace davit::flang
