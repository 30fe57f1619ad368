// The memory that the runtime gives a kernel for the variables and calls that cannot be on the
// hardware's stack. Stored in users' binaries: see image_codec.cpp before changing anything here.
//
// LaunchValue::Workspace has one block for each team. A block holds each thread's block, the last
// thread's first; then the rest of the first thread's stack; then the team's variables. A thread's
// block holds its variables, and then its stack.
#pragma once

#include "common/abi/formula.h"

namespace davit {

struct WorkspaceNeeds {
  uint64_t bytes_per_team = 0;
  uint64_t bytes_per_thread = 0;
  uint64_t target_variable_bytes = 0;
  /// The kernel has recursion or arrays of run-time size.
  bool has_stack = false;
  /// What those arrays take whose size can be told from the captures: the last step's value, or 0.
  /// Only an estimate, as the kernel checks each allocation.
  Formula stack_per_thread;
  Formula stack_for_leader;

  bool operator==(const WorkspaceNeeds &) const = default;
  template <class Self, class Archive> static void members(Self &self, Archive &archive) {
    archive(self.bytes_per_team, self.bytes_per_thread, self.target_variable_bytes, self.has_stack,
            self.stack_per_thread, self.stack_for_leader);
  }
};

} // namespace davit
