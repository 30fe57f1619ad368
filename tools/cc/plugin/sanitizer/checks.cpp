#include "tools/cc/plugin/sanitizer/checks.h"

#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Passes/PassBuilder.h>

using namespace llvm;

namespace davit::cc {
namespace {

/// A function that was compiled with the option has a symbol with this suffix beside it.
constexpr StringRef kCheckedSuffix = ".offload_checked";

bool wants_checks(const Module &module) {
  return module.getModuleFlag(sanitizer::kModuleFlag) && !module.getTargetTriple().isGPU() &&
         !module.getModuleFlag("davit-has-checks");
}

/// The checks come early, while each access is still as it was written. But they would keep small
/// objects in memory, so those are taken apart first.
struct AddChecks : PassInfoMixin<AddChecks> {
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    if (!wants_checks(module))
      return PreservedAnalyses::all();
    for_each(module, sanitizer::prepare_for_checks);
    first.run(module, analyses);
    is_for_host_device(module) ? check_host_device_code(module) : check_host_code(module);
    module.addModuleFlag(Module::Max, "davit-has-checks", 1);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; } // NOLINT(readability-identifier-naming)

  ModulePassManager first;
};

} // namespace

void ask_for_checks(Module &module) {
  module.setModuleFlag(Module::Max, sanitizer::kModuleFlag, 1U);
  describe_captures(module);
}

void add_sanitizer(PassBuilder &builder) {
  builder.registerPipelineStartEPCallback([&builder](ModulePassManager &passes,
                                                     OptimizationLevel level) {
    AddChecks checks;
    if (level != OptimizationLevel::O0)
      cantFail(builder.parsePassPipeline(
          checks.first, "function(sroa<preserve-cfg>),cgscc(inline,function(sroa<preserve-cfg>))"));
    passes.addPass(std::move(checks));
  });
}

std::vector<sanitizer::MemoryAccess> accesses_to_check(Function &function) {
  DenseMap<const Value *, bool> is_private;
  std::vector<sanitizer::MemoryAccess> accesses;
  for (Instruction &instruction : instructions(function))
    for (const sanitizer::MemoryAccess &access : sanitizer::accesses_of(instruction)) {
      const Value *base = sanitizer::base_of(access.pointer);
      const auto [known, is_new] = is_private.try_emplace(base);
      const auto *variable = dyn_cast<GlobalVariable>(base);
      if (is_new)
        known->second =
            variable ? variable->isConstant()
                     : isa<AllocaInst>(base) && !PointerMayBeCaptured(base, /*ReturnCaptures=*/true,
                                                                      /*MaxUsesToExplore=*/1000);
      if (!known->second && access.pointer->getType()->getPointerAddressSpace() == 0)
        accesses.push_back(access);
    }
  return accesses;
}

std::vector<CallBase *> direct_calls_in(Function &function) {
  std::vector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction);
        call && call->getCalledFunction() && !isa<IntrinsicInst>(call))
      calls.push_back(call);
  return calls;
}

CallInst *call_hook(IRBuilder<> &builder, const Twine &name, ArrayRef<Value *> arguments,
                    Type *result) {
  SmallVector<Type *> types;
  for (const Value *argument : arguments)
    types.push_back(argument->getType());
  CallInst *call = builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          name.str(), FunctionType::get(result ? result : builder.getVoidTy(), types, false)),
      arguments);
  call->setDoesNotThrow();
  return call;
}

void call_hook_after(CallBase &call, const Twine &name, ArrayRef<Value *> arguments) {
  if (call.isMustTailCall())
    return;
  auto *invoke = dyn_cast<InvokeInst>(&call);
  if (invoke && !invoke->getNormalDest()->getSinglePredecessor())
    SplitEdge(invoke->getParent(), invoke->getNormalDest());
  IRBuilder<> builder(invoke ? &*invoke->getNormalDest()->getFirstInsertionPt()
                             : call.getNextNode());
  call_hook(builder, name, arguments);
}

void enter_if(IRBuilder<> &builder, Value *condition) {
  const DebugLoc place = builder.getCurrentDebugLocation();
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(condition, builder.GetInsertPoint(), false,
                                MDBuilder(builder.getContext()).createUnlikelyBranchWeights()));
  builder.SetCurrentDebugLocation(place);
}

void mark_as_checked(Function &function) {
  if (!function.hasExternalLinkage() ||
      none_of(function.args(), [](Argument &value) { return value.getType()->isPointerTy(); }))
    return;
  Constant *zero = ConstantInt::get(Type::getInt8Ty(function.getContext()), 0);
  (new GlobalVariable(*function.getParent(), zero->getType(), true, GlobalValue::WeakAnyLinkage,
                      zero, function.getName() + kCheckedSuffix))
      ->setVisibility(function.getVisibility());
}

Value *is_unchecked(IRBuilder<> &builder, StringRef function) {
  auto *mark = cast<GlobalVariable>(builder.GetInsertBlock()->getModule()->getOrInsertGlobal(
      (function + kCheckedSuffix).str(), builder.getInt8Ty()));
  if (mark->isDeclaration())
    mark->setLinkage(GlobalValue::ExternalWeakLinkage);
  return builder.CreateIsNull(mark);
}

} // namespace davit::cc
