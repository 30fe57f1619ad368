// Vectorises the Cpu shape's loops. CPU drivers vectorise across a group's threads, of which this
// shape has one, and SPIR-V cannot tell them that a reduction may be reordered.
//
// The processor is not known, so there is no cost model to ask. A loop is taken only if it is sure
// to gain. SPIR-V has no masks and no gathers, so an access that is conditional or scattered goes
// lane by lane, and there must be enough arithmetic to pay for that.
#include "common/llvm/differences.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/loop_analyses.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/targets/spirv/legalise.h"

#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/VFABIDemangler.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace davit {
namespace {

/// Drivers split a vector that is wider than their registers, which is as good as unrolling.
constexpr unsigned kVectorBits = 512;
constexpr unsigned kMostLanes = 16;

/// In simple operations: what a call of the math library costs, and an access by a single lane.
constexpr unsigned kCallCost = 20;
constexpr unsigned kLaneAccessCost = 8;

/// OpenCL's math functions also take vectors.
Function *math_function_called(const Instruction &instruction) {
  Function *callee = callee_of(&instruction);
  Type *type = instruction.getType();
  return callee && callee->isDeclaration() && callee->getName().contains("__spirv_ocl_") &&
                 (type->isFloatTy() || type->isDoubleTy()) &&
                 all_of(callee->getFunctionType()->params(),
                        [&](Type *parameter) { return parameter == type; })
             ? callee
             : nullptr;
}

bool is_plain_arithmetic(const Instruction &instruction) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return is_contained({Intrinsic::fmuladd, Intrinsic::fma, Intrinsic::fabs, Intrinsic::sqrt,
                         Intrinsic::minnum, Intrinsic::maxnum, Intrinsic::floor, Intrinsic::ceil,
                         Intrinsic::trunc, Intrinsic::copysign, Intrinsic::smin, Intrinsic::smax,
                         Intrinsic::umin, Intrinsic::umax},
                        call->getIntrinsicID());
  return !instruction.isIntDivRem() &&
         isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst,
             UncondBrInst, CondBrInst, PHINode>(instruction);
}

/// Asking for a width lets LLVM reorder any sum, so those that must keep their order stay out.
bool keeps_order_of_sums(Loop &loop) {
  return all_of(loop.getHeader()->phis(), [&](PHINode &phi) {
    RecurrenceDescriptor reduction;
    return !phi.getType()->isFPOrFPVectorTy() ||
           (RecurrenceDescriptor::isReductionPHI(&phi, &loop, reduction) &&
            (!reduction.hasExactFPMath() || findOptionMDForLoop(&loop, kSimdLoop)));
  });
}

struct Verdict {
  unsigned lanes = 0;
  const char *obstacle = nullptr;
};

Verdict judge(Loop &loop, LoopAnalyses &analyses) {
  if (!loop.getLoopPreheader() || !loop.getLoopLatch() ||
      loop.getExitingBlock() != loop.getLoopLatch())
    return {.obstacle = "a loop can end early"};
  if (!keeps_order_of_sums(loop))
    return {.obstacle = "a loop carries a floating-point value that is no reduction"};
  PredicatedScalarEvolution assuming(analyses.evolution, loop);
  const DenseMap<Value *, const SCEV *> no_strides;
  uint64_t widest = 0;
  int64_t gain = 0;
  for (BasicBlock *block : loop.blocks()) {
    const bool is_conditional = !analyses.dominators.dominates(block, loop.getLoopLatch());
    for (Instruction &instruction : *block) {
      Value *address = getLoadStorePointerOperand(&instruction);
      Type *type = address ? getLoadStoreType(&instruction) : instruction.getType();
      if (address && isa<LoadInst>(instruction) && !is_conditional && loop.isLoopInvariant(address))
        continue;
      if (address ? !type->isFloatingPointTy() && !type->isIntegerTy()
                  : !is_plain_arithmetic(instruction) && !math_function_called(instruction))
        return {.obstacle = "a loop has a call, an integer division or a table of pointers"};
      if (address || type->isFloatingPointTy())
        widest = std::max<uint64_t>(widest, type->getPrimitiveSizeInBits());
      if (!address)
        gain += math_function_called(instruction) ? kCallCost : type->isFloatingPointTy();
      else if (is_conditional || getPtrStride(assuming, type, address, &loop, analyses.dominators,
                                              no_strides, true, false) != 1)
        gain -= kLaneAccessCost;
    }
  }
  if (gain < 0 || widest == 0)
    return {.obstacle = "a loop does too little with its scattered or conditional accesses"};
  return {.lanes = std::min<unsigned>(bit_floor(kVectorBits / widest), kMostLanes)};
}

/// Tells LLVM of the function that does the same for a vector.
void offer_vector_form(CallInst &call, unsigned lanes) {
  Function &scalar = *call.getCalledFunction();
  Type *vector = FixedVectorType::get(call.getType(), lanes);
  const std::string name = (scalar.getName() + "_" + Twine(lanes)).str();
  FunctionCallee wide = scalar.getParent()->getOrInsertFunction(
      name, FunctionType::get(vector, SmallVector<Type *>(scalar.arg_size(), vector), false));
  for (Function *function : {&scalar, cast<Function>(wide.getCallee())}) {
    function->setDoesNotAccessMemory();
    function->setNotConvergent();
    for (const auto kind : {Attribute::Speculatable, Attribute::WillReturn, Attribute::NoUnwind})
      function->addFnAttr(kind);
  }
  call.setNotConvergent();
  call.removeFnAttr(Attribute::NoBuiltin);
  call.addFnAttr(
      Attribute::get(call.getContext(), VFABI::MappingsAttrName,
                     ("_ZGV_LLVM_N" + Twine(lanes) + std::string(scalar.arg_size(), 'v') + "_" +
                      scalar.getName() + "(" + name + ")")
                         .str()));
}

bool mark_loops(Function &function, const Target &target) {
  LoopAnalyses analyses(function);
  bool marked = false;
  for (Loop *loop : analyses.loops.getLoopsInPreorder()) {
    if (!loop->isInnermost())
      continue;
    const auto [lanes, obstacle] = judge(*loop, analyses);
    if (!target.switches.apply(Optimisation::Vectorisation, function, obstacle))
      continue;
    for (BasicBlock *block : loop->blocks())
      for (Instruction &call : make_filter_range(*block, math_function_called))
        offer_vector_form(cast<CallInst>(call), lanes);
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
  // Without its short inner loops, an outer one can be vectorised.
  if (target.switches.is_on(Optimisation::Unrolling))
    run_passes(module, target,
               "function(loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>,"
               "instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))");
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
