#include "plugins/cuda/replay.h"

#include <algorithm>
#include <utility>

namespace davit::cuda {
namespace {

/// With longer gaps the GPU would stand idle while launches are held.
constexpr std::chrono::microseconds kLongestGap(10);
constexpr size_t kFewestSteps = 8;
/// Making a graph takes as long as these save.
constexpr size_t kReplaysToPay = 4;

Status add_steps(CUgraph graph, std::vector<KeptLaunch> &steps) {
  CUgraphNode last = nullptr;
  for (KeptLaunch &step : steps) {
    std::vector<void *> arguments = step.arguments();
    const CUDA_KERNEL_NODE_PARAMS node{.func = reinterpret_cast<CUfunction>(step.kernel),
                                       .gridDimX = step.groups[0],
                                       .gridDimY = step.groups[1],
                                       .gridDimZ = step.groups[2],
                                       .blockDimX = step.group_size[0],
                                       .blockDimY = step.group_size[1],
                                       .blockDimZ = step.group_size[2],
                                       .sharedMemBytes = step.group_memory_bytes,
                                       .kernelParams = arguments.data()};
    CUgraphNode before = last;
    DAVIT_TRY(CU_CALL(WAITS, cuGraphAddKernelNode, &last, graph, before ? &before : nullptr,
                      before ? 1 : 0, &node));
  }
  return {};
}

} // namespace

Status launch_now(CUstream stream, davit_kernel *kernel, const davit_launch &launch) {
  return CU_CALL(WAITS, cuLaunchKernel, reinterpret_cast<CUfunction>(kernel), launch.groups[0],
                 launch.groups[1], launch.groups[2], launch.group_size[0], launch.group_size[1],
                 launch.group_size[2], launch.dynamic_group_memory_bytes, stream,
                 const_cast<void **>(launch.arguments), nullptr);
}

Status Replay::launch(davit_kernel *kernel, const davit_launch &launch) {
  Status status;
  if (last_launch_ != Clock::time_point() && Clock::now() - last_launch_ < kLongestGap &&
      api.cuGraphAddKernelNode) {
    status = launch_in_run(kernel, launch);
  } else {
    DAVIT_TRY(interrupt());
    const CurrentContext current(device_);
    DAVIT_TRY(current.status());
    status = launch_now(stream_, kernel, launch);
  }
  last_launch_ = Clock::now();
  return status;
}

Status Replay::launch_in_run(davit_kernel *kernel, const davit_launch &launch) {
  current_.assign(kernel, launch);
  // A new module's kernel may have the address of one that is gone.
  const bool is_expected =
      graph_ && modules_changed_ == device_.modules_changed && current_ == steps_[held_];
  if (is_expected && ++held_ < steps_.size())
    return {};
  const CurrentContext current(device_);
  DAVIT_TRY(current.status());
  if (is_expected) {
    held_ = 0;
    ++replays_;
    repeats_.start_again();
    return CU_CALL(WAITS, cuGraphLaunch, graph_, stream_);
  }
  DAVIT_TRY(interrupt());
  DAVIT_TRY(launch_now(stream_, kernel, launch));
  if (const size_t period = repeats_.note(current_, enough_repeats_)) {
    repeats_.start_again();
    if (const Status made = make_graph(period); !made.ok()) {
      trace("repeated launches are made one by one: %s", made.text().c_str());
      enough_repeats_ = SIZE_MAX;
    }
  }
  return {};
}

Status Replay::release_held() {
  const size_t count = std::exchange(held_, 0);
  const CurrentContext current(device_);
  DAVIT_TRY(current.status());
  for (size_t i = 0; i < count; ++i) {
    KeptLaunch &step = steps_[i];
    const std::vector<void *> arguments = step.arguments();
    davit_launch launch{.dynamic_group_memory_bytes = step.group_memory_bytes,
                        .arguments = arguments.data()};
    std::ranges::copy(step.groups, launch.groups);
    std::ranges::copy(step.group_size, launch.group_size);
    DAVIT_TRY(launch_now(stream_, step.kernel, launch));
  }
  return {};
}

Status Replay::make_graph(size_t period) {
  if (graph_ && replays_ < kReplaysToPay)
    enough_repeats_ *= 2;
  DAVIT_TRY(drop_graph());
  steps_ = repeats_.expected(period, kFewestSteps);
  modules_changed_ = device_.modules_changed;
  replays_ = 0;
  CUgraph outline = nullptr;
  DAVIT_TRY(CU_CALL(PROMPT, cuGraphCreate, &outline, 0));
  Status status = add_steps(outline, steps_);
  if (status.ok())
    status = CU_CALL(WAITS, cuGraphInstantiateWithFlags, &graph_, outline, 0);
  status.also(CU_CALL(WAITS, cuGraphDestroy, outline));
  return status;
}

// The driver frees a graph that is still running once it has finished.
Status Replay::drop_graph() {
  return graph_ ? CU_CALL(WAITS, cuGraphExecDestroy, std::exchange(graph_, nullptr)) : Status();
}

} // namespace davit::cuda
