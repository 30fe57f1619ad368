// Vectorises the Cpu shape's loops. CPU drivers vectorise across a group's threads, of which this
// shape has one, and SPIR-V cannot tell them that a reduction may be reordered.
//
// The processor is not known, so there is no cost model to ask. A loop is taken only if it is sure
// to gain: straight-line arithmetic on consecutive elements.
#include "tools/link/ir/optimise.h"
#include "tools/link/targets/spirv/legalise.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace davit {
namespace {

/// Drivers split a vector that is wider than their registers, which is as good as unrolling.
constexpr unsigned kVectorBits = 512;
constexpr unsigned kMostLanes = 16;

bool is_plain_arithmetic(const Instruction &instruction) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return is_contained({Intrinsic::fmuladd, Intrinsic::fma, Intrinsic::fabs, Intrinsic::sqrt,
                         Intrinsic::smin, Intrinsic::smax, Intrinsic::umin, Intrinsic::umax},
                        call->getIntrinsicID());
  return !instruction.isIntDivRem() && isa<BinaryOperator, UnaryOperator, CastInst, CmpInst,
                                           SelectInst, GetElementPtrInst, BranchInst>(instruction);
}

/// How many lanes to use; 0 to leave the loop alone.
unsigned choose_lanes(Loop &loop, ScalarEvolution &evolution, DominatorTree &dominators) {
  if (loop.getNumBlocks() != 1 || !loop.getLoopPreheader())
    return 0;
  PredicatedScalarEvolution assuming(evolution, loop);
  const DenseMap<Value *, const SCEV *> no_strides;
  uint64_t widest = 0;
  for (Instruction &instruction : *loop.getHeader()) {
    if (auto *phi = dyn_cast<PHINode>(&instruction)) {
      // Asking for a width lets LLVM reorder any sum, so those that must keep their order stay out.
      RecurrenceDescriptor reduction;
      if (phi->getType()->isFloatingPointTy() &&
          (!RecurrenceDescriptor::isReductionPHI(phi, &loop, reduction) ||
           (reduction.hasExactFPMath() && !findOptionMDForLoop(&loop, kSimdLoop))))
        return 0;
    } else if (Value *address = getLoadStorePointerOperand(&instruction)) {
      Type *type = getLoadStoreType(&instruction);
      if (isa<LoadInst>(instruction) && loop.isLoopInvariant(address))
        continue;
      if (!(type->isFloatingPointTy() || type->isIntegerTy()) ||
          getPtrStride(assuming, type, address, &loop, dominators, no_strides, true, false) != 1)
        return 0;
      widest = std::max<uint64_t>(widest, type->getPrimitiveSizeInBits());
    } else if (!is_plain_arithmetic(instruction)) {
      return 0;
    }
  }
  return widest ? std::min<unsigned>(bit_floor(kVectorBits / widest), kMostLanes) : 0;
}

bool mark_loops(Function &function, const Target &target) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  AssumptionCache assumptions(function);
  const TargetLibraryInfoImpl no_library(function.getParent()->getTargetTriple());
  TargetLibraryInfo library(no_library);
  ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  bool marked = false;
  for (Loop *loop : loops.getLoopsInPreorder())
    if (const unsigned lanes = choose_lanes(*loop, evolution, dominators);
        loop->isInnermost() &&
        target.switches.apply(Optimisation::Vectorisation, function,
                              lanes ? nullptr
                                    : "a loop is not plain arithmetic on consecutive elements")) {
      loop->setLoopID(nullptr);
      addStringMetadataToLoop(loop, "llvm.loop.vectorize.enable", 1);
      addStringMetadataToLoop(loop, "llvm.loop.vectorize.width", lanes);
      addStringMetadataToLoop(loop, "llvm.loop.interleave.count", 1);
      marked = true;
    }
  return marked;
}

/// LLVM reports each loop that it was asked to vectorise and could not; the user did not ask.
struct Silence : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
};

} // namespace

void vectorise_loops(Module &module, const Target &target) {
  run_passes(module, target, "function(loop-simplify,lcssa)");
  if (count_if(defined_functions(module), [&](Function *f) { return mark_loops(*f, target); }) == 0)
    return;
  LLVMContext &context = module.getContext();
  std::unique_ptr<DiagnosticHandler> handler = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<Silence>());
  run_passes(module, target,
             "function(loop-vectorize<vectorize-forced-only;interleave-forced-only>,"
             "instcombine<no-verify-fixpoint>,simplifycfg,early-cse)");
  context.setDiagnosticHandler(std::move(handler));
}

} // namespace davit
