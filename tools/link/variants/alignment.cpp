// C promises only that an array is aligned as its elements are. Where neighbouring elements are
// used together, as a struct's members are, one wide access would do if it had more.
#include "tools/link/ir/loop_analyses.h"
#include "tools/link/variants/variants.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace davit {
namespace {

constexpr Align kWidest = Align::Constant<16>();

struct Access {
  Instruction *instruction;
  const SCEV *offset;
  Align alignment; ///< If the array has kWidest.
};

/// Of two accesses that could be merged, the first; its alignment is what they lack.
bool starts_pair(const Access &first, const DenseSet<std::pair<const SCEV *, unsigned>> &places,
                 ScalarEvolution &evolution) {
  const uint64_t size =
      first.instruction->getDataLayout().getTypeStoreSize(getLoadStoreType(first.instruction));
  const SCEV *next =
      evolution.getAddExpr(first.offset, evolution.getConstant(first.offset->getType(), size));
  return first.alignment.value() >= 2 * size &&
         getLoadStoreAlignment(first.instruction) < first.alignment &&
         places.contains({next, first.instruction->getOpcode()});
}

} // namespace

bool assume_alignment(Kernel &kernel) {
  if (kernel.facts.arrays.empty())
    return false;
  LoopAnalyses analyses(*kernel.function);
  ScalarEvolution &evolution = analyses.evolution;
  DenseMap<unsigned, std::vector<Access>> by_capture;
  for (Instruction &instruction : instructions(*kernel.function)) {
    Value *pointer = getLoadStorePointerOperand(&instruction);
    if (!pointer || instruction.isAtomic() || instruction.isVolatile())
      continue;
    const SCEV *address = evolution.getSCEV(pointer);
    const auto *base = dyn_cast<SCEVUnknown>(evolution.getPointerBase(address));
    if (const auto *array =
            base ? dyn_cast<Argument>(base->getValue()->stripPointerCasts()) : nullptr) {
      const SCEV *offset = evolution.removePointerBase(address);
      const unsigned zeros = std::min(evolution.getMinTrailingZeros(offset), Log2(kWidest));
      by_capture[array->getArgNo() - 1].push_back({&instruction, offset, Align(1ULL << zeros)});
    }
  }

  bool assumed = false;
  for (ArrayUse &array : kernel.facts.arrays) {
    const std::vector<Access> &accesses = by_capture[array.argument];
    DenseSet<std::pair<const SCEV *, unsigned>> places;
    for (const Access &access : accesses)
      places.insert({access.offset, access.instruction->getOpcode()});
    Align needed;
    for (const Access &access : accesses)
      if (starts_pair(access, places, evolution)) {
        needed = std::max(needed, access.alignment);
        setLoadStoreAlignment(access.instruction, access.alignment);
      }
    array.alignment = needed.value();
    assumed |= needed > 1;
  }
  return assumed;
}

} // namespace davit
