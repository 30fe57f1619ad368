#include "tools/link/ir/optimise.h"

#include "tools/link/ir/rewrite.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Passes/PassBuilder.h>

using namespace llvm;

namespace davit {
namespace {

/// Clang makes a kernel's global pointers flat by way of memory, which leaves a round trip through
/// an integer. A cast says the same, and alias analysis sees through it.
struct RecoverPointerCasts : PassInfoMixin<RecoverPointerCasts> {
  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    using namespace PatternMatch;
    bool changed = false;
    for (IntToPtrInst *cast : all_of_kind<IntToPtrInst>(function)) {
      Value *pointer = nullptr;
      if (!match(cast->getOperand(0), m_PtrToInt(m_Value(pointer))) ||
          !cast->getSrcTy()->isIntegerTy(64) || cast->getAddressSpace() != kFlatSpace ||
          pointer->getType()->getPointerAddressSpace() != kGlobalSpace)
        continue;
      replace(cast, IRBuilder<>(cast).CreateAddrSpaceCast(pointer, cast->getType()));
      changed = true;
    }
    return changed ? PreservedAnalyses::allInSet<CFGAnalyses>() : PreservedAnalyses::all();
  }
};

} // namespace

void run_passes(Module &module, const Target &target, const Twine &pipeline) {
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = false;
  tuning.SLPVectorization = tuning.LoopUnrolling = !target.is_portable;
  PassBuilder builder(target.machine.get(), tuning);
  builder.registerPeepholeEPCallback([](FunctionPassManager &passes, OptimizationLevel) {
    passes.addPass(RecoverPointerCasts());
  });

  // The libraries are linked already, so the optimiser must not invent calls to them.
  TargetLibraryInfoImpl library(target.machine->getTargetTriple());
  library.disableAllFunctions();
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager call_graph;
  ModuleAnalysisManager modules;
  functions.registerPass([&] { return TargetLibraryAnalysis(library); });
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);

  ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(passes, pipeline.str()))
    reportFatalInternalError(std::move(error));
  passes.run(module, modules);
}

void internalise(Module &module) {
  for (Function *function : defined_functions(module))
    function->setLinkage(is_kernel(*function) ? GlobalValue::ExternalLinkage
                                              : GlobalValue::InternalLinkage);
  for (GlobalVariable &variable : module.globals())
    if (!variable.isDeclaration() && !variable.hasAppendingLinkage() &&
        !variable.hasLocalLinkage() && !variable.hasAttribute(kOneCopy))
      variable.setLinkage(GlobalValue::InternalLinkage);
  for (GlobalObject &object : module.global_objects())
    object.setComdat(nullptr);
}

void optimise(Module &module, const Target &target) {
  internalise(module);
  run_passes(module, target, "globaldce,default<O3>");
}

} // namespace davit
