#include "tools/link/ir/call_graph.h"

#include <llvm/ADT/SCCIterator.h>

using namespace llvm;

// NOLINTBEGIN(readability-identifier-naming): LLVM's names.
template <> struct llvm::GraphTraits<davit::CallGraph::Node *> {
  using NodeRef = davit::CallGraph::Node *;
  using ChildIteratorType = NodeRef *;
  static NodeRef getEntryNode(NodeRef node) { return node; }
  static ChildIteratorType child_begin(NodeRef node) { return node->callees.begin(); }
  static ChildIteratorType child_end(NodeRef node) { return node->callees.end(); }
};
// NOLINTEND(readability-identifier-naming)

namespace davit {

CallGraph::CallGraph(Module &module) : nodes_(module.size()) {
  Node root;
  for (auto [node, function] : zip(nodes_, module)) {
    node.function = &function;
    root.callees.push_back(node_of_[&function] = &node);
  }
  for (Node &node : nodes_) {
    Functions named;
    for (Instruction &instruction : instructions(*node.function))
      for (Value *operand : instruction.operands())
        if (auto *function =
                isa<Constant>(operand) ? dyn_cast<Function>(operand->stripPointerCasts()) : nullptr)
          named.insert(function);
    for (Function *callee : named)
      node.callees.emplace_back(node_of_[callee])->callers.push_back(&node);
  }
  for (auto part = scc_begin(&root); part->front() != &root; ++part) {
    components_.emplace_back(from_range, map_range(*part, std::mem_fn(&Node::function)));
    if (part.hasCycle())
      recursive_.insert_range(components_.back());
  }
}

SmallVector<Function *> CallGraph::callees(Function *function) const {
  return map_to_vector(node_of_.at(function)->callees, [](Node *node) { return node->function; });
}

Functions CallGraph::spread(Functions found, SmallVector<Node *> Node::*edges) const {
  for (size_t i = 0; i < found.size(); ++i)
    for (const Node *next : node_of_.at(found[i])->*edges)
      found.insert(next->function);
  return found;
}

Functions CallGraph::reachable_from(ArrayRef<Function *> roots) const {
  return spread({roots.begin(), roots.end()}, &Node::callees);
}

Functions CallGraph::reaching(function_ref<bool(Function &)> test) const {
  Functions found;
  for (const Node &node : nodes_)
    if (test(*node.function))
      found.insert(node.function);
  return spread(std::move(found), &Node::callers);
}

Functions CallGraph::reaching(StringRef name) const {
  return reaching([&](Function &function) { return function.getName() == name; });
}

} // namespace davit
