// Runs the images that davit-link writes; see common/formats/image.h.
#include "libomptarget/images/loaded_image.h"

#include "common/formats/device_needs.h"
#include "common/support/settings.h"
#include "common/support/text.h"
#include "libomptarget/device/clock_rate.h"
#include "libomptarget/images/assumptions.h"
#include "libomptarget/images/variant_launch.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace davit {
namespace {

constexpr LaunchRequest kOneThread{.teams = {1}, .threads = {1}};

struct KernelSlot {
  const Image::Kernel *kernel = nullptr;
  std::unique_ptr<Lazy<ReadyVariant>[]> variants;
};

class OwnImage final : public LoadedImage, ImageValues {
public:
  explicit OwnImage(const ImageToLoad &source)
      : ImageValues(source), open_(*device.opened()), image_(*source.image.own),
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

    clock_kernel_ = by_name[kClockKernel];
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
    return data + found->second->offset;
  }

  Status move_pointers(std::span<const char> variable, const char *copy) override {
    for (const uint64_t offset : image_.data.relocations)
      if (const uint64_t within = word_at(offset) - (variable.data() - data);
          within <= variable.size()) {
        const char *moved = copy + within;
        DAVIT_TRY(
            write_device(open_, data + offset, static_cast<const void *>(&moved), sizeof moved));
      }
    return {};
  }

  const LaunchFacts *facts_of(size_t index, const LaunchRequest &request) const override {
    const Image::Kernel *kernel = kernels_[index].kernel;
    return kernel ? &kernel->variants[choose_variant(*kernel, device.info, request)].facts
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
    const size_t general = choose_variant(*slot.kernel, device.info, call.request);
    const char *obstacle = nullptr;
    if (const size_t next = general + 1;
        next < variants.size() && variants[next].facts.has_assumptions()) {
      if (!(obstacle = obstacle_to_arrays(variants[next].facts.arrays, call, open_.memory))) {
        VariantLaunch special(*this, *DAVIT_UNWRAP(ready(next)), call);
        if (!(obstacle = special.obstacle_to_single_pass()))
          return special.submit(queue, "");
      }
    }
    return VariantLaunch(*this, *DAVIT_UNWRAP(ready(general)), call).submit(queue, obstacle);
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
    data = reinterpret_cast<char *>(address);

    std::string initial(segment.initial);
    for (const uint64_t offset : segment.relocations) {
      const uint64_t word = word_at(offset) + address;
      std::memcpy(&initial[offset], &word, sizeof word);
    }
    QueueLease lease(open_);
    Queue &queue = *DAVIT_UNWRAP(lease.get());
    if (!initial.empty())
      DAVIT_TRY(queue.upload(data, initial.data(), initial.size()));
    if (initial.size() < segment.size)
      DAVIT_TRY(queue.fill(data + initial.size(), 0, segment.size - initial.size()));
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
    // Each Fortran file lists all the types that it knows.
    indirect_calls_.erase(std::ranges::unique(indirect_calls_, {}, &IndirectCall::host).begin(),
                          indirect_calls_.end());
    indirect_calls_.push_back({});
  }

  Result<char *> indirect_calls() override {
    const auto upload = [&]() -> Result<std::unique_ptr<Buffer>> {
      const size_t size = indirect_calls_.size() * sizeof(IndirectCall);
      Buffer buffer = DAVIT_UNWRAP(open_.memory.buffer(DAVIT_MEMORY_DEVICE, size));
      DAVIT_TRY(write_device(open_, buffer.data(), indirect_calls_.data(), size));
      return std::make_unique<Buffer>(std::move(buffer));
    };
    return DAVIT_UNWRAP(indirect_calls_buffer_.get(upload))->data();
  }

  Result<uint64_t> clock_hertz() override {
    return *DAVIT_UNWRAP(clock_hertz_.get([&] { return measure_clock(); }));
  }

  /// A cubin spares the driver its compilation, but suits only some GPUs and drivers. It also
  /// hides that it needs no stack, so the driver would set aside what LIBOMPTARGET_STACK_SIZE says.
  Result<std::unique_ptr<Module>> load_module(const Image::Module &code) {
    if (!code.cubin.empty() && device.info.formats & DAVIT_CODE_CUBIN &&
        !settings::kStackSize.is_set()) {
      Result<std::unique_ptr<Module>> module =
          Module::load(device, {DAVIT_CODE_CUBIN, code.cubin.data(), code.cubin.size()});
      if (module.ok())
        return module;
      DAVIT_DEBUG("using PTX in place of the cubin: %s", module.status().text().c_str());
    }
    return Module::load(device, code_of(code));
  }

  Result<std::unique_ptr<ReadyVariant>> prepare(const Image::Variant &variant, const char *label) {
    const auto better = std::ranges::find_if(variant.better_modules, [&](uint32_t index) {
      return !unmet_needs(image_.modules[index].needs, device.info.flags);
    });
    const uint32_t index = better != variant.better_modules.end() ? *better : variant.module;
    const Image::Module &code = image_.modules[index];
    if (const DeviceNeed *need = first_unmet_need(code.needs, device.info.flags))
      return failure(DAVIT_ERROR_UNSUPPORTED,
                     "kernel %s needs %s, which this device lacks; %s, or choose another device",
                     label, need->name, need->remedy);
    Result<Module *> module = modules_[index].get([&] { return load_module(code); });
    if (!module.ok())
      return std::move(module).status().within(formatted("building kernel %s", label));
    return std::make_unique<ReadyVariant>(ReadyVariant{
        DAVIT_UNWRAP((*module)->kernel(std::string(variant.entry))), variant.traits,
        variant.parameters, variant.workspace, variant.facts, code.format != DAVIT_CODE_SPIRV});
  }

  Result<std::unique_ptr<ReadyVariant>> prepare_single_threaded(const Image::Kernel &kernel) {
    return prepare(kernel.variants[choose_variant(kernel, device.info, kOneThread)],
                   std::string(kernel.name).c_str());
  }

  Status run_alone(const ReadyVariant &variant, const char *what) {
    DAVIT_DEBUG("running device %s on %s", what, device.name.c_str());
    QueueLease lease(open_);
    const KernelCall call{.label = what, .request = kOneThread};
    DAVIT_TRY(VariantLaunch(*this, variant, call).submit(*DAVIT_UNWRAP(lease.get())));
    return lease.finish();
  }

  Result<std::unique_ptr<uint64_t>> measure_clock() {
    if (!clock_kernel_)
      return failure("the device image has no kernel to read the clock; link the program again");
    const auto variant = DAVIT_UNWRAP(prepare_single_threaded(*clock_kernel_));
    const Buffer count = DAVIT_UNWRAP(open_.memory.buffer(DAVIT_MEMORY_DEVICE, sizeof(uint64_t)));
    auto address = reinterpret_cast<uint64_t>(count.data());
    const KernelCall call{.label = "clock", .arguments = {&address, 1}, .request = kOneThread};
    const auto read = [&]() -> Result<uint64_t> {
      uint64_t ticks = 0;
      QueueLease lease(open_);
      Queue &queue = *DAVIT_UNWRAP(lease.get());
      DAVIT_TRY(VariantLaunch(*this, *variant, call).submit(queue));
      DAVIT_TRY(queue.download(&ticks, count.data(), sizeof ticks));
      DAVIT_TRY(lease.finish());
      return ticks;
    };
    return std::make_unique<uint64_t>(DAVIT_UNWRAP(measure_clock_rate(read)));
  }

  OpenDevice &open_;
  const Image &image_;
  Buffer data_buffer_;
  std::unordered_map<std::string_view, const Image::Variable *> variables_;
  std::vector<IndirectCall> indirect_calls_;
  Lazy<Buffer> indirect_calls_buffer_;
  std::unique_ptr<Lazy<Module>[]> modules_;
  std::vector<KernelSlot> kernels_;
  std::unique_ptr<ReadyVariant> destructors_;
  const Image::Kernel *clock_kernel_ = nullptr;
  Lazy<uint64_t> clock_hertz_;
};

} // namespace

Result<std::unique_ptr<LoadedImage>> load_own_image(const ImageToLoad &source) {
  auto image = std::make_unique<OwnImage>(source);
  DAVIT_TRY(image->load(source.entries));
  return std::unique_ptr<LoadedImage>(std::move(image));
}

} // namespace davit
