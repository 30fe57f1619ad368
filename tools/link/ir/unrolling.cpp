#include "tools/link/ir/unrolling.h"

#include "tools/link/ir/variables.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace davit {
namespace {

constexpr uint64_t kMostInstructions = 6000;
/// What a thread's registers can hold, with some left for its other values.
constexpr uint64_t kLargestArray = 768;

/// The instructions of the loop once it is unrolled, with the inner ones that will be too.
uint64_t unrolled_size(const Loop &loop, ScalarEvolution &evolution) {
  uint64_t size = 0;
  for (const BasicBlock *block : loop.blocks())
    if (none_of(loop, [&](const Loop *inner) { return inner->contains(block); }))
      size += block->size();
  for (const Loop *inner : loop)
    size += std::min(unrolled_size(*inner, evolution), kMostInstructions + 1);
  const uint64_t passes = evolution.getSmallConstantMaxTripCount(&loop);
  return passes > 0 && passes <= kLargestArray ? size * passes : size;
}

/// Whether the value will be a constant once all loops of constant length are unrolled.
bool becomes_constant(const SCEV *value, ScalarEvolution &evolution) {
  return !SCEVExprContains(value, [&](const SCEV *part) {
    const auto *sequence = dyn_cast<SCEVAddRecExpr>(part);
    const unsigned passes =
        sequence ? evolution.getSmallConstantMaxTripCount(sequence->getLoop()) : 1;
    if (const auto *opaque = dyn_cast<SCEVUnknown>(part)) {
      const auto *load = dyn_cast<LoadInst>(opaque->getValue());
      const auto *table =
          load ? dyn_cast<GlobalVariable>(getUnderlyingObject(load->getPointerOperand())) : nullptr;
      return !table || !table->isConstant();
    }
    return passes == 0 || passes > kLargestArray;
  });
}

bool indexes_private_array(Instruction &access, const Loop &loop, ScalarEvolution &evolution) {
  Value *pointer = getLoadStorePointerOperand(&access);
  const auto *array = pointer ? dyn_cast<AllocaInst>(getUnderlyingObject(pointer, 0)) : nullptr;
  if (!array || size_of(*array) > kLargestArray)
    return false;
  const SCEV *address = evolution.getSCEV(pointer);
  return !evolution.isLoopInvariant(address, &loop) &&
         becomes_constant(evolution.removePointerBase(address), evolution);
}

} // namespace

PreservedAnalyses UnrollOverPrivateArrays::run(Loop &loop, LoopAnalysisManager &,
                                               LoopStandardAnalysisResults &analyses,
                                               LPMUpdater &) {
  const unsigned passes = analyses.SE.getSmallConstantTripCount(&loop);
  if (passes > 0 && passes <= kLargestArray && hasUnrollTransformation(&loop) == TM_Unspecified &&
      unrolled_size(loop, analyses.SE) <= kMostInstructions &&
      any_of(loop.blocks(), [&](BasicBlock *block) {
        return any_of(*block, [&](Instruction &access) {
          return indexes_private_array(access, loop, analyses.SE);
        });
      }))
    addStringMetadataToLoop(&loop, "llvm.loop.unroll.count", passes);
  return PreservedAnalyses::all();
}

} // namespace davit
