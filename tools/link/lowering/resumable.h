// Resumable functions: a set of functions whose calls of each other, and whose yields, use no
// hardware stack. Each call has a frame in memory, and becomes a return to a loop that runs
// whichever frame is next:
//
//   int f(int n) {                 ptr f.resume(ptr frame) {
//     int a = n * n;                 switch (frame.state) {
//     return a + g(n);       =>      case 0: a = frame.n * frame.n;  frame.a = a;  frame.state = 1;
//   }                                        callee = {g, 0, frame, frame.n};  return callee;
//                                    case 1: frame.result = frame.a + callee.result;
//                                            return frame.caller;
//
// Between those stops values stay in registers, and the code is no larger than it was.
#pragma once

#include "tools/link/ir/call_graph.h"

namespace davit {

class ResumableFunctions {
public:
  /// Adds a resumable version of each member, and leaves the originals as they are.
  ResumableFunctions(const CallGraph &graph, const Functions &members);

  /// What a call of the member needs: its frame, and those of its callees up to a recursive one,
  /// which takes its own from the thread's stack.
  uint64_t frame_bytes(llvm::Function *member);

  /// Fills in the frame of a call. `caller` is null for the first.
  void start(llvm::IRBuilder<> &builder, llvm::Value *frame, llvm::Function *member,
             llvm::ArrayRef<llvm::Value *> arguments, llvm::Value *caller) const;
  static llvm::Value *load_result(llvm::IRBuilder<> &builder, llvm::Value *frame,
                                  llvm::Function *member);

  /// `ptr (ptr frame)`: runs on from that frame of a call of `root`. Gives null when the first call
  /// has returned. At a yield it gives one more than the frame to run on from.
  llvm::Function *add_runner(llvm::Function *root) const;

private:
  class Splitter;
  struct Member {
    uint32_t number = 0;
    llvm::Function *resume = nullptr;
    uint64_t own_bytes = 0;
    uint64_t all_bytes = 0;
  };

  const CallGraph &graph_;
  llvm::DenseMap<llvm::Function *, Member> members_;
  /// Calls that take a frame from the stack, whose size is known only when all members are done.
  std::vector<std::pair<llvm::CallInst *, llvm::Function *>> pushes_;
};

} // namespace davit
