#include "tools/link/ir/variables.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace davit {
namespace {

bool is_accessed_address(const Use &use) {
  const User *user = use.getUser();
  return isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(user) &&
         use.getOperandNo() == (isa<StoreInst>(user) ? 1 : 0);
}

/// Whether a few cheap instructions make `value` from what the entry block has.
bool is_cheap_to_recompute(const Value *value, unsigned depth = 3) {
  const auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getParent()->isEntryBlock())
    return true;
  const bool is_cheap = isa<CastInst, GetElementPtrInst, ICmpInst>(instruction) ||
                        (isa<BinaryOperator>(instruction) && !instruction->isIntDivRem() &&
                         instruction->getType()->isIntegerTy());
  return is_cheap && depth > 0 && all_of(instruction->operands(), [&](const Value *operand) {
           return is_cheap_to_recompute(operand, depth - 1);
         });
}

} // namespace

Value *add_variable(IRBuilder<> &builder, Type *type, Align alignment) {
  BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  IRBuilder<> at_entry(&entry, entry.begin());
  AllocaInst *variable = at_entry.CreateAlloca(type, entry.getDataLayout().getAllocaAddrSpace());
  variable->setAlignment(std::max(alignment, variable->getAlign()));
  return at_entry.CreateAddrSpaceCast(variable, builder.getPtrTy());
}

Value *add_variable(IRBuilder<> &builder, uint64_t bytes, Align alignment) {
  return add_variable(builder, ArrayType::get(builder.getInt8Ty(), bytes), alignment);
}

GlobalVariable *add_group_variable(Module &module, uint64_t bytes, Align alignment) {
  Type *type = ArrayType::get(Type::getInt8Ty(module.getContext()), std::max<uint64_t>(bytes, 1));
  auto *variable =
      new GlobalVariable(module, type, false, GlobalValue::InternalLinkage, PoisonValue::get(type),
                         "davit_team", nullptr, GlobalValue::NotThreadLocal, kGroupSpace);
  variable->setAlignment(alignment);
  return variable;
}

std::vector<AllocaInst *> fixed_variables(Function &function) {
  std::vector<AllocaInst *> variables = all_of_kind<AllocaInst>(function);
  erase_if(variables, [](AllocaInst *variable) { return !variable->isStaticAlloca(); });
  return variables;
}

uint64_t size_of(const AllocaInst &variable) {
  return variable.getAllocationSize(variable.getDataLayout()).value_or(TypeSize::getZero());
}

Value *compute_size(IRBuilder<> &builder, AllocaInst &variable) {
  const uint64_t element = variable.getDataLayout().getTypeAllocSize(variable.getAllocatedType());
  return builder.CreateMul(builder.CreateZExtOrTrunc(variable.getArraySize(), builder.getInt64Ty()),
                           builder.getInt64(element));
}

void relocate(Instruction *old, Value *flat) {
  Type *flat_type = flat->getType();
  while (!old->use_empty()) {
    auto *user = cast<Instruction>(old->use_begin()->getUser());
    IRBuilder<> builder(user);
    if (user->isLifetimeStartOrEnd()) {
      user->eraseFromParent();
    } else if (old->getType() == flat_type) {
      user->replaceUsesOfWith(old, flat);
    } else if (Use &use = *old->use_begin(); is_accessed_address(use)) {
      use = flat;
    } else if (isa<AddrSpaceCastInst>(user)) {
      replace(user, builder.CreateAddrSpaceCast(flat, user->getType()));
    } else if (auto *transfer = dyn_cast<MemIntrinsic>(user)) {
      transfer->replaceUsesOfWith(old, flat);
      SmallVector<Type *> types{transfer->getRawDest()->getType(),
                                transfer->getLength()->getType()};
      if (isa<MemTransferInst>(transfer))
        types.insert(types.begin() + 1, transfer->getArgOperand(1)->getType());
      transfer->setCalledFunction(
          Intrinsic::getOrInsertDeclaration(user->getModule(), transfer->getIntrinsicID(), types));
    } else if (isa<CallInst, StoreInst>(user)) {
      // Only a debugger or the assembler looks at a stack address that is left in such a place.
      use = builder.CreateAddrSpaceCast(flat, old->getType());
    } else {
      // It derives another stack address, or compares two: do the same with flat ones.
      Instruction *copy = builder.Insert(user->clone());
      for (Use &operand : copy->operands()) {
        if (auto *phi = dyn_cast<PHINode>(copy))
          builder.SetInsertPoint(phi->getIncomingBlock(operand)->getTerminator());
        else
          builder.SetInsertPoint(copy);
        if (operand->getType() == old->getType())
          operand = operand == old ? flat : builder.CreateAddrSpaceCast(operand, flat_type);
      }
      if (user->getType() != old->getType()) {
        replace(user, copy);
        continue;
      }
      copy->mutateType(flat_type);
      user->dropAllReferences();
      relocate(user, copy);
    }
  }
  old->eraseFromParent();
}

uint64_t BlockLayout::padding_for(Align alignment) const {
  return alignment > alignment_ ? alignment.value() - alignment_.value() : 0;
}

Value *BlockLayout::address_at(IRBuilder<> &builder, Value *base, uint64_t offset,
                               Align alignment) const {
  Value *address = builder.CreatePtrAdd(base, builder.getInt64(offset));
  if (alignment <= alignment_)
    return address;
  Value *negated = builder.CreateNeg(builder.CreatePtrToInt(address, builder.getInt64Ty()));
  return builder.CreatePtrAdd(address, builder.CreateAnd(negated, alignment.value() - 1));
}

Value *BlockLayout::append(IRBuilder<> &builder, Value *block, uint64_t bytes, Align alignment) {
  const uint64_t offset = alignTo(used_, std::min(alignment, alignment_));
  used_ = offset + std::max<uint64_t>(bytes, 1) + padding_for(alignment);
  return address_at(builder, block, offset, alignment);
}

Value *BlockLayout::prepend(IRBuilder<> &builder, Value *block_end, uint64_t bytes,
                            Align alignment) {
  used_ = alignTo(used_ + std::max<uint64_t>(bytes, 1) + padding_for(alignment),
                  std::min(alignment, alignment_));
  return address_at(builder, block_end, -used_, alignment);
}

void demote_registers(Function &function) {
  for (LifetimeIntrinsic *marker : all_of_kind<LifetimeIntrinsic>(function))
    marker->eraseFromParent();
  // A variable would hold its register through the whole function.
  for (Instruction *value : all_of_kind(function))
    if (is_cheap_to_recompute(value))
      for (Use &use : make_early_inc_range(value->uses()))
        if (auto *user = cast<Instruction>(use.getUser());
            user->getParent() != value->getParent() && !isa<PHINode>(user)) {
          IRBuilder<> builder(user);
          if (Value *copy =
                  recompute(builder, value, [](Instruction &) { return true; }, &function.front()))
            use = copy;
        }
  for (Instruction *value : all_of_kind(function))
    if (!isa<AllocaInst>(value) && any_of(value->users(), [&](const User *user) {
          return cast<Instruction>(user)->getParent() != value->getParent() || isa<PHINode>(user);
        }))
      DemoteRegToStack(*value);
  for (PHINode *phi : all_of_kind<PHINode>(function))
    DemotePHIToStack(phi);
}

} // namespace davit
