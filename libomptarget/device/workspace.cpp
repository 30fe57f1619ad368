#include "libomptarget/device/workspace.h"

#include "common/abi/launch_abi.h"
#include "libomptarget/device/formula.h"

#include <algorithm>

namespace davit {
namespace {

constexpr uint64_t kLeastBudget = uint64_t{256} << 20;
constexpr uint64_t kBudgetsInMemory = 64;
constexpr uint64_t kAmpleStack = uint64_t{8} << 20;

/// A size that no device could hold is that of an array which the kernel does not come to, or else
/// one that it will report.
uint64_t size_from(const Formula &formula, std::span<const uint64_t> captures, uint64_t limit) {
  const uint64_t bytes = formula.empty() ? 0 : evaluate(formula, captures).back();
  return bytes <= limit ? bytes : 0;
}

uint64_t aligned(uint64_t bytes) {
  return (bytes + kWorkspaceAlignment - 1) / kWorkspaceAlignment * kWorkspaceAlignment;
}

} // namespace

uint64_t workspace_budget(const davit_device_info &device) {
  return std::max(kLeastBudget, device.memory_bytes / kBudgetsInMemory);
}

Workspace least_workspace(const WorkspaceNeeds &needs, std::span<const uint64_t> captures,
                          uint64_t least_stack, const davit_device_info &device) {
  Workspace workspace;
  if (needs.has_stack) {
    const uint64_t limit = std::max(kLeastBudget, device.memory_bytes / 4);
    workspace.stack_bytes =
        aligned(std::min(least_stack, limit) + size_from(needs.stack_per_thread, captures, limit));
    workspace.leader_stack_bytes = aligned(size_from(needs.stack_for_leader, captures, limit));
  }
  workspace.bytes_per_team = aligned(needs.bytes_per_team) + workspace.leader_stack_bytes;
  workspace.bytes_per_thread = aligned(needs.bytes_per_thread) + workspace.stack_bytes;
  return workspace;
}

void enlarge_stacks(Workspace &workspace, uint64_t threads_in_launch) {
  const uint64_t share = kLeastBudget / threads_in_launch;
  if (workspace.stack_bytes == 0 || share <= workspace.bytes_per_thread)
    return;
  const uint64_t more = std::min(share - workspace.bytes_per_thread, kAmpleStack) /
                        kWorkspaceAlignment * kWorkspaceAlignment;
  workspace.stack_bytes += more;
  workspace.bytes_per_thread += more;
}

} // namespace davit
