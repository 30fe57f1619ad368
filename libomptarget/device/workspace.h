// Sizes the workspace of one launch: see common/abi/workspace.h.
#pragma once

#include "common/abi/workspace.h"

#include <davit/plugin.h>

#include <span>

namespace davit {

struct Workspace {
  uint64_t bytes_per_team = 0;   ///< Without its threads' blocks, and with `leader_stack_bytes`.
  uint64_t bytes_per_thread = 0; ///< With `stack_bytes`.
  uint64_t stack_bytes = 0;
  uint64_t leader_stack_bytes = 0;

  uint64_t team_block(uint64_t threads) const {
    return bytes_per_team + threads * bytes_per_thread;
  }
};

/// How much a launch takes for its workspace at most, unless one team needs more.
uint64_t workspace_budget(const davit_device_info &device);

/// What a kernel needs for these captures, with `least_stack` bytes beyond what can be foreseen.
Workspace least_workspace(const WorkspaceNeeds &needs, std::span<const uint64_t> captures,
                          uint64_t least_stack, const davit_device_info &device);

/// Gives the stacks of a small launch more than they must have.
void enlarge_stacks(Workspace &workspace, uint64_t threads_in_launch);

} // namespace davit
