// Gives values of the real types that a device lacks an integer type of the same layout, once only
// calls compute with them:
//
//   %y = call bfloat @f(x86_fp80 %x)    =>    %y = call i16 @f(<2 x i64> %x)
#include "tools/link/lowering/soft_types.h"

#include <llvm/IR/AttributeMask.h>

using namespace llvm;

namespace davit {

bool SoftTypes::is_soft(Type *type) const {
  type = type->getScalarType();
  return type->isFloatingPointTy() &&
         (type->getPrimitiveSizeInBits() > 64 || (lacks_narrow_ && type->is16bitFPTy()));
}

Type *SoftTypes::stored_as(Type *type) {
  LLVMContext &context = type->getContext();
  if (type->getNumContainedTypes() == 0)
    return !is_soft(type)        ? type
           : type->is16bitFPTy() ? static_cast<Type *>(Type::getInt16Ty(context))
                                 : FixedVectorType::get(Type::getInt64Ty(context), 2);
  if (Type *known = known_.lookup(type))
    return known;
  const auto parts = map_to_vector(type->subtypes(), [&](Type *part) { return stored_as(part); });
  Type *result = nullptr;
  if (equal(parts, type->subtypes()))
    result = type;
  else if (auto *record = dyn_cast<StructType>(type))
    result = StructType::get(context, parts, record->isPacked());
  else if (auto *function = dyn_cast<FunctionType>(type))
    result = FunctionType::get(parts[0], ArrayRef(parts).drop_front(), function->isVarArg());
  else if (type->isArrayTy())
    result = ArrayType::get(parts[0], type->getArrayNumElements());
  else
    result = VectorType::get(parts[0], cast<VectorType>(type));
  return known_[type] = result;
}

Constant *SoftTypes::stored_as(Constant *value) {
  Type *type = stored_as(value->getType());
  if (type == value->getType())
    return value;
  if (isa<UndefValue>(value) || value->isNullValue())
    return Constant::getNullValue(type);
  if (value->getType()->isFloatingPointTy()) {
    const APInt bits = cast<ConstantFP>(value)->getValueAPF().bitcastToAPInt();
    return type->isIntegerTy()
               ? ConstantInt::get(type, bits)
               : ConstantDataVector::get(type->getContext(), ArrayRef(bits.getRawData(), 2));
  }
  SmallVector<Constant *> parts;
  while (Constant *part = value->getAggregateElement(parts.size()))
    parts.push_back(stored_as(part));
  if (auto *record = dyn_cast<StructType>(type))
    return ConstantStruct::get(record, parts);
  return type->isArrayTy() ? ConstantArray::get(cast<ArrayType>(type), parts)
                           : ConstantVector::get(parts);
}

namespace {

template <class Holder> void drop_unfit_attributes(Holder &holder) {
  AttributeMask of_reals;
  of_reals.addAttribute(Attribute::NoFPClass);
  holder.removeRetAttrs(of_reals);
  for (unsigned i = 0; i < holder.arg_size(); ++i)
    holder.removeParamAttrs(i, of_reals);
}

/// A long double has 80 bits, and what stores it has 128.
void resize(BitCastInst *cast) {
  IRBuilder<> builder(cast);
  const auto bits = [&](Type *type) { return builder.getIntNTy(type->getPrimitiveSizeInBits()); };
  Value *value = builder.CreateBitCast(cast->getOperand(0), bits(cast->getSrcTy()));
  replace(cast, builder.CreateBitCast(builder.CreateZExtOrTrunc(value, bits(cast->getDestTy())),
                                      cast->getDestTy()));
}

/// The optimiser may have taken away the padding after a long double's ten bytes.
void access_as_bits(Instruction *access) {
  IRBuilder<> builder(access);
  Type *bits = builder.getIntNTy(getLoadStoreType(access)->getPrimitiveSizeInBits());
  if (auto *store = dyn_cast<StoreInst>(access)) {
    store->setOperand(0, builder.CreateBitCast(store->getValueOperand(), bits));
    return;
  }
  Instruction *load = builder.Insert(access->clone());
  load->mutateType(bits);
  replace(access, builder.CreateBitCast(load, access->getType()));
}

} // namespace

void SoftTypes::replace_in(Module &module) {
  for (Instruction *access : all_of_kind(module))
    if (isa<LoadInst, StoreInst>(access) && getLoadStoreType(access)->isX86_FP80Ty())
      access_as_bits(access);
  for (GlobalVariable &variable : module.globals())
    if (variable.hasInitializer())
      variable.replaceInitializer(stored_as(variable.getInitializer()));

  for (Function &old : make_early_inc_range(module)) {
    auto *type = cast<FunctionType>(stored_as(old.getFunctionType()));
    if (type == old.getFunctionType())
      continue;
    if (!old.isDeclaration() || !old.use_empty()) {
      Function *function = move_body(old, type);
      drop_unfit_attributes(*function);
      for (auto [before, after] : zip(old.args(), function->args())) {
        before.mutateType(after.getType());
        before.replaceAllUsesWith(&after);
      }
      old.replaceAllUsesWith(function);
    }
    old.eraseFromParent();
  }

  for (Instruction *instruction : all_of_kind(module)) {
    for (Use &operand : instruction->operands())
      if (auto *constant = dyn_cast<Constant>(operand))
        operand = stored_as(constant);
    if (auto *variable = dyn_cast<AllocaInst>(instruction))
      variable->setAllocatedType(stored_as(variable->getAllocatedType()));
    if (auto *call = dyn_cast<CallInst>(instruction); call && holds_soft(call->getFunctionType())) {
      call->mutateFunctionType(cast<FunctionType>(stored_as(call->getFunctionType())));
      drop_unfit_attributes(*call);
    }
    instruction->mutateType(stored_as(instruction->getType()));
  }
  for (BitCastInst *cast : all_of_kind<BitCastInst>(module))
    if (cast->getSrcTy()->getPrimitiveSizeInBits() != cast->getDestTy()->getPrimitiveSizeInBits())
      resize(cast);
}

} // namespace davit
