// Turns a function into a loop around one barrier. In each round a thread runs on to its next stop,
// and then all threads meet. They leave together when the leader has reached the end.
#pragma once

#include "tools/link/ir/rewrite.h"

namespace davit {

class StateMachine {
public:
  enum class Who : uint8_t {
    Leader, ///< Only the leader runs the function.
    Some,   ///< All start it, and some may end early.
    All     ///< All come to the same stops.
  };

  StateMachine(llvm::Function &function, llvm::ArrayRef<llvm::CallInst *> stops, Who who);

  /// Where to put what all threads do after the leader has come to the stop with this index.
  llvm::Instruction *add_common_work(size_t stop);

  /// Makes the function's barriers its stops, so that one barrier stands for all.
  static void merge_barriers(llvm::Function &function, Who who);

private:
  llvm::IRBuilder<> builder_;
  llvm::SwitchInst *choice_ = nullptr;
  llvm::BasicBlock *round_end_ = nullptr;
};

llvm::Value *is_leader(llvm::IRBuilder<> &builder);
/// Leaves the entry block with nothing but the stack variables, and gives the block after it.
llvm::BasicBlock *split_entry(llvm::Function &function);

} // namespace davit
