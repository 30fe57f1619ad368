// Takes back the promise that a loop's accesses are independent, if it writes private memory.
//
// Clang makes that promise for `simd`, `order(concurrent)` and nonmonotonic schedules. But it has
// one copy of each private variable, reduction item and local for all the lanes. That does no harm
// once the variable is in registers, so this runs just before the vectoriser, on those that are
// not.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

using namespace llvm;

namespace davit::cc {
namespace {

constexpr StringRef kParallelAccesses = "llvm.loop.parallel_accesses";

/// The stack, a task's record, and what the runtime gives for a task reduction or an `allocate`.
bool may_hold_private_copies(const Value *object) {
  if (const auto *call = dyn_cast<CallBase>(object))
    return is_contained(
        {"__kmpc_task_reduction_get_th_data", "__kmpc_alloc", "__kmpc_aligned_alloc"},
        call->getCalledOperand()->getName());
  if (const auto *parameter = dyn_cast<Argument>(object))
    return parameter->getParent()->getName().starts_with(".omp_task_entry.");
  return isa<AllocaInst>(object);
}

SmallVector<Value *> private_addresses_written_in(const Loop &loop) {
  SmallVector<Value *> addresses;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block)
      if (auto *store = dyn_cast<StoreInst>(&instruction)) {
        SmallVector<const Value *> objects;
        getUnderlyingObjects(store->getPointerOperand(), objects, nullptr, 0);
        if (any_of(objects, may_hold_private_copies))
          addresses.push_back(store->getPointerOperand());
      }
  return addresses;
}

struct DoubtParallelLoops : PassInfoMixin<DoubtParallelLoops> {
  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
      if (!findOptionMDForLoop(loop, kParallelAccesses))
        continue;
      const SmallVector<Value *> addresses = private_addresses_written_in(*loop);
      if (addresses.empty())
        continue;
      // Where the vectoriser cannot check the accesses itself, a demand would only earn a warning.
      ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
      SmallVector<StringRef> dropped{kParallelAccesses};
      if (!all_of(addresses,
                  [&](Value *address) { return isa<SCEVAddRecExpr>(evolution.getSCEV(address)); }))
        dropped.push_back("llvm.loop.vectorize.");
      loop->setLoopID(
          makePostTransformationMetadata(function.getContext(), loop->getLoopID(), dropped, {}));
    }
    return PreservedAnalyses::allInSet<CFGAnalyses>();
  }
};

void add_to_optimiser(PassBuilder &builder) {
  repair_fortran_before_first_pass(builder);
  add_sanitizer(builder);
  builder.registerVectorizerStartEPCallback(
      [](FunctionPassManager &passes, OptimizationLevel) { passes.addPass(DoubtParallelLoops()); });
  // With -flto=thin the linker vectorises, without this plugin.
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase phase) {
        if (phase == ThinOrFullLTOPhase::ThinLTOPreLink)
          passes.addPass(createModuleToFunctionPassAdaptor(DoubtParallelLoops()));
      });
}

} // namespace
} // namespace davit::cc

/// For -fpass-plugin. Clang optimises host code in a second run, from bitcode, without -fplugin.
extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "davit", "", davit::cc::add_to_optimiser};
}
