#include "libomptarget/device/workspace.h"

#include "common/abi/launch_abi.h"

#include <algorithm>

namespace davit {
namespace {

constexpr uint64_t kLeastBudget = uint64_t{256} << 20;
constexpr uint64_t kBudgetsInMemory = 64;
constexpr uint64_t kAmpleStack = uint64_t{8} << 20;

int64_t apply(SizeOperation operation, int64_t left, int64_t right) {
  const auto bits = [](int64_t value) { return static_cast<uint64_t>(value); };
  switch (operation) {
  case SizeOperation::Add:
    return static_cast<int64_t>(bits(left) + bits(right));
  case SizeOperation::Subtract:
    return static_cast<int64_t>(bits(left) - bits(right));
  case SizeOperation::Multiply:
    return static_cast<int64_t>(bits(left) * bits(right));
  case SizeOperation::Divide:
    return right > 0 ? left / right : 0;
  case SizeOperation::And:
    return left & right;
  case SizeOperation::SignExtend:
    return static_cast<int64_t>(bits(left) << (-bits(right) & 63)) >> (-bits(right) & 63);
  default:
    return std::max(left, right);
  }
}

/// A size that no device could hold is that of an array which the kernel does not come to, or else
/// one that it will report.
uint64_t evaluate(const SizeFormula &formula, std::span<const uint64_t> captures, uint64_t limit) {
  std::vector<int64_t> values;
  for (const SizeStep &step : formula)
    if (step.operation == SizeOperation::Constant)
      values.push_back(static_cast<int64_t>(step.left));
    else if (step.operation == SizeOperation::Argument)
      values.push_back(step.left < captures.size() ? static_cast<int64_t>(captures[step.left]) : 0);
    else
      values.push_back(apply(step.operation, values[step.left], values[step.right]));
  const uint64_t bytes = values.empty() ? 0 : static_cast<uint64_t>(values.back());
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
        aligned(std::min(least_stack, limit) + evaluate(needs.stack_per_thread, captures, limit));
    workspace.leader_stack_bytes = aligned(evaluate(needs.stack_for_leader, captures, limit));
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
