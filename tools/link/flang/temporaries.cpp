// On the host, Flang takes private arrays and the temporaries of array expressions from the heap.
// A device has too many threads for that.
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace davit::flang {
namespace {

constexpr Align kAlignment = Align::Constant<16>();

struct Temporary {
  CallInst *allocation;
  CallInst *release;
  /// Otherwise the release is under a test that there is a block, which always holds.
  bool is_always_released;
};

/// Of a private allocatable array, unless the construct may allocate it anew.
CallInst *only_allocation_of(Value *descriptor) {
  if (!descriptor || !descriptor->getName().starts_with("omp.private.alloc"))
    return nullptr;
  const Usage usage(descriptor, cast<Instruction>(descriptor)->getDataLayout());
  SmallVector<CallInst *> allocations;
  for (Instruction *write : usage.writes) {
    if (!write->getParent()->getName().starts_with("omp.private.init"))
      return nullptr;
    for (Instruction &instruction : *write->getParent())
      if (callee_name(&instruction) == "malloc")
        allocations.push_back(cast<CallInst>(&instruction));
  }
  return !usage.escapes && allocations.size() == 1 ? allocations.front() : nullptr;
}

CallInst *allocation_released_by(CallInst &release) {
  Value *address = release.getArgOperand(0);
  if (auto *load = dyn_cast<LoadInst>(address)) {
    Value *descriptor = load->getPointerOperand()->stripPointerCasts();
    if (!(address = fixed_address_in(descriptor)))
      return only_allocation_of(source_of_copy(descriptor));
  }
  return address && callee_name(address) == "malloc" ? cast<CallInst>(address) : nullptr;
}

/// With elements as wide as its size allows, for a reduction that moves it.
Type *array_of(LLVMContext &context, uint64_t bytes) {
  const uint64_t element = commonAlignment(Align(sizeof(uint64_t)), bytes).value();
  return ArrayType::get(Type::getIntNTy(context, element * CHAR_BIT), bytes / element);
}

} // namespace

void move_temporaries_to_stack(Function &function) {
  const std::vector<CallInst *> releases = calls_in(function, "free");
  if (releases.empty())
    return;
  const DominatorTree dominators(function);
  const PostDominatorTree post_dominators(function);
  const LoopInfo loops(dominators);
  SmallVector<Temporary> temporaries;
  DenseMap<CallInst *, unsigned> release_counts;
  for (CallInst *release : releases)
    if (CallInst *allocation = allocation_released_by(*release)) {
      ++release_counts[allocation];
      const bool is_private = release->getArgOperand(0) != allocation;
      const bool is_always_released = post_dominators.dominates(release, allocation);
      if (is_private || (dominators.dominates(allocation, release) && is_always_released))
        temporaries.push_back({allocation, release, is_always_released});
    }
  erase_if(temporaries, [&](Temporary &each) { return release_counts[each.allocation] > 1; });

  const auto is_fixed = [](const Temporary &each) {
    return isa<ConstantInt>(each.allocation->getArgOperand(0));
  };
  // Giving back the stack of one would end another that started later and lasts longer.
  const auto is_outlived = [&](const Temporary &each) {
    return any_of(temporaries, [&](const Temporary &other) {
      return !is_fixed(other) && dominators.dominates(each.allocation, other.allocation) &&
             !dominators.dominates(each.release, other.allocation) &&
             !dominators.dominates(other.release, each.release) && &other != &each;
    });
  };
  const auto repeats = [&](const Temporary &each) {
    return loops.getLoopFor(each.allocation->getParent()) != nullptr;
  };
  const auto movable = filter_to_vector(temporaries, [&](const Temporary &each) {
    return is_fixed(each) || !repeats(each) || (each.is_always_released && !is_outlived(each));
  });

  for (const Temporary &each : movable) {
    IRBuilder<> builder(each.allocation);
    Value *bytes = each.allocation->getArgOperand(0);
    Value *memory = nullptr;
    if (is_fixed(each)) {
      memory = add_variable(
          builder, array_of(builder.getContext(), cast<ConstantInt>(bytes)->getZExtValue()),
          kAlignment);
    } else {
      if (repeats(each))
        IRBuilder<>(each.release).CreateStackRestore(builder.CreateStackSave());
      memory = builder.Insert(new AllocaInst(builder.getInt8Ty(), 0, bytes, kAlignment));
    }
    each.release->eraseFromParent();
    replace(each.allocation, memory);
  }
}

} // namespace davit::flang
