// Pointers, address spaces and atomic operations, as SPIR-V wants them.
#include "tools/link/ir/optimise.h"
#include "tools/link/ir/rewrite.h"
#include "tools/link/targets/spirv/legalise.h"
#include "tools/link/targets/spirv/opcodes.h"
#include "tools/link/targets/spirv/pointer_spaces.h"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

namespace davit {
namespace {

/// Clang's number for OpenCL's constant memory.
constexpr unsigned kConstantSpace = 2;

void simplify_pointer_operation(Instruction *instruction) {
  IRBuilder<> builder(instruction);
  if (auto *element = dyn_cast<GetElementPtrInst>(instruction)) {
    Value *offset = emitGEPOffset(&builder, element->getDataLayout(), element);
    replace(element, builder.CreatePtrAdd(element->getPointerOperand(), offset, "",
                                          element->getNoWrapFlags()));
  } else if (isa<ICmpInst>(instruction) && instruction->getOperand(0)->getType()->isPointerTy()) {
    // SPIR-V 1.2 cannot compare pointers.
    for (Use &operand : instruction->operands())
      operand = builder.CreatePtrToInt(operand, builder.getInt64Ty());
  }
}

Value *as_integer(IRBuilder<> &builder, Value *value) {
  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  return builder.CreateBitOrPointerCast(
      value, builder.getIntNTy(layout.getTypeSizeInBits(value->getType())));
}

/// One atomic operation of any kind, on a value that may be only part of a word.
class AtomicAccess : IRBuilder<> {
public:
  AtomicAccess(Instruction *access, Value *pointer, Type *type, AtomicOrdering ordering)
      : IRBuilder<>(access), access_(access), pointer_(pointer), type_(type),
        bits_(getIntNTy(access->getDataLayout().getTypeSizeInBits(type))),
        word_(bits_->getBitWidth() < 32 ? getInt32Ty() : bits_), ordering_(ordering),
        scope_(getAtomicSyncScopeID(access).value_or(SyncScope::System)) {
    if (is_whole_word())
      return;
    Value *byte = CreateAnd(CreatePtrToInt(pointer, getInt64Ty()), 3);
    pointer_ = CreatePtrAdd(pointer, CreateNeg(byte));
    shift_ = CreateShl(CreateTrunc(byte, word_), 3);
  }

  void load() { replace(access_, value_in(load_word(ordering_))); }

  void store(Value *value) {
    if (is_whole_word())
      CreateStore(as_integer(*this, value), pointer_)->setAtomic(ordering_, scope_);
    else
      retry([&](Value *) { return value; });
    replace(access_, nullptr);
  }

  void update(AtomicRMWInst::BinOp operation, Value *value) {
    replace(access_, is_whole_word() && atomic_opcode(operation) != spv::OpNop
                         ? value_in(CreateAtomicRMW(operation, pointer_, as_integer(*this, value),
                                                    {}, ordering_, scope_))
                         : retry([&](Value *old) {
                             return buildAtomicRMWValue(operation, *this, old, value);
                           }));
  }

  void compare_exchange(Value *expected, Value *desired) {
    Value *old =
        is_whole_word()
            ? value_in(exchange_word(as_integer(*this, expected), as_integer(*this, desired)))
            : retry([&](Value *now) {
                return CreateSelect(CreateICmpEQ(now, expected), desired, now);
              });
    Value *result = CreateInsertValue(PoisonValue::get(access_->getType()), old, 0);
    replace(access_, CreateInsertValue(result, CreateICmpEQ(old, expected), 1));
  }

private:
  bool is_whole_word() const { return bits_ == word_; }

  Value *value_in(Value *word) {
    return CreateBitOrPointerCast(shift_ ? CreateTrunc(CreateLShr(word, shift_), bits_) : word,
                                  type_);
  }

  Value *load_word(AtomicOrdering ordering) {
    LoadInst *word = CreateLoad(word_, pointer_);
    word->setAtomic(ordering, scope_);
    return word;
  }

  Value *exchange_word(Value *expected, Value *desired) {
    const AtomicOrdering ordering =
        isStrongerThanUnordered(ordering_) ? ordering_ : AtomicOrdering::Monotonic;
    return CreateExtractValue(
        CreateAtomicCmpXchg(pointer_, expected, desired, {}, ordering,
                            AtomicCmpXchgInst::getStrongestFailureOrdering(ordering), scope_),
        0);
  }

  /// Replaces the value by `change` of it, however often others get in between. Gives the old one.
  Value *retry(function_ref<Value *(Value *)> change) {
    Value *first = load_word(AtomicOrdering::Monotonic);
    BasicBlock *before = access_->getParent();
    BasicBlock *after = before->splitBasicBlock(access_);
    BasicBlock *loop = BasicBlock::Create(getContext(), "", before->getParent(), after);
    before->getTerminator()->setSuccessor(0, loop);
    SetInsertPoint(loop);
    PHINode *expected = CreatePHI(word_, 2);
    Value *old = value_in(expected);
    Value *desired = as_integer(*this, change(old));
    if (shift_)
      desired = CreateXor(
          expected,
          CreateShl(CreateZExt(CreateXor(as_integer(*this, old), desired), word_), shift_));
    Value *found = exchange_word(expected, desired);
    CreateCondBr(CreateICmpEQ(found, expected), after, loop);
    expected->addIncoming(first, before);
    expected->addIncoming(found, loop);
    SetInsertPoint(access_);
    return old;
  }

  Instruction *access_;
  Value *pointer_;
  Type *type_;
  IntegerType *bits_;
  IntegerType *word_;
  AtomicOrdering ordering_;
  SyncScope::ID scope_;
  Value *shift_ = nullptr;
};

/// Nobody else can see a thread's own stack, and drivers have no atomic functions for it.
void make_plain(Instruction *access) {
  if (auto *load = dyn_cast<LoadInst>(access))
    load->setAtomic(AtomicOrdering::NotAtomic);
  else if (auto *store = dyn_cast<StoreInst>(access))
    store->setAtomic(AtomicOrdering::NotAtomic);
  else if (auto *update = dyn_cast<AtomicRMWInst>(access))
    lowerAtomicRMWInst(update);
  else
    lowerAtomicCmpXchgInst(cast<AtomicCmpXchgInst>(access));
}

/// Mesa takes an access to the stack or to group memory to be aligned, whatever it is told.
void split_if_unaligned(Instruction *access) {
  Type *type = getLoadStoreType(access);
  const Align alignment = getLoadStoreAlignment(access);
  const uint64_t bytes = access->getDataLayout().getTypeStoreSize(type);
  if (!is_contained({kPrivateSpace, kGroupSpace}, getLoadStoreAddressSpace(access)) ||
      type->isVectorTy() || alignment.value() >= bytes || !is_native_width(8 * bytes))
    return;
  IRBuilder<> builder(access);
  Type *piece = builder.getIntNTy(8 * alignment.value());
  auto *store = dyn_cast<StoreInst>(access);
  Value *whole =
      store ? as_integer(builder, store->getValueOperand()) : builder.getIntN(8 * bytes, 0);
  for (uint64_t at = 0; at < bytes; at += alignment.value()) {
    Value *address = builder.CreatePtrAdd(getLoadStorePointerOperand(access), builder.getInt64(at));
    if (store) {
      builder.CreateAlignedStore(builder.CreateTrunc(builder.CreateLShr(whole, 8 * at), piece),
                                 address, alignment, access->isVolatile());
      continue;
    }
    Value *part = builder.CreateAlignedLoad(piece, address, alignment, access->isVolatile());
    whole = builder.CreateOr(builder.CreateShl(builder.CreateZExt(part, whole->getType()), 8 * at),
                             whole);
  }
  replace(access, store ? nullptr : builder.CreateBitOrPointerCast(whole, type));
}

} // namespace

void split_unaligned_accesses(Function &function) {
  for (Instruction *access : all_of_kind(function))
    if (isa<LoadInst, StoreInst>(access) && !access->isAtomic())
      split_if_unaligned(access);
}

void legalise_pointers(Module &module, const Target &target) {
  for_each(all_of_kind(module), simplify_pointer_operation);
  expand_constant_expressions(module);
  change_address_space(module, kConstantSpace, kGlobalSpace);
  change_address_space(module, kFlatSpace, kGenericSpace);
  infer_spaces(module, target);
  if (!module.getModuleFlag(kKeepsGenericPointers))
    remove_generic_pointers(module, target);
  for (Instruction *access : all_of_kind(module))
    if (access->isAtomic() && !isa<FenceInst>(access) &&
        accessed_pointer(*access)->get()->getType()->getPointerAddressSpace() == kPrivateSpace)
      make_plain(access);
}

void simplify_atomics(Function &function) {
  for (Instruction *access : all_of_kind(function)) {
    if (auto *load = dyn_cast<LoadInst>(access); load && load->isAtomic())
      AtomicAccess(load, load->getPointerOperand(), load->getType(), load->getOrdering()).load();
    else if (auto *store = dyn_cast<StoreInst>(access); store && store->isAtomic())
      AtomicAccess(store, store->getPointerOperand(), getLoadStoreType(store), store->getOrdering())
          .store(store->getValueOperand());
    else if (auto *update = dyn_cast<AtomicRMWInst>(access); update && !is_native_addition(*update))
      AtomicAccess(update, update->getPointerOperand(), update->getType(), update->getOrdering())
          .update(update->getOperation(), update->getValOperand());
    else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(access))
      AtomicAccess(exchange, exchange->getPointerOperand(),
                   exchange->getCompareOperand()->getType(), exchange->getMergedOrdering())
          .compare_exchange(exchange->getCompareOperand(), exchange->getNewValOperand());
  }
}

} // namespace davit
