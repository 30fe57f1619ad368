// The calls by which host code starts `teams` and `parallel` regions.
#pragma once

#include "tools/link/ir/calls.h"

namespace davit::flang {

inline constexpr llvm::StringRef kForkTeams = "__kmpc_fork_teams";
inline constexpr llvm::StringRef kForkThreads = "__kmpc_fork_call";
inline constexpr llvm::StringRef kAskForThreads = "__kmpc_push_num_threads";

/// A view of such a call: fork(location, count, body, captures...) runs body(two pointers to thread
/// numbers, captures...).
struct Fork {
  static constexpr unsigned kFirstCapture = 3;
  static constexpr unsigned kFirstParameter = 2;

  llvm::CallInst *call;

  llvm::Function *body() const { return llvm::cast<llvm::Function>(call->getArgOperand(2)); }
  auto captures() const { return drop_begin(call->args(), kFirstCapture); }
  bool is_teams() const { return callee_name(call) == kForkTeams; }

  /// The call of kAskForThreads that belongs to it, or null.
  llvm::CallInst *request() const;

  /// Passes more values, and gives what they are at the start of the body. Captures that the body
  /// does not use are dropped. Both the call and the body are replaced.
  llvm::SmallVector<llvm::Value *> capture(llvm::ArrayRef<llvm::Value *> values);
};

std::vector<llvm::CallInst *> forks_in(llvm::Function &function);
/// The call that starts the function as a region, if it is one.
std::optional<Fork> fork_of(llvm::Function &body);
/// What receives an argument of a fork, or of a call of a function that has a body.
llvm::Argument *parameter_for(const llvm::Use &argument);

/// Gives a fork that Flang made the form of Clang's, in which each capture is a pointer or a 64-bit
/// number of its own. An `if` clause becomes part of its request.
void normalise_fork(llvm::CallInst &call);

/// Between a scalar of up to 64 bits and such a number.
bool fits_word(llvm::Type *type);
llvm::Value *to_word(llvm::IRBuilder<> &builder, llvm::Value *value);
llvm::Value *from_word(llvm::IRBuilder<> &builder, llvm::Value *word, llvm::Type *type);

llvm::Value *thread_number(llvm::IRBuilder<> &builder, llvm::Value *location);

/// Flang's blocks keep the names of the parts of a construct.
llvm::BasicBlock *block_named(llvm::Function &function, llvm::StringRef start);

} // namespace davit::flang
