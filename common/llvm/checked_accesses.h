// What -fsanitize=offload checks, for the Clang plugin and davit-link alike.
#pragma once

#include "common/abi/sanitizer_abi.h"
#include "common/llvm/conditions.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace davit::sanitizer {

/// The flag of a module that was compiled with the option.
inline constexpr llvm::StringRef kModuleFlag = "davit-sanitize-offload";

/// An attribute of a region's parameter: the name of the variable that it shares.
inline constexpr llvm::StringRef kSharedVariable = "davit-shared-variable";

struct MemoryAccess {
  llvm::Instruction *instruction;
  llvm::Value *pointer;
  llvm::Value *bytes;
  uint32_t bits;
};

/// Clang moves a whole struct, or the neighbours of a bit-field, whether or not they have values.
inline bool may_move_padding(const llvm::Instruction &instruction) {
  using namespace llvm;
  if (!isa<LoadInst>(instruction))
    return isa<MemTransferInst>(instruction);
  const Value *value = &instruction;
  while (value->hasOneUse() && is_contained({Instruction::And, Instruction::Or},
                                            cast<Instruction>(*value->user_begin())->getOpcode()))
    value = *value->user_begin();
  return instruction.getType()->isAggregateType() ||
         (value != &instruction && cast<Instruction>(value)->getOpcode() == Instruction::Or &&
          cast<Instruction>(*instruction.user_begin())->getOpcode() == Instruction::And &&
          value->hasOneUse() && isa<StoreInst>(*value->user_begin()));
}

/// Marks those as implicit code, which the pieces that the optimiser makes of them inherit. Also
/// keeps the optimiser from loading what the program does not.
inline void prepare_for_checks(llvm::Function &function) {
  using namespace llvm;
  for (Argument &parameter : function.args())
    parameter.removeAttr(Attribute::Dereferenceable);
  for (Instruction &instruction : instructions(function))
    if (const DILocation *at = instruction.getDebugLoc(); at && may_move_padding(instruction))
      instruction.setDebugLoc(DILocation::get(at->getContext(), at->getLine(), at->getColumn(),
                                              at->getScope(), at->getInlinedAt(), true));
}

/// Whether nothing is decided or computed from the value.
inline bool is_only_moved(const llvm::Value *value, unsigned depth = 8) {
  using namespace llvm;
  return depth > 0 && all_of(value->uses(), [&](const Use &use) {
           const auto *user = cast<Instruction>(use.getUser());
           if (isa<StoreInst>(user))
             return use.getOperandNo() == 0;
           return (user->isBitwiseLogicOp() || user->isShift() ||
                   isa<TruncInst, ZExtInst, BitCastInst, InsertValueInst, ExtractValueInst,
                       PHINode>(user)) &&
                  is_only_moved(user, depth - 1);
         });
}

/// The optimiser may have put the value in the place of a later load. An index does not count.
inline bool is_value_used(const llvm::StoreInst &store) {
  using namespace llvm;
  const auto is_address = [](const User *user) { return isa<GetElementPtrInst>(user); };
  const auto *value = dyn_cast<Instruction>(store.getValueOperand());
  return value && !value->hasOneUse() && none_of(value->users(), [&](const User *user) {
           return is_address(user) || (isa<CastInst>(user) && any_of(user->users(), is_address));
         });
}

inline llvm::SmallVector<MemoryAccess, 2> accesses_of(llvm::Instruction &instruction) {
  using namespace llvm;
  if (instruction.hasMetadata(LLVMContext::MD_nosanitize))
    return {};
  const auto of_type = [&](Value *pointer, Type *type, uint32_t bits) {
    const uint64_t bytes = instruction.getDataLayout().getTypeStoreSize(type);
    return SmallVector<MemoryAccess, 2>{
        {&instruction, pointer, ConstantInt::get(Type::getInt64Ty(type->getContext()), bytes),
         bits}};
  };
  const uint32_t ordered = instruction.isAtomic() || instruction.isVolatile() ? kCannotRace : 0;
  if (auto *load = dyn_cast<LoadInst>(&instruction)) {
    const bool copies =
        load->getDebugLoc() && load->getDebugLoc().isImplicitCode() && is_only_moved(load);
    return of_type(load->getPointerOperand(), load->getType(),
                   kReads | ordered | (copies ? kOnlyCopies | kCannotRace : 0));
  }
  if (auto *store = dyn_cast<StoreInst>(&instruction))
    return of_type(store->getPointerOperand(), store->getValueOperand()->getType(),
                   kWrites | ordered | (is_value_used(*store) ? kValueIsUsed : 0) |
                       (isa<Constant>(store->getValueOperand()) ? kStoresConstant : 0));
  if (auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return of_type(update->getPointerOperand(), update->getType(),
                   kWrites | kAtomic |
                       (update->getOperation() == AtomicRMWInst::Xchg ? 0 : kReads));
  if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return of_type(exchange->getPointerOperand(), exchange->getCompareOperand()->getType(),
                   kReads | kWrites | kAtomic);
  if (auto *fill = dyn_cast<MemSetInst>(&instruction))
    return {{fill, fill->getRawDest(), fill->getLength(), kWrites | kStoresConstant}};
  if (auto *copy = dyn_cast<MemTransferInst>(&instruction))
    return {{copy, copy->getRawSource(), copy->getLength(), kReads},
            {copy, copy->getRawDest(), copy->getLength(), kWrites}};
  return {};
}

/// Whether the thread may learn by this that another has finished something.
inline bool may_synchronise(const llvm::Instruction &instruction) {
  return llvm::isa<llvm::FenceInst>(instruction) ||
         ((instruction.isAtomic() || instruction.isVolatile()) && !instruction.use_empty());
}

inline llvm::Value *base_of(llvm::Value *pointer) {
  llvm::SmallVector<const llvm::Value *> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  // Through a loop's phi, only an argument or a variable is sure to be there before the access.
  if (objects.size() == 1 &&
      llvm::isa<llvm::Argument, llvm::GlobalValue, llvm::AllocaInst>(objects[0]))
    return const_cast<llvm::Value *>(objects[0]);
  return llvm::getUnderlyingObject(pointer, /*MaxLookup=*/0);
}

/// "file:line" of the innermost frame that is the user's own; empty if there is none.
inline std::string site_of(const llvm::Instruction &instruction) {
  const llvm::DILocation *at = instruction.getDebugLoc();
  while (at && at->getInlinedAt() &&
         (at->getFilename().contains("/include/c++/") ||
          at->getFilename().starts_with("/usr/include/")))
    at = at->getInlinedAt();
  if (!at || at->getLine() == 0)
    return {};
  const std::string site = (at->getFilename() + ":" + llvm::Twine(at->getLine())).str();
  return llvm::StringRef(site).take_back(Finding::kSiteBytes - 1).str();
}

/// Null unless `address` is that of a local variable with a single store.
inline const llvm::Value *only_value_stored_at(const llvm::Value *address) {
  using namespace llvm;
  if (!address || !isa<AllocaInst>(address->stripPointerCasts()))
    return nullptr;
  const auto users = address->users();
  return count_if(users, IsaPred<StoreInst>) == 1
             ? find_if(users, IsaPred<StoreInst>)->getOperand(0)
             : nullptr;
}

/// The name of the variable that a load or store is of, if its region shares that; or empty.
inline llvm::StringRef shared_variable_of(const llvm::Instruction &access) {
  using namespace llvm;
  const Value *pointer = getLoadStorePointerOperand(&access);
  if (!pointer)
    return {};
  const Value *base = getUnderlyingObject(pointer, /*MaxLookup=*/0);
  // Unoptimised code keeps each parameter in a variable, and with -g in a second.
  for (int step = 0; step < 2; ++step)
    if (const Value *stored = only_value_stored_at(getLoadStorePointerOperand(base)))
      base = getUnderlyingObject(stored, /*MaxLookup=*/0);
  const auto *capture = dyn_cast<Argument>(base);
  return capture ? capture->getParent()
                       ->getAttributes()
                       .getParamAttr(capture->getArgNo(), kSharedVariable)
                       .getValueAsString()
                 : "";
}

/// A site's text as device code has it.
inline std::string device_site_text(const llvm::Instruction &instruction,
                                    llvm::StringRef variable) {
  std::string text = site_of(instruction);
  if (!text.empty() && !variable.empty() && text.size() + 1 + variable.size() < Finding::kSiteBytes)
    (text += kBeforeVariable) += variable;
  return text;
}

inline llvm::Constant *device_site(llvm::Module &module, std::string text, unsigned address_space) {
  using namespace llvm;
  text.resize(alignTo(text.size() + 1, sizeof(uint32_t)));
  Constant *bytes = ConstantDataArray::getString(module.getContext(), text, /*AddNull=*/false);
  auto *variable =
      new GlobalVariable(module, bytes->getType(), true, GlobalValue::PrivateLinkage, bytes,
                         "davit_site", nullptr, GlobalValue::NotThreadLocal, address_space);
  variable->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  variable->setAlignment(Align(sizeof(uint32_t)));
  return variable;
}

/// Makes the access only if it is allowed. It otherwise reads zero.
inline void access_only_if(llvm::Value *is_allowed, llvm::Instruction *access) {
  using namespace llvm;
  // A loop around a compare-and-exchange ends only if that seems to have worked.
  Constant *otherwise = nullptr;
  if (auto *type = dyn_cast<StructType>(access->getType()); type && isa<AtomicCmpXchgInst>(access))
    otherwise = ConstantStruct::get(type, {Constant::getNullValue(type->getElementType(0)),
                                           ConstantInt::getTrue(type->getContext())});
  run_only_if(is_allowed, access, otherwise);
}

} // namespace davit::sanitizer
