// Nobody else can see a variable that placement has left on the stack, and GPUs refuse atomic
// operations there.
#include "tools/link/openmp/placement.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

namespace davit {

void lower_private_atomics(Module &module) {
  const auto is_private = [](const Value *pointer) {
    return isa<AllocaInst>(getUnderlyingObject(pointer, 0));
  };
  for (Instruction *instruction : all_of_kind(module)) {
    if (auto *update = dyn_cast<AtomicRMWInst>(instruction)) {
      if (is_private(update->getPointerOperand()))
        lowerAtomicRMWInst(update);
    } else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(instruction)) {
      if (is_private(exchange->getPointerOperand()))
        lowerAtomicCmpXchgInst(exchange);
    } else if (auto *load = dyn_cast<LoadInst>(instruction)) {
      if (load->isAtomic() && is_private(load->getPointerOperand()))
        load->setAtomic(AtomicOrdering::NotAtomic);
    } else if (auto *store = dyn_cast<StoreInst>(instruction)) {
      if (store->isAtomic() && is_private(store->getPointerOperand()))
        store->setAtomic(AtomicOrdering::NotAtomic);
    }
  }
}

} // namespace davit
