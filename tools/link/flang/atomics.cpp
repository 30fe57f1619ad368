// Flang makes a loop of compare-and-exchange for each atomic update of a real, and for `max` and
// `min`. GPUs have instructions for them.
#include "common/llvm/differences.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit::flang {
namespace {

/// The operation by which `update` comes from `old`, and its other operand.
std::pair<AtomicRMWInst::BinOp, Value *> operation_of(Value *update, Value *old) {
  Value *other = nullptr;
  const auto is_old = m_Specific(old);
  if (match(update, m_c_FAdd(is_old, m_Value(other))))
    return {AtomicRMWInst::FAdd, other};
  if (match(update, m_FSub(is_old, m_Value(other))))
    return {AtomicRMWInst::FSub, other};
  if (match(update, m_c_SMax(is_old, m_Value(other))))
    return {AtomicRMWInst::Max, other};
  if (match(update, m_c_SMin(is_old, m_Value(other))))
    return {AtomicRMWInst::Min, other};
  // Fortran leaves open what these give for a NaN.
  if (match(update, m_OrdFMax(is_old, m_Value(other))) ||
      match(update, m_OrdFMax(m_Value(other), is_old)))
    return {AtomicRMWInst::FMax, other};
  if (match(update, m_OrdFMin(is_old, m_Value(other))) ||
      match(update, m_OrdFMin(m_Value(other), is_old)))
    return {AtomicRMWInst::FMin, other};
  return {AtomicRMWInst::BAD_BINOP, nullptr};
}

/// The loop is one block: old = phi; store update(old); exchange(old, load).
void replace_loop(AtomicCmpXchgInst *exchange) {
  BasicBlock *loop = exchange->getParent();
  auto *bits = dyn_cast<PHINode>(exchange->getCompareOperand());
  auto *reload = dyn_cast<LoadInst>(exchange->getNewValOperand());
  auto *store = reload ? dyn_cast_if_present<StoreInst>(reload->getPrevNode()) : nullptr;
  auto *branch = dyn_cast<CondBrInst>(loop->getTerminator());
  if (!bits || bits->getParent() != loop || !store || !branch || branch->getSuccessor(1) != loop ||
      store->getPointerOperand() != reload->getPointerOperand())
    return;
  Instruction *old = isa<BitCastInst>(bits->getNextNode()) ? bits->getNextNode() : bits;
  const auto [operation, other] = operation_of(store->getValueOperand(), old);
  const auto *computed = dyn_cast_if_present<Instruction>(other);
  const unsigned width = old->getType()->getPrimitiveSizeInBits();
  if (!other || (computed && computed->getParent() == loop) || (width != 32 && width != 64))
    return;

  IRBuilder<> builder(old == bits ? bits->getNextNode() : old);
  builder.SetCurrentDebugLocation(exchange->getDebugLoc());
  // The address of a member may be worked out in the loop.
  for (auto *step = dyn_cast<Instruction>(exchange->getPointerOperand());
       step && step->getParent() == loop; step = dyn_cast<Instruction>(step->getOperand(0)))
    step->moveBefore(loop->getFirstNonPHIIt());
  Value *result = builder.CreateAtomicRMW(operation, exchange->getPointerOperand(), other,
                                          exchange->getAlign(), exchange->getSuccessOrdering());
  auto *first_read = cast<Instruction>(bits->getIncomingValue(0));
  replace(bits, builder.CreateBitCast(result, bits->getType()));
  first_read->eraseFromParent();
  builder.SetInsertPoint(branch);
  builder.CreateBr(branch->getSuccessor(0));
  branch->eraseFromParent();
  for (User *part : make_early_inc_range(exchange->users()))
    cast<Instruction>(part)->eraseFromParent();
  exchange->eraseFromParent();
}

} // namespace

// Flang gives the library the size of a pointer for that of a complex number.
void repair_wide_atomics(Module &module) {
  for (const StringRef name : {"__atomic_load", "__atomic_store", "__atomic_compare_exchange"})
    for (CallInst *call : calls_to(module, name))
      if (const auto *buffer = dyn_cast<AllocaInst>(call->getArgOperand(2));
          buffer && buffer->getAllocatedType()->isStructTy())
        call->setArgOperand(0,
                            ConstantInt::get(call->getArgOperand(0)->getType(), size_of(*buffer)));
}

void use_atomic_instructions(Function &function) {
  for_each(all_of_kind<AtomicCmpXchgInst>(function), replace_loop);
}

} // namespace davit::flang
