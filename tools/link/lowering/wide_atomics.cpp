// No device has atomic operations on more than 8 bytes, so they become calls of the runtime's,
// which take a lock. Clang makes such calls itself for any size but a power of two up to 16.
#include "tools/link/ir/calls.h"
#include "tools/link/ir/variables.h"
#include "tools/link/lowering/libraries.h"

#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

namespace davit {
namespace {

constexpr uint64_t kWidestAtomic = 8;

Type *type_accessed(Instruction &access) {
  return isa<LoadInst, StoreInst>(access) ? getLoadStoreType(&access)
                                          : access.getOperand(1)->getType();
}

void call_runtime_for(Instruction *access) {
  Type *type = type_accessed(*access);
  IRBuilder<> builder(access);
  Value *size = builder.getInt64(access->getDataLayout().getTypeAllocSize(type));
  Value *order = builder.getInt32(static_cast<uint32_t>(AtomicOrderingCABI::seq_cst));
  const auto copy_of = [&](Value *value) {
    Value *copy = add_variable(builder, type);
    builder.CreateStore(value, copy);
    return copy;
  };
  if (auto *load = dyn_cast<LoadInst>(access)) {
    Value *result = add_variable(builder, type);
    call_runtime(builder, "__atomic_load", {size, load->getPointerOperand(), result, order});
    replace(load, builder.CreateLoad(type, result));
  } else if (auto *store = dyn_cast<StoreInst>(access)) {
    call_runtime(builder, "__atomic_store",
                 {size, store->getPointerOperand(), copy_of(store->getValueOperand()), order});
    replace(store, nullptr);
  } else {
    auto *exchange = cast<AtomicCmpXchgInst>(access);
    Value *seen = copy_of(exchange->getCompareOperand());
    Value *changed = call_runtime(builder, "__atomic_compare_exchange",
                                  {size, exchange->getPointerOperand(), seen,
                                   copy_of(exchange->getNewValOperand()), order, order});
    Value *result = builder.CreateInsertValue(PoisonValue::get(exchange->getType()),
                                              builder.CreateLoad(type, seen), 0);
    replace(exchange, builder.CreateInsertValue(result, changed, 1));
  }
}

std::vector<Instruction *> wide_atomics(Module &module) {
  std::vector<Instruction *> found = all_of_kind(module);
  erase_if(found, [&](Instruction *access) {
    return !access->isAtomic() || isa<FenceInst>(access) ||
           module.getDataLayout().getTypeAllocSize(type_accessed(*access)) <= kWidestAtomic;
  });
  return found;
}

} // namespace

void update_by_exchange(AtomicRMWInst *update) {
  Type *type = update->getType();
  Value *address = update->getPointerOperand();
  BasicBlock *before = update->getParent();
  BasicBlock *attempt = before->splitBasicBlock(update, "atomicrmw.start");
  BasicBlock *after = attempt->splitBasicBlock(update, "atomicrmw.end");

  IRBuilder<> builder(before->getTerminator());
  Value *guess = builder.CreateAlignedLoad(type, address, update->getAlign());
  builder.SetInsertPoint(attempt->getTerminator());
  PHINode *expected = builder.CreatePHI(type, 2);
  Value *desired =
      buildAtomicRMWValue(update->getOperation(), builder, expected, update->getValOperand());
  Type *bits = builder.getIntNTy(type->getPrimitiveSizeInBits());
  Value *expected_bits = builder.CreateBitCast(expected, bits);
  Value *result = builder.CreateAtomicCmpXchg(
      address, expected_bits, builder.CreateBitCast(desired, bits), update->getAlign(),
      update->getOrdering(), AtomicCmpXchgInst::getStrongestFailureOrdering(update->getOrdering()),
      update->getSyncScopeID());
  Value *changed = builder.CreateExtractValue(result, 1);
  Value *seen = builder.CreateBitCast(builder.CreateExtractValue(result, 0), type);
  expected->addIncoming(guess, before);
  expected->addIncoming(seen, attempt);
  builder.CreateCondBr(changed, after, attempt);
  attempt->back().eraseFromParent();
  replace(update, seen);
}

void lower_wide_atomics(Module &module) {
  const std::vector<Instruction *> accesses = wide_atomics(module);
  if (accesses.empty())
    return;
  for (Instruction *access : accesses)
    if (auto *update = dyn_cast<AtomicRMWInst>(access))
      update_by_exchange(update);
  for_each(wide_atomics(module), call_runtime_for);
}

} // namespace davit
