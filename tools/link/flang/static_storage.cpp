// The variables of a common block are places in one global, as is an `associate` name for a part
// of a saved object. Flang folds constant subscripts into such an address, and then takes it for a
// part of whichever variable starts the global. This gives each back to its own variable:
//
//   common a(10), b(10):   a + 48   =>   b + 8
#include "tools/link/flang/forks.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace davit::flang {
namespace {

struct Part {
  Value *address; ///< In the function at hand.
  int64_t start;
  int64_t end; ///< Of an array, as far as may be.
};
using Parts = SmallVector<Part>;

const Part *owner_of(int64_t offset, const Parts &parts) {
  const Part *owner = nullptr;
  for (const Part &part : parts)
    if (part.start <= offset && offset < part.end && (!owner || part.start > owner->start))
      owner = &part;
  return owner;
}

void rebase_addresses(Function &function, GlobalVariable &storage, const Parts &parts) {
  convertUsersOfConstantsToInstructions(&storage, &function, /*RemoveDeadConstants=*/false);
  for (GetElementPtrInst *step : all_of_kind<GetElementPtrInst>(function)) {
    const auto [base, offset] = split_address(step, function.getDataLayout());
    const bool is_first =
        any_of(parts, [&](const Part &part) { return part.start == 0 && part.address == base; });
    const Part *owner = base == &storage || is_first ? owner_of(offset, parts) : nullptr;
    if (!owner || (is_first && owner->start == 0))
      continue;
    IRBuilder<> builder(step);
    replace(step, builder.CreatePtrAdd(owner->address, builder.getInt64(offset - owner->start)));
  }
}

void rebase_in_regions(Function &function, GlobalVariable &storage, const Parts &parts) {
  rebase_addresses(function, storage, parts);
  for (CallInst *call : forks_in(function)) {
    Fork fork{call};
    fork.capture(map_to_vector(parts, std::mem_fn(&Part::address)));
    Parts inside;
    for (const Use &capture : fork.captures())
      for (const Part &part : parts)
        if (capture == part.address)
          inside.push_back({parameter_for(capture), part.start, part.end});
    rebase_in_regions(*fork.body(), storage, inside);
    fork.capture({});
  }
}

bool makes_tasks(Function &function) {
  return !calls_in(function, "__kmpc_omp_task_alloc").empty() ||
         any_of(forks_in(function), [](CallInst *fork) { return makes_tasks(*Fork{fork}.body()); });
}

} // namespace

Status separate_static_variables(Directive &directive, const Notes &notes) {
  MapVector<GlobalVariable *, Parts> globals;
  for (const auto [variable, index] : directive.parameters()) {
    const auto [base, start] =
        split_address(directive.fallback->getArgOperand(index), directive.place()->getDataLayout());
    const auto *bytes = dyn_cast<ConstantInt>(variable->items.front().size);
    const bool is_scalar = bytes && variable->note.bounds.empty() && !variable->note.is_partial;
    if (isa<GlobalVariable>(base) && !notes.declare_target.contains(base->getName()))
      globals[cast<GlobalVariable>(base)].push_back(
          {callee_of(directive.fallback)->getArg(index), start,
           is_scalar ? start + bytes->getSExtValue() : INT64_MAX});
  }
  for (const auto &[storage, parts] : globals) {
    if (parts.size() == 1 && parts.front().start == 0)
      continue;
    Function &region = *callee_of(directive.fallback);
    if (owner_of(0, parts) && makes_tasks(region))
      return directive.refuse(
          "Flang would confuse the variables of a common block in this region's "
          "tasks; pass them to a procedure that has the region");
    rebase_in_regions(region, *storage, parts);
  }
  return {};
}

} // namespace davit::flang
