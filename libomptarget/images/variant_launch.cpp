#include "libomptarget/images/variant_launch.h"

#include "common/abi/heap_abi.h"
#include "common/support/settings.h"
#include "common/support/text.h"
#include "libomptarget/images/assumptions.h"
#include "libomptarget/sanitizer/sanitizer.h"

#include <algorithm>
#include <cstring>

namespace davit {

ImageValues::ImageValues(const ImageToLoad &source)
    : device(source.device), device_count(source.device_count),
      least_stack(settings::kStackSize.number()), fortran_runtime(source.entries.fortran_runtime) {}

VariantLaunch::VariantLaunch(ImageValues &image, const ReadyVariant &variant,
                             const KernelCall &call)
    : image_(image), device_(image.device.info), variant_(variant), call_(call),
      request_(call.request), computed_(evaluate(variant.facts.formula, call.arguments)),
      sizes_(least_workspace(variant.workspace, call.arguments, image.least_stack, device_)) {
  const LaunchFacts &facts = variant.facts;
  // The host's count is a guess: it may be missing, or come from its own copy of a variable.
  if (facts.iterations != kNoStep)
    request_.trip_count = std::max<uint64_t>(computed_[facts.iterations], 1);
  request_.is_trip_count_exact = facts.iterations != kNoStep;
  if (facts.team_iterations != kNoStep)
    request_.team_iterations = computed_[facts.team_iterations];
  if (facts.region_threads != kNoStep)
    request_.region_threads = static_cast<uint32_t>(computed_[facts.region_threads]);
  batch_ = choose_geometry(variant.traits, variant.kernel.info, device_, request_, sizes_);
}

const char *VariantLaunch::obstacle_to_single_pass() const {
  const LaunchFacts &facts = variant_.facts;
  return facts.is_single_pass
             ? davit::obstacle_to_single_pass(variant_.traits, batch_, computed_[facts.iterations])
             : nullptr;
}

Status VariantLaunch::submit(Queue &queue, const char *obstacle) {
  obstacle_ = obstacle;
  return variant_.facts.is_single_pass ? submit_tuned(queue) : submit_batches(queue);
}

Status VariantLaunch::add_parameter(const Image::Parameter &parameter, Queue &queue,
                                    LaunchArguments &arguments) {
  OpenDevice &open = *image_.device.opened();
  const auto add = [&](auto value) {
    arguments.add(value);
    return Status();
  };
  switch (parameter.source) {
  case LaunchValue::Argument:
    if (parameter.argument < call_.arguments.size()) [[likely]]
      return add(call_.arguments[parameter.argument]);
    return failure("kernel %s captures more on the device than on the host; the region must use "
                   "the same variables in both compilations",
                   call_.label);
  case LaunchValue::Computed:
    return add(computed_[parameter.argument]);
  case LaunchValue::Sanitizer:
    return add(call_.sanitizer ? call_.sanitizer
                               : DAVIT_UNWRAP(sanitizer::idle_launch(image_.device)));
  case LaunchValue::ClockHertz:
    return add(DAVIT_UNWRAP(image_.clock_hertz()));
  case LaunchValue::DataSegment:
    return add(image_.data);
  case LaunchValue::Counters:
    return add(DAVIT_UNWRAP(queue.counters()));
  case LaunchValue::Scratch:
    return add(scratch_);
  case LaunchValue::Output:
    return add(DAVIT_UNWRAP(queue.output()));
  case LaunchValue::OutputOverflow:
    return add(queue.output_overflow());
  case LaunchValue::Heap: {
    char *heap = DAVIT_UNWRAP(open.heap())->data();
    // A kernel without the checks does not keep the heap's shadow.
    if (sanitizer::is_on() && std::ranges::count(variant_.parameters, LaunchValue::Sanitizer,
                                                 &Image::Parameter::source) == 0)
      DAVIT_TRY(
          queue.fill(heap + heap_shadow_offset(open.heap_bytes()), 0, kHeapShadowHeaderBytes));
    return add(heap);
  }
  case LaunchValue::HeapBytes:
    DAVIT_TRY(open.heap().status());
    return add(open.heap_bytes());
  case LaunchValue::DeviceNumber:
    return add(static_cast<uint64_t>(image_.device.number));
  case LaunchValue::DeviceCount:
    return add(static_cast<uint64_t>(image_.device_count));
  case LaunchValue::IndirectCalls:
    return add(DAVIT_UNWRAP(image_.indirect_calls()));
  case LaunchValue::GroupMemory:
    // OpenCL refuses a size of 0.
    arguments.add_group_memory(std::max(call_.group_memory_bytes, 8U));
    return {};
  case LaunchValue::GroupMemoryBytes:
    return add(uint64_t{call_.group_memory_bytes});
  case LaunchValue::ArgumentBlock: {
    char *block = DAVIT_UNWRAP(queue.device_temporary(call_.arguments.size_bytes()));
    const size_t size = call_.arguments.size_bytes();
    DAVIT_TRY(queue.upload(block, std::memcpy(queue.temporary(size), call_.arguments.data(), size),
                           size));
    return add(block);
  }
  case LaunchValue::MaxTeams:
    return add(uint64_t{call_.request.max_teams});
  case LaunchValue::TeamsThreadLimit:
    return add(uint64_t{call_.request.teams_thread_limit});
  case LaunchValue::FirstTeam:
    return add(first_team_);
  case LaunchValue::TeamCount:
    return add(team_count_);
  case LaunchValue::Workspace:
    return add(workspace_);
  case LaunchValue::WorkspaceTeamBytes:
    return add(sizes_.team_block(volume(batch_.group_size)));
  case LaunchValue::WorkspaceThreadBytes:
    return add(sizes_.bytes_per_thread);
  case LaunchValue::StackBytes:
    return add(sizes_.stack_bytes);
  case LaunchValue::LeaderStackBytes:
    return add(sizes_.leader_stack_bytes);
  case LaunchValue::TargetVariables:
    return add(target_variables_);
  }
  return failure("kernel %s takes a launch value that this Davit does not know; upgrade Davit",
                 call_.label);
}

/// Makes `batch` as large as the workspace allows.
Status VariantLaunch::reserve(Queue &queue) {
  const KernelTraits &traits = variant_.traits;
  const uint64_t threads = volume(batch_.group_size);
  const uint64_t teams = volume(batch_.groups);
  enlarge_stacks(sizes_, teams * threads);
  const uint64_t block = sizes_.team_block(threads);
  if (block && !traits.bare)
    batch_.groups[0] = std::clamp<uint64_t>(workspace_budget(device_) / block, 1, teams);
  const uint64_t scratch =
      round_up(teams * (traits.scratch_bytes_per_team + threads * traits.scratch_bytes_per_thread),
               kWorkspaceAlignment);
  const uint64_t shared = round_up(variant_.workspace.target_variable_bytes, kWorkspaceAlignment);
  const uint64_t total = scratch + shared + volume(batch_.groups) * block;
  if (total == 0) [[likely]]
    return {};
  scratch_ = DAVIT_UNWRAP(queue.scratch(total));
  target_variables_ = scratch_ + scratch;
  workspace_ = target_variables_ + shared;
  return {};
}

Status VariantLaunch::submit_batches(Queue &queue) {
  uint32_t &teams = batch_.groups[0];
  team_count_ = teams;
  if (Status status = reserve(queue); !status.ok())
    return std::move(status).within(formatted("the variables of kernel %s", call_.label));
  for (; first_team_ < team_count_; first_team_ += teams) {
    teams = std::min<uint64_t>(teams, team_count_ - first_team_);
    DAVIT_TRY(submit_batch(queue));
  }
  return {};
}

Status VariantLaunch::submit_tuned(Queue &queue) {
  const uint64_t iterations = request_.trip_count;
  const uint32_t most =
      most_threads_to_try(variant_.traits, variant_.kernel.info, device_, request_);
  if (!most || sizes_.team_block(most) || iterations + most > kLargestSinglePass)
    return submit_batches(queue);
  const auto [threads, is_trial] =
      variant_.tuner->choose({iterations, batch_.group_size[0], most, !call_.is_queued});
  if (const uint64_t teams = (iterations + threads - 1) / threads; teams <= device_.max_groups)
    batch_ = {{static_cast<uint32_t>(teams), 1, 1}, {threads, 1, 1}};
  if (!is_trial) [[likely]]
    return submit_batches(queue);
  Result<uint64_t> time = queue.nanoseconds_of([&] { return submit_batches(queue); });
  variant_.tuner->record(time.ok() ? *time : UINT64_MAX);
  return std::move(time).status();
}

Status VariantLaunch::submit_batch(Queue &queue) {
  LaunchArguments arguments(variant_.parameters.size());
  LaunchLabel label{.kernel = call_.label,
                    .requested_teams = call_.request.teams[0],
                    .info = &variant_.kernel.info,
                    .obstacle = obstacle_,
                    .fortran_runtime = image_.fortran_runtime};
  for (const Image::Parameter &parameter : variant_.parameters) {
    DAVIT_TRY(add_parameter(parameter, queue, arguments));
    label.uses_output |= parameter.source == LaunchValue::Output;
  }
  const uint32_t group_memory = variant_.takes_dynamic_group_memory ? call_.group_memory_bytes : 0;
  return queue.launch(variant_.kernel.handle, arguments.describe(batch_, group_memory), label);
}

} // namespace davit
