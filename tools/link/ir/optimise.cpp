#include "tools/link/ir/optimise.h"

#include "tools/link/ir/calls.h"
#include "tools/link/ir/rewrite.h"
#include "tools/link/ir/unrolling.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>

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

template <class Unit> void run_pipeline(Unit &unit, const Target &target, const Twine &pipeline) {
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = false;
  tuning.SLPVectorization = tuning.LoopUnrolling = !target.is_portable;
  PassBuilder builder(target.machine.get(), tuning);
  builder.registerPeepholeEPCallback([](FunctionPassManager &passes, OptimizationLevel) {
    passes.addPass(RecoverPointerCasts());
  });
  builder.registerPipelineParsingCallback(
      [](StringRef name, FunctionPassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "recover-pointer-casts")
          passes.addPass(RecoverPointerCasts());
        return name == "recover-pointer-casts";
      });
  if (target.switches.is_on(Optimisation::Unrolling))
    builder.registerLateLoopOptimizationsEPCallback([](LoopPassManager &passes, OptimizationLevel) {
      passes.addPass(UnrollOverPrivateArrays());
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

  PassManager<Unit> passes;
  if (Error error = builder.parsePassPipeline(passes, pipeline.str()))
    reportFatalInternalError(std::move(error));
  passes.run(unit, std::get<AnalysisManager<Unit> &>(std::tie(functions, modules)));
}

/// LLVM's inliner judges each call alone. Where an earlier round has multiplied the calls of one
/// function, the next would make a kernel that takes a driver minutes to compile.
void limit_inlining(Function &caller) {
  constexpr uint64_t kMostCopiedInstructions = 10000;
  constexpr uint64_t kSmallFunction = 50;
  MapVector<Function *, SmallVector<CallInst *>> calls;
  for (CallInst *call : all_of_kind<CallInst>(caller))
    if (Function *callee = callee_of(call);
        callee && !callee->hasFnAttribute(Attribute::AlwaysInline))
      calls[callee].push_back(call);
  for (const auto &[callee, sites] : calls)
    if (const uint64_t size = callee->getInstructionCount();
        size > kSmallFunction && size * (sites.size() - 1) > kMostCopiedInstructions)
      for_each(sites, std::mem_fn(&CallInst::setIsNoInline));
}

} // namespace

void run_passes(Module &module, const Target &target, const Twine &pipeline) {
  run_pipeline(module, target, pipeline);
}

void run_passes(Function &function, const Target &target, const Twine &pipeline) {
  run_pipeline(function, target, pipeline);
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
  for_each(module, limit_inlining);
  if (target.switches.is_on(Optimisation::Unrolling))
    for_each(module, count_bit_loops);
  // A GPU's thread issues in order, so only unrolling lets it have several loads under way.
  if (cl::Option *limit = cl::getRegisteredOptions()["unroll-partial-threshold"];
      limit->getNumOccurrences() == 0)
    limit->addOccurrence(0, "", "250");
  run_passes(module, target, "globaldce,default<O3>");
  if (!target.is_portable && target.switches.is_on(Optimisation::Unrolling))
    for (Function *function : defined_functions(module))
      unroll_loops_with_early_exits(*function, target);
}

} // namespace davit
