// Finds the loops in which a thread may be waiting for another to act.
#pragma once

#include "tools/link/ir/call_graph.h"

#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Dominators.h>

namespace davit {

/// A poll is an access by which a thread can learn what another has done meanwhile.
class Polls {
public:
  /// With `counts_all`, also those by which the runtime never waits for a teammate.
  Polls(const CallGraph &graph, bool counts_all);

  /// Whether the instruction is one, or calls a function that may make one.
  bool includes(const llvm::Instruction &instruction) const;
  bool are_made_by(llvm::Function *function) const { return pollers_.contains(function); }

  /// False only if the cycle is sure to end, or to make progress, whatever other threads do, or if
  /// each pass comes to a block that lets them run.
  bool may_wait_in(const llvm::Cycle &cycle, const llvm::DominatorTree &dominators,
                   llvm::function_ref<bool(llvm::BasicBlock *)> lets_others_run) const;

private:
  bool is_poll(const llvm::Instruction &instruction) const;

  bool counts_all_;
  Functions pollers_;
};

} // namespace davit
