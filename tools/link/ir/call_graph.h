// Who calls whom. It is complete, because calls through pointers have become direct ones before
// any stage asks; a function that is handed to the runtime, such as a region, counts as called.
#pragma once

#include "tools/link/ir/rewrite.h"

namespace davit {

/// A snapshot: it does not follow later changes.
class CallGraph {
public:
  explicit CallGraph(llvm::Module &module);
  CallGraph(const CallGraph &) = delete;

  llvm::SmallVector<llvm::Function *> callees(llvm::Function *function) const;
  /// The roots, and all that they call, directly or not.
  Functions reachable_from(llvm::ArrayRef<llvm::Function *> roots) const;
  /// The functions for which `test` holds, and all that call them, directly or not.
  Functions reaching(llvm::function_ref<bool(llvm::Function &)> test) const;
  Functions reaching(llvm::StringRef name) const;

  /// Sets of functions that all call each other, or single ones. Callees come before callers.
  const std::vector<Functions> &components() const { return components_; }
  bool is_recursive(llvm::Function *function) const { return recursive_.contains(function); }

  /// For each function, the `|=` of `own` over all that are reachable from it.
  template <class Facts>
  llvm::DenseMap<llvm::Function *, Facts>
  accumulate(llvm::function_ref<Facts(llvm::Function &)> own) const {
    llvm::DenseMap<llvm::Function *, Facts> all;
    for (const Functions &component : components_) {
      Facts facts{};
      for (llvm::Function *function : component) {
        facts |= own(*function);
        for (llvm::Function *callee : callees(function))
          facts |= all.lookup(callee);
      }
      for (llvm::Function *function : component)
        all[function] = facts;
    }
    return all;
  }

  struct Node {
    llvm::Function *function = nullptr;
    llvm::SmallVector<Node *> callees;
    llvm::SmallVector<Node *> callers;
  };

private:
  Functions spread(Functions found, llvm::SmallVector<Node *> Node::*edges) const;

  std::vector<Node> nodes_;
  llvm::DenseMap<llvm::Function *, Node *> node_of_;
  std::vector<Functions> components_;
  llvm::DenseSet<llvm::Function *> recursive_;
};

} // namespace davit
