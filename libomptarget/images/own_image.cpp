// Runs the images that davit-link writes; see common/formats/image.h.
#include "libomptarget/images/loaded_image.h"

#include "common/support/settings.h"
#include "common/support/text.h"
#include "libomptarget/device/formula.h"
#include "libomptarget/device/team_size_tuner.h"
#include "libomptarget/images/assumptions.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_map>

namespace davit {
namespace {

struct Capability {
  uint32_t flag;
  const char *name;
  const char *remedy;
};

constexpr std::array<Capability, 3> kCapabilities{{
    {DAVIT_DEVICE_FP64, "double precision (fp64)",
     "use float there, with literals such as 1.0f, set NEO_FP64_EMULATION=1 on an Intel Arc "
     "A-series GPU (slow)"},
    {DAVIT_DEVICE_FP16, "half precision (fp16)", "use float there"},
    {DAVIT_DEVICE_INT64_ATOMICS, "64-bit atomics", "use 32-bit types in its atomic operations"},
}};

constexpr LaunchRequest kOneThread{.teams = {1}, .threads = {1}};

/// A variant that is ready to launch. It refers to nothing in the program's binary.
struct ReadyVariant {
  Module::Kernel kernel;
  KernelTraits traits;
  std::vector<Image::Parameter> parameters;
  WorkspaceNeeds workspace;
  LaunchFacts facts;
  bool takes_dynamic_group_memory;
  std::unique_ptr<TeamSizeTuner> tuner = std::make_unique<TeamSizeTuner>();
};

/// What one launch has in the queue's scratch buffer: Scratch, TargetVariables and Workspace.
struct LaunchMemory {
  Workspace sizes;
  char *scratch = nullptr;
  char *target_variables = nullptr;
  char *workspace = nullptr;
};

/// The teams that are launched together.
struct Batch {
  Geometry geometry;
  uint64_t first_team = 0;
  uint64_t team_count = 0; ///< Of all batches.
};

/// How one launch is to run a variant.
struct Plan {
  Plan(const ReadyVariant &variant, const KernelCall &call, uint64_t least_stack,
       const davit_device_info &device)
      : variant(variant), call(call), request(call.request),
        computed(evaluate(variant.facts.formula, call.arguments)),
        memory{least_workspace(variant.workspace, call.arguments, least_stack, device)} {
    const LaunchFacts &facts = variant.facts;
    // The host's count is a guess: it may be missing, or come from its own copy of a variable.
    if (facts.iterations != kNoStep)
      request.trip_count = std::max<uint64_t>(computed[facts.iterations], 1);
    request.is_trip_count_exact = facts.iterations != kNoStep;
    if (facts.team_iterations != kNoStep)
      request.team_iterations = computed[facts.team_iterations];
    if (facts.region_threads != kNoStep)
      request.region_threads = static_cast<uint32_t>(computed[facts.region_threads]);
    batch.geometry =
        choose_geometry(variant.traits, variant.kernel.info, device, request, memory.sizes);
  }

  const ReadyVariant &variant;
  const KernelCall &call;
  LaunchRequest request; ///< With what the captures tell.
  const FormulaValues computed;
  LaunchMemory memory;
  Batch batch;
  const char *obstacle = nullptr; ///< As in KernelUsage.
};

struct KernelSlot {
  const Image::Kernel *kernel = nullptr;
  std::unique_ptr<Lazy<ReadyVariant>[]> variants;
};

class OwnImage final : public LoadedImage {
public:
  explicit OwnImage(const ImageToLoad &source)
      : device_(source.device), open_(*device_.opened()), image_(*source.image.own),
        device_count_(source.device_count), least_stack_(settings::kStackSize.number()),
        modules_(std::make_unique<Lazy<Module>[]>(image_.modules.size())) {}

  Status load(const OffloadEntries &entries) {
    std::unordered_map<std::string_view, const Image::Kernel *> by_name;
    for (const Image::Kernel &kernel : image_.kernels)
      by_name[kernel.name] = &kernel;
    for (const OffloadEntry &entry : entries.kernels) {
      const Image::Kernel *kernel = by_name[entry.name];
      kernels_.push_back(
          {kernel, std::make_unique<Lazy<ReadyVariant>[]>(kernel ? kernel->variants.size() : 0)});
    }
    for (const Image::Variable &variable : image_.data.variables)
      variables_[variable.name] = &variable;

    DAVIT_TRY(place_data());
    list_indirect_calls(entries);
    if (const Image::Kernel *destructors = by_name[kDestructorKernel])
      destructors_ = DAVIT_UNWRAP(prepare_single_threaded(*destructors));
    if (const Image::Kernel *constructors = by_name[kConstructorKernel])
      DAVIT_TRY(run_alone(*DAVIT_UNWRAP(prepare_single_threaded(*constructors)), "constructors"));
    return {};
  }

  Result<char *> variable(const OffloadEntry &entry) override {
    const auto found = variables_.find(entry.name);
    if (found == variables_.end())
      return failure(DAVIT_ERROR_NOT_FOUND, "the image has no variable %s", entry.name);
    DAVIT_TRY(check_variable_size(entry, found->second->size));
    return data_ + found->second->offset;
  }

  Status move_pointers(std::span<const char> variable, const char *copy) override {
    for (const uint64_t offset : image_.data.relocations)
      if (const uint64_t within = word_at(offset) - (variable.data() - data_);
          within <= variable.size()) {
        const char *moved = copy + within;
        DAVIT_TRY(
            write_device(open_, data_ + offset, static_cast<const void *>(&moved), sizeof moved));
      }
    return {};
  }

  const LaunchFacts *facts_of(size_t index, const LaunchRequest &request) const override {
    const Image::Kernel *kernel = kernels_[index].kernel;
    return kernel ? &kernel->variants[choose_variant(*kernel, device_.info, request)].facts
                  : nullptr;
  }

  Status launch(Queue &queue, const KernelCall &call) override {
    const KernelSlot &slot = kernels_[call.kernel];
    if (!slot.kernel)
      return missing_kernel(call.label);
    const std::vector<Image::Variant> &variants = slot.kernel->variants;
    const auto ready = [&](size_t index) {
      return slot.variants[index].get([&] { return prepare(variants[index], call.label); });
    };
    const size_t general = choose_variant(*slot.kernel, device_.info, call.request);
    const char *obstacle = nullptr;
    if (const size_t next = general + 1;
        next < variants.size() && variants[next].facts.has_assumptions()) {
      const LaunchFacts &facts = variants[next].facts;
      if (!(obstacle = obstacle_to_arrays(facts.arrays, call, open_.memory))) {
        Plan plan(*DAVIT_UNWRAP(ready(next)), call, least_stack_, device_.info);
        if (facts.is_single_pass)
          obstacle = obstacle_to_single_pass(plan.variant.traits, plan.batch.geometry,
                                             plan.computed[facts.iterations]);
        plan.obstacle = "";
        if (!obstacle)
          return facts.is_single_pass ? submit_tuned(queue, plan) : submit(queue, plan);
      }
    }
    Plan plan(*DAVIT_UNWRAP(ready(general)), call, least_stack_, device_.info);
    plan.obstacle = obstacle;
    return submit(queue, plan);
  }

  Status run_destructors() override {
    const std::unique_ptr<ReadyVariant> destructors = std::move(destructors_);
    return destructors ? run_alone(*destructors, "destructors") : Status();
  }

private:
  Status place_data() {
    const Image::DataSegment &segment = image_.data;
    if (segment.size == 0)
      return {};
    data_buffer_ =
        DAVIT_UNWRAP(open_.memory.buffer(DAVIT_MEMORY_DEVICE, segment.size + segment.alignment));
    const uintptr_t address =
        round_up(reinterpret_cast<uintptr_t>(data_buffer_.data()), segment.alignment);
    data_ = reinterpret_cast<char *>(address);

    std::string initial(segment.initial);
    for (const uint64_t offset : segment.relocations) {
      const uint64_t word = word_at(offset) + address;
      std::memcpy(&initial[offset], &word, sizeof word);
    }
    QueueLease lease(open_);
    Queue &queue = *DAVIT_UNWRAP(lease.get());
    if (!initial.empty())
      DAVIT_TRY(queue.upload(data_, initial.data(), initial.size()));
    if (initial.size() < segment.size)
      DAVIT_TRY(queue.fill(data_ + initial.size(), 0, segment.size - initial.size()));
    return lease.finish();
  }

  uint64_t word_at(uint64_t offset) const {
    uint64_t word = 0;
    if (offset < image_.data.initial.size())
      image_.data.initial.copy(reinterpret_cast<char *>(&word), sizeof word, offset);
    return word;
  }

  void list_indirect_calls(const OffloadEntries &entries) {
    for (const OffloadEntry &entry : entries.indirect_functions)
      if (const auto found = variables_.find(entry.name); found != variables_.end())
        indirect_calls_.push_back(
            {reinterpret_cast<uintptr_t>(entry.address), word_at(found->second->offset)});
    std::ranges::sort(indirect_calls_, {}, &IndirectCall::host);
    indirect_calls_.push_back({});
  }

  Result<Buffer *> indirect_calls() {
    return indirect_calls_buffer_.get([&]() -> Result<std::unique_ptr<Buffer>> {
      const size_t size = indirect_calls_.size() * sizeof(IndirectCall);
      Buffer buffer = DAVIT_UNWRAP(open_.memory.buffer(DAVIT_MEMORY_DEVICE, size));
      DAVIT_TRY(write_device(open_, buffer.data(), indirect_calls_.data(), size));
      return std::make_unique<Buffer>(std::move(buffer));
    });
  }

  /// A cubin spares the driver its compilation, but suits only some GPUs and drivers. It also
  /// hides that it needs no stack, so the driver would set aside what LIBOMPTARGET_STACK_SIZE says.
  Result<std::unique_ptr<Module>> load_module(const Image::Module &code) {
    if (!code.cubin.empty() && device_.info.formats & DAVIT_CODE_CUBIN &&
        !settings::kStackSize.is_set()) {
      Result<std::unique_ptr<Module>> module =
          Module::load(device_, {DAVIT_CODE_CUBIN, code.cubin.data(), code.cubin.size()});
      if (module.ok())
        return module;
      DAVIT_DEBUG("using PTX in place of the cubin: %s", module.status().text().c_str());
    }
    return Module::load(device_, code_of(code));
  }

  Result<std::unique_ptr<ReadyVariant>> prepare(const Image::Variant &variant, const char *label) {
    const Image::Module &code = image_.modules[variant.module];
    for (const Capability &capability : kCapabilities)
      if (code.needs & capability.flag & ~device_.info.flags)
        return failure(DAVIT_ERROR_UNSUPPORTED,
                       "kernel %s needs %s, which this device lacks; %s, or choose another device",
                       label, capability.name, capability.remedy);
    Result<Module *> module = modules_[variant.module].get([&] { return load_module(code); });
    if (!module.ok())
      return std::move(module).status().within(formatted("building kernel %s", label));
    return std::make_unique<ReadyVariant>(ReadyVariant{
        DAVIT_UNWRAP((*module)->kernel(std::string(variant.entry))), variant.traits,
        variant.parameters, variant.workspace, variant.facts, code.format != DAVIT_CODE_SPIRV});
  }

  Result<std::unique_ptr<ReadyVariant>> prepare_single_threaded(const Image::Kernel &kernel) {
    return prepare(kernel.variants[choose_variant(kernel, device_.info, kOneThread)],
                   std::string(kernel.name).c_str());
  }

  Status run_alone(const ReadyVariant &variant, const char *what) {
    DAVIT_DEBUG("running device %s on %s", what, device_.name.c_str());
    QueueLease lease(open_);
    const KernelCall call{.label = what, .request = kOneThread};
    Plan plan(variant, call, least_stack_, device_.info);
    DAVIT_TRY(submit(*DAVIT_UNWRAP(lease.get()), plan));
    return lease.finish();
  }

  Status add_parameter(const Image::Parameter &parameter, Queue &queue, const Plan &plan,
                       LaunchArguments &arguments) {
    const KernelCall &call = plan.call;
    const LaunchMemory &memory = plan.memory;
    const Batch &batch = plan.batch;
    const auto add = [&](auto value) {
      arguments.add(value);
      return Status();
    };
    switch (parameter.source) {
    case LaunchValue::Argument:
      if (parameter.argument < call.arguments.size()) [[likely]]
        return add(call.arguments[parameter.argument]);
      return failure("kernel %s captures more on the device than on the host; the region must use "
                     "the same variables in both compilations",
                     call.label);
    case LaunchValue::Computed:
      return add(plan.computed[parameter.argument]);
    case LaunchValue::DataSegment:
      return add(data_);
    case LaunchValue::Counters:
      return add(DAVIT_UNWRAP(queue.counters()));
    case LaunchValue::Scratch:
      return add(memory.scratch);
    case LaunchValue::Output:
      return add(DAVIT_UNWRAP(queue.output()));
    case LaunchValue::OutputOverflow:
      return add(queue.output_overflow());
    case LaunchValue::Heap:
      return add(DAVIT_UNWRAP(open_.heap())->data());
    case LaunchValue::HeapBytes:
      DAVIT_TRY(open_.heap().status());
      return add(open_.heap_bytes());
    case LaunchValue::DeviceNumber:
      return add(static_cast<uint64_t>(device_.number));
    case LaunchValue::DeviceCount:
      return add(static_cast<uint64_t>(device_count_));
    case LaunchValue::IndirectCalls:
      return add(DAVIT_UNWRAP(indirect_calls())->data());
    case LaunchValue::GroupMemory:
      // OpenCL refuses a size of 0.
      arguments.add_group_memory(std::max(call.group_memory_bytes, 8U));
      return {};
    case LaunchValue::GroupMemoryBytes:
      return add(uint64_t{call.group_memory_bytes});
    case LaunchValue::ArgumentBlock: {
      char *block = DAVIT_UNWRAP(queue.device_temporary(call.arguments.size_bytes()));
      const size_t size = call.arguments.size_bytes();
      DAVIT_TRY(queue.upload(block, std::memcpy(queue.temporary(size), call.arguments.data(), size),
                             size));
      return add(block);
    }
    case LaunchValue::MaxTeams:
      return add(uint64_t{call.request.max_teams});
    case LaunchValue::TeamsThreadLimit:
      return add(uint64_t{call.request.teams_thread_limit});
    case LaunchValue::FirstTeam:
      return add(batch.first_team);
    case LaunchValue::TeamCount:
      return add(batch.team_count);
    case LaunchValue::Workspace:
      return add(memory.workspace);
    case LaunchValue::WorkspaceTeamBytes:
      return add(memory.sizes.team_block(volume(batch.geometry.group_size)));
    case LaunchValue::WorkspaceThreadBytes:
      return add(memory.sizes.bytes_per_thread);
    case LaunchValue::StackBytes:
      return add(memory.sizes.stack_bytes);
    case LaunchValue::LeaderStackBytes:
      return add(memory.sizes.leader_stack_bytes);
    case LaunchValue::TargetVariables:
      return add(memory.target_variables);
    }
    return failure("kernel %s takes a launch value that this Davit does not know; upgrade Davit",
                   call.label);
  }

  /// Makes `batch` as large as the workspace allows.
  Status reserve(Queue &queue, const ReadyVariant &variant, LaunchMemory &memory, Batch &batch) {
    const KernelTraits &traits = variant.traits;
    const uint64_t threads = volume(batch.geometry.group_size);
    const uint64_t teams = volume(batch.geometry.groups);
    enlarge_stacks(memory.sizes, teams * threads);
    const uint64_t block = memory.sizes.team_block(threads);
    if (block && !traits.bare)
      batch.geometry.groups[0] =
          std::clamp<uint64_t>(workspace_budget(device_.info) / block, 1, teams);
    const uint64_t scratch = round_up(
        teams * (traits.scratch_bytes_per_team + threads * traits.scratch_bytes_per_thread),
        kWorkspaceAlignment);
    const uint64_t shared = round_up(variant.workspace.target_variable_bytes, kWorkspaceAlignment);
    const uint64_t total = scratch + shared + volume(batch.geometry.groups) * block;
    if (total == 0) [[likely]]
      return {};
    memory.scratch = DAVIT_UNWRAP(queue.scratch(total));
    memory.target_variables = memory.scratch + scratch;
    memory.workspace = memory.target_variables + shared;
    return {};
  }

  Status submit(Queue &queue, Plan &plan) {
    Batch &batch = plan.batch;
    uint32_t &teams = batch.geometry.groups[0];
    batch.team_count = teams;
    if (Status status = reserve(queue, plan.variant, plan.memory, batch); !status.ok())
      return std::move(status).within(formatted("the variables of kernel %s", plan.call.label));
    for (; batch.first_team < batch.team_count; batch.first_team += teams) {
      teams = std::min<uint64_t>(teams, batch.team_count - batch.first_team);
      DAVIT_TRY(submit_batch(queue, plan));
    }
    return {};
  }

  Status submit_tuned(Queue &queue, Plan &plan) {
    const ReadyVariant &variant = plan.variant;
    Geometry &geometry = plan.batch.geometry;
    const uint64_t iterations = plan.request.trip_count;
    const uint32_t most =
        most_threads_to_try(variant.traits, variant.kernel.info, device_.info, plan.request);
    if (!most || plan.memory.sizes.team_block(most) || iterations + most > kLargestSinglePass)
      return submit(queue, plan);
    const auto [threads, is_trial] =
        variant.tuner->choose({iterations, geometry.group_size[0], most, !plan.call.is_queued});
    if (const uint64_t teams = (iterations + threads - 1) / threads;
        teams <= device_.info.max_groups)
      geometry = {{static_cast<uint32_t>(teams), 1, 1}, {threads, 1, 1}};
    if (!is_trial) [[likely]]
      return submit(queue, plan);
    Result<uint64_t> time = queue.nanoseconds_of([&] { return submit(queue, plan); });
    variant.tuner->record(time.ok() ? *time : UINT64_MAX);
    return std::move(time).status();
  }

  Status submit_batch(Queue &queue, const Plan &plan) {
    const ReadyVariant &variant = plan.variant;
    const KernelCall &call = plan.call;
    LaunchArguments arguments(variant.parameters.size());
    LaunchLabel label{.kernel = call.label,
                      .requested_teams = call.request.teams[0],
                      .info = &variant.kernel.info,
                      .obstacle = plan.obstacle};
    for (const Image::Parameter &parameter : variant.parameters) {
      DAVIT_TRY(add_parameter(parameter, queue, plan, arguments));
      label.uses_output |= parameter.source == LaunchValue::Output;
    }
    const uint32_t group_memory = variant.takes_dynamic_group_memory ? call.group_memory_bytes : 0;
    return queue.launch(variant.kernel.handle,
                        arguments.describe(plan.batch.geometry, group_memory), label);
  }

  Device &device_;
  OpenDevice &open_;
  const Image &image_;
  const int device_count_;
  const uint64_t least_stack_;
  Buffer data_buffer_;
  char *data_ = nullptr;
  std::unordered_map<std::string_view, const Image::Variable *> variables_;
  std::vector<IndirectCall> indirect_calls_;
  Lazy<Buffer> indirect_calls_buffer_;
  std::unique_ptr<Lazy<Module>[]> modules_;
  std::vector<KernelSlot> kernels_;
  std::unique_ptr<ReadyVariant> destructors_;
};

} // namespace

Result<std::unique_ptr<LoadedImage>> load_own_image(const ImageToLoad &source) {
  auto image = std::make_unique<OwnImage>(source);
  DAVIT_TRY(image->load(source.entries));
  return std::unique_ptr<LoadedImage>(std::move(image));
}

} // namespace davit
