// What a kernel needs of a SPIR-V device, and what it can make use of if it is there.
#include "tools/link/ir/calls.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/targets/spirv/legalise.h"

using namespace llvm;

namespace davit {
namespace {

/// Of an atomic addition that stays one.
constexpr StringRef kNative = "davit.native";

uint32_t real_addition_in(const Instruction &instruction) {
  const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  if (!update || (update->getOperation() != AtomicRMWInst::FAdd &&
                  update->getOperation() != AtomicRMWInst::FSub))
    return 0;
  return update->getType()->isFloatTy()    ? DAVIT_DEVICE_FP32_ATOMIC_ADD
         : update->getType()->isDoubleTy() ? DAVIT_DEVICE_FP64_ATOMIC_ADD
                                           : 0;
}

bool calls(const Instruction &instruction, StringRef builtin) {
  const Function *callee = callee_of(&instruction);
  return callee && callee->isDeclaration() && callee->getName().contains(builtin);
}

bool uses_sub_group(const Instruction &instruction) {
  return calls(instruction, "__spirv_GroupNonUniform") || calls(instruction, "sub_group");
}

/// Unless the program asks for warps, the runtime uses them only after its question. But a state
/// machine can resume in that branch, so no pass could tell that it is dead.
void drop_guarded_sub_group_calls(Function &function) {
  if (calls_in(function, kHasSubGroups).empty() || !calls_in(function, kAsksForWarps).empty())
    return;
  for (CallInst *call : all_of_kind<CallInst>(function))
    if (uses_sub_group(*call) && callee_name(call) != kHasSubGroups && call->hasMetadata(kNoPoll))
      replace(call, ConstantInt::get(call->getType(), 1));
}

bool orders_memory(const Instruction &instruction) {
  AtomicOrdering ordering = AtomicOrdering::NotAtomic;
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    ordering = load->getOrdering();
  else if (const auto *store = dyn_cast<StoreInst>(&instruction))
    ordering = store->getOrdering();
  else if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    ordering = update->getOrdering();
  else if (const auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    ordering = exchange->getMergedOrdering();
  return isStrongerThanMonotonic(ordering) || isa<FenceInst>(instruction) ||
         calls(instruction, "__spirv_MemoryBarrier");
}

bool is_generic_pointer(Type *type) {
  return type->isPointerTy() && type->getPointerAddressSpace() == kGenericSpace;
}

} // namespace

uint32_t spirv_needs(Function &function) {
  uint32_t needs = 0;
  for (const Instruction &instruction : instructions(function)) {
    if (instruction.isAtomic() &&
        involves(instruction, [](Type *type) { return type->isIntegerTy(64); }))
      needs |= DAVIT_DEVICE_INT64_ATOMICS;
    if (involves(instruction, [](Type *type) { return type->getScalarType()->isDoubleTy(); }))
      needs |= DAVIT_DEVICE_FP64;
    if (involves(instruction, is_generic_pointer))
      needs |= DAVIT_DEVICE_NO_GENERIC_POINTERS;
    if (orders_memory(instruction))
      needs |= DAVIT_DEVICE_NO_FENCES;
    if (uses_sub_group(instruction))
      needs |= DAVIT_DEVICE_SUB_GROUPS;
    if (calls(instruction, kReadClock))
      needs |= DAVIT_DEVICE_CLOCK;
  }
  return needs;
}

uint32_t spirv_gains(Function &function) {
  uint32_t gains = has_conditional_barriers(function) ? DAVIT_DEVICE_ANY_BARRIERS : 0;
  for (const Instruction &instruction : instructions(function)) {
    gains |= real_addition_in(instruction);
    if (callee_name(&instruction) == kHasSubGroups)
      gains |= DAVIT_DEVICE_SUB_GROUPS;
    // Programs that exchange values between lanes are written for warps of 32.
    if (calls(instruction, kAsksForWarps))
      gains |= DAVIT_DEVICE_SUB_GROUPS_OF_32;
  }
  return gains;
}

bool is_native_addition(const AtomicRMWInst &update) { return update.getMetadata(kNative); }

void use_spirv_features(Module &module, const Target &target, uint32_t features) {
  LLVMContext &context = module.getContext();
  const bool has_question = !calls_to(module, kHasSubGroups).empty();
  if (!(features & DAVIT_DEVICE_SUB_GROUPS))
    for_each(module, drop_guarded_sub_group_calls);
  answer(module, kHasSubGroups, [&](Function *) { return features & DAVIT_DEVICE_SUB_GROUPS; });
  for (CallInst *call : calls_to(module, kAsksForWarps))
    call->eraseFromParent();
  if (has_question)
    run_passes(module, target, "function(sccp,simplifycfg,sroa,adce,simplifycfg),globaldce");
  for (AtomicRMWInst *update : all_of_kind<AtomicRMWInst>(module))
    if (real_addition_in(*update) & features) {
      if (update->getOperation() == AtomicRMWInst::FSub)
        update->setOperand(1, IRBuilder<>(update).CreateFNeg(update->getValOperand()));
      update->setOperation(AtomicRMWInst::FAdd);
      update->setMetadata(kNative, MDNode::get(context, {}));
    }
  if (features & DAVIT_DEVICE_SUB_GROUPS_OF_32)
    for (Function *function : defined_functions(module))
      function->addFnAttr(kSubGroupsOf32);
  if (!(features & DAVIT_DEVICE_ANY_BARRIERS))
    merge_conditional_barriers(module);
  if (Function *barrier = module.getFunction(kBarrier))
    set_inlined(*barrier, true);
  run_passes(module, target,
             "always-inline,function(sroa<preserve-cfg>,instcombine<no-verify-fixpoint>,early-cse,"
             "simplifycfg),globaldce");
}

} // namespace davit
