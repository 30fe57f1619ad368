// Pointers, address spaces and atomic operations, as SPIR-V wants them.
#include "tools/link/ir.h"
#include "tools/link/pipeline.h"
#include "tools/link/spirv/legalise.h"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

namespace davit {
namespace {

// The back end's numbers for the storage classes Function, UniformConstant and Generic.
constexpr unsigned kPrivateSpace = 0;
constexpr unsigned kConstantSpace = 2;
constexpr unsigned kGenericSpace = 4;

/// The back end must spell out a variable's type, which may hold anything. Words do as well.
Type *words_for(uint64_t bytes, Align alignment, LLVMContext &context) {
  const uint64_t word = std::min<uint64_t>(alignment.value(), 8);
  return ArrayType::get(IntegerType::get(context, 8 * word),
                        std::max<uint64_t>(divideCeil(bytes, word), 1));
}

/// Leaves the back end, which guesses what each pointer points to, as little as possible to guess.
void untype(Instruction *instruction) {
  IRBuilder<> builder(instruction);
  const DataLayout &layout = instruction->getDataLayout();
  const auto to_word = [&](unsigned operand) {
    instruction->setOperand(
        operand, builder.CreatePtrToInt(instruction->getOperand(operand), builder.getInt64Ty()));
  };
  if (auto *variable = dyn_cast<AllocaInst>(instruction)) {
    if (const std::optional<TypeSize> bytes = variable->getAllocationSize(layout)) {
      variable->setAllocatedType(words_for(*bytes, variable->getAlign(), builder.getContext()));
      variable->setOperand(0, builder.getInt32(1));
      variable->moveBefore(variable->getFunction()->front().begin());
    }
  } else if (auto *element = dyn_cast<GetElementPtrInst>(instruction)) {
    replace(element, builder.CreatePtrAdd(element->getPointerOperand(),
                                          emitGEPOffset(&builder, layout, element), "",
                                          element->getNoWrapFlags()));
  } else if (isa<LoadInst>(instruction) && instruction->getType()->isPointerTy()) {
    Instruction *word = builder.Insert(instruction->clone());
    word->mutateType(builder.getInt64Ty());
    replace(instruction, builder.CreateIntToPtr(word, instruction->getType()));
  } else if (isa<StoreInst, ICmpInst>(instruction) &&
             instruction->getOperand(0)->getType()->isPointerTy()) {
    to_word(0);
    if (isa<ICmpInst>(instruction))
      to_word(1);
  } else if (isa<PtrToAddrInst>(instruction)) {
    replace(instruction,
            builder.CreatePtrToInt(instruction->getOperand(0), instruction->getType()));
  }
}

Value *as_integer(IRBuilder<> &builder, Value *value) {
  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  return builder.CreateBitOrPointerCast(
      value, builder.getIntNTy(layout.getTypeSizeInBits(value->getType())));
}

const char *builtin_for(AtomicRMWInst::BinOp operation) {
  switch (operation) {
    // clang-format off
  case AtomicRMWInst::Xchg: return "Exchange";
  case AtomicRMWInst::Add:  return "IAdd";
  case AtomicRMWInst::Sub:  return "ISub";
  case AtomicRMWInst::And:  return "And";
  case AtomicRMWInst::Or:   return "Or";
  case AtomicRMWInst::Xor:  return "Xor";
  case AtomicRMWInst::Max:  return "SMax";
  case AtomicRMWInst::Min:  return "SMin";
  case AtomicRMWInst::UMax: return "UMax";
  case AtomicRMWInst::UMin: return "UMin";
  default:                  return nullptr;
    // clang-format on
  }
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
    replace(access_, is_whole_word() && builtin_for(operation)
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

Value *scope_of(IRBuilder<> &builder, const Instruction &access) {
  constexpr uint32_t kDevice = 1;
  constexpr uint32_t kWorkgroup = 2;
  const StringRef name =
      builder.getContext()
          .getSyncScopeName(getAtomicSyncScopeID(&access).value_or(SyncScope::System))
          .value_or("");
  return builder.getInt32(is_contained({"workgroup", "subgroup", "singlethread"}, name) ? kWorkgroup
                                                                                        : kDevice);
}

Value *semantics_of(IRBuilder<> &builder, AtomicOrdering ordering) {
  constexpr uint32_t kWorkgroupAndGlobalMemory = 0x300;
  // clang-format off
  switch (ordering) {
  case AtomicOrdering::Acquire:                return builder.getInt32(kWorkgroupAndGlobalMemory | 0x2);
  case AtomicOrdering::Release:                return builder.getInt32(kWorkgroupAndGlobalMemory | 0x4);
  case AtomicOrdering::AcquireRelease:         return builder.getInt32(kWorkgroupAndGlobalMemory | 0x8);
  case AtomicOrdering::SequentiallyConsistent: return builder.getInt32(kWorkgroupAndGlobalMemory | 0x10);
  default:                                     return builder.getInt32(0);
  }
  // clang-format on
}

/// The back end reads the type that a pointer points to from the function's mangled name.
Value *call_builtin(IRBuilder<> &builder, const Twine &operation, Type *result,
                    ArrayRef<Value *> arguments) {
  const auto types = map_to_vector(arguments, [](Value *value) { return value->getType(); });
  const auto letter = [](Type *type) { return type->isIntegerTy(64) ? "l" : "i"; };
  std::string name = ("__spirv_" + operation).str();
  name = "_Z" + std::to_string(name.size()) + name;
  for (Type *type : types)
    name += type->isPointerTy() ? "PU3AS" + std::to_string(type->getPointerAddressSpace()) +
                                      letter(result->isVoidTy() ? types.back() : result)
                                : letter(type);
  return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                name, FunctionType::get(result, types, false)),
                            arguments);
}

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

void call_atomic_builtin(Instruction *access) {
  IRBuilder<> builder(access);
  Value *scope = scope_of(builder, *access);
  const auto order = [&](AtomicOrdering ordering) { return semantics_of(builder, ordering); };
  Type *type = access->getType();
  if (auto *fence = dyn_cast<FenceInst>(access)) {
    call_builtin(builder, "MemoryBarrier", type, {scope, order(fence->getOrdering())});
    return replace(access, nullptr);
  }
  Value *pointer = access->getOperand(isa<StoreInst>(access) ? 1 : 0);
  if (pointer->getType()->getPointerAddressSpace() == kPrivateSpace)
    return make_plain(access);

  Value *result = nullptr;
  if (auto *load = dyn_cast<LoadInst>(access)) {
    result =
        call_builtin(builder, "AtomicLoad", type, {pointer, scope, order(load->getOrdering())});
  } else if (auto *store = dyn_cast<StoreInst>(access)) {
    call_builtin(builder, "AtomicStore", type,
                 {pointer, scope, order(store->getOrdering()), store->getValueOperand()});
  } else if (auto *update = dyn_cast<AtomicRMWInst>(access)) {
    result = call_builtin(builder, Twine("Atomic") + builtin_for(update->getOperation()), type,
                          {pointer, scope, order(update->getOrdering()), update->getValOperand()});
  } else {
    auto *exchange = cast<AtomicCmpXchgInst>(access);
    Value *expected = exchange->getCompareOperand();
    Value *old = call_builtin(builder, "AtomicCompareExchange", expected->getType(),
                              {pointer, scope, order(exchange->getSuccessOrdering()),
                               order(exchange->getFailureOrdering()), exchange->getNewValOperand(),
                               expected});
    result = builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(type), old, 0),
                                       builder.CreateICmpEQ(old, expected), 1);
  }
  replace(access, result);
}

} // namespace

void legalise_pointers(Module &module, const Target &target) {
  for (GlobalVariable &variable : module.globals()) {
    const Align alignment = module.getDataLayout().getPreferredAlign(&variable);
    variable.setAlignment(alignment);
    variable.replaceInitializer(
        UndefValue::get(words_for(module.getDataLayout().getTypeAllocSize(variable.getValueType()),
                                  alignment, module.getContext())));
  }
  for_each(all_of_kind(module), untype);
  expand_constant_expressions(module);
  change_address_space(module, kConstantSpace, kGlobalSpace);
  change_address_space(module, kFlatSpace, kGenericSpace);
  run_passes(module, target, "function(infer-address-spaces)");
}

void simplify_atomics(Function &function) {
  for (Instruction *access : all_of_kind(function)) {
    if (auto *load = dyn_cast<LoadInst>(access); load && load->isAtomic())
      AtomicAccess(load, load->getPointerOperand(), load->getType(), load->getOrdering()).load();
    else if (auto *store = dyn_cast<StoreInst>(access); store && store->isAtomic())
      AtomicAccess(store, store->getPointerOperand(), getLoadStoreType(store), store->getOrdering())
          .store(store->getValueOperand());
    else if (auto *update = dyn_cast<AtomicRMWInst>(access))
      AtomicAccess(update, update->getPointerOperand(), update->getType(), update->getOrdering())
          .update(update->getOperation(), update->getValOperand());
    else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(access))
      AtomicAccess(exchange, exchange->getPointerOperand(),
                   exchange->getCompareOperand()->getType(), exchange->getMergedOrdering())
          .compare_exchange(exchange->getCompareOperand(), exchange->getNewValOperand());
  }
}

void call_atomic_builtins(Function &function) {
  for (Instruction *access : all_of_kind(function))
    if (access->isAtomic())
      call_atomic_builtin(access);
  split_aggregates(function);
}

} // namespace davit
