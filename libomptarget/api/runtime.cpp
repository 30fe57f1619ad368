#include "libomptarget/api/runtime.h"

#include "common/support/settings.h"
#include "common/support/text.h"
#include "libomptarget/api/ranks.h"
#include "libomptarget/launch/target_tasks.h"
#include "libomptarget/lifecycle/watchdog.h"
#include "libomptarget/mapping/read_only.h"
#include "libomptarget/observers/observers.h"
#include "libomptarget/support/source_text.h"

#include <shared_mutex>

namespace davit {
namespace {

OffloadPolicy read_policy() {
  const std::string text = settings::kTargetOffload.text();
  if (text == "mandatory")
    return OffloadPolicy::Mandatory;
  return text == "disabled" ? OffloadPolicy::Disabled : OffloadPolicy::Default;
}

/// Mappings outlive the library that made them, and their names must too.
void copy_names(MappingTable &table) {
  const std::lock_guard lock(table.lock);
  std::unordered_map<const char *, const char *> copies{{nullptr, nullptr}};
  table.for_each([&](Mapping &mapping) {
    const auto [copy, added] = copies.emplace(mapping.name.load(), nullptr);
    if (added)
      copy->second = interned(copy->first);
    mapping.name = copy->second;
  });
}

} // namespace

Runtime::Runtime()
    : policy(read_policy()), strict(settings::kStrict.enabled()),
      zero_copy(settings::kZeroCopy.enabled() && !strict),
      gpu_shape_only(settings::kKernelShape.text() == "gpu") {}

Runtime &Runtime::create() {
  static Runtime &runtime = []() -> Runtime & {
    configure_log();
    for (const std::string &mistake : settings::mistakes())
      warn("%s", mistake.c_str());
    spread_ranks_over_devices();
    return *new Runtime;
  }();
  instance_ = &runtime;
  lifecycle::start(hooks());
  return runtime;
}

lifecycle::Hooks Runtime::hooks() {
  static constexpr auto each_open_device = [](auto step) {
    const std::span<Device *const> devices = get().known_devices();
    for (auto device = devices.rbegin(); device != devices.rend(); ++device)
      if ((*device)->opened() && !(*device)->lost) {
        const watchdog::DeviceScope scope((*device)->name.c_str());
        step(**device);
      }
  };
  return {
      .finish_deferred_work = target_tasks::finish_all,
      .drain_queues =
          [] {
            each_open_device([](Device &device) { device.opened()->finish_unattended_queues(); });
          },
      .run_device_destructors =
          [] { each_open_device([](Device &device) { get().run_destructors(device); }); },
      .flush_tools = [] { events::raise(&Observer::finish); },
      .release =
          [] {
            each_open_device([](Device &device) { get().release(device); });
            get().plugins_.deinit_all(get().known_devices());
          },
      .lock_for_fork = [] { get().registry.lock.lock(); },
      .unlock_after_fork = [] { get().registry.lock.unlock(); },
      .carry_on_in_child = [] { return get().carry_on_in_child(); },
  };
}

void Runtime::register_program(const BinaryDescriptor &binary) {
  lifecycle::note_registration(&binary);
  // This thread keeps the loader's lock, so the driver calls are left to the next offload call.
  for (const std::shared_ptr<Program> &closed : registry.close_departed(&binary))
    if (!closed->is_loaded())
      registry.remove(closed);
  note_read_only_memory();
  const auto program = std::make_shared<Program>(binary);
  uint32_t formats = 0;
  for (const ProgramImage &image : program->images) {
    DAVIT_DEBUG("registering the %s image of %s", image.target().c_str(), program->path.c_str());
    formats |= image.code.format;
  }
  if (policy != OffloadPolicy::Disabled && !fixed_)
    plugins_.load_for(formats);
  registry.add(program);
}

// A closed device holds nothing of the program's, so the host device or the host can do its work.
bool Runtime::carry_on_in_child() {
  const std::span<Device *const> devices = known_devices();
  // The timeline's file is the parent's.
  if (devices.empty() || settings::kProfile.is_set() ||
      std::ranges::any_of(devices, &Device::opened))
    return false;
  for (Device *device : devices)
    if (device->has_driver())
      device->refuse_in_child();
  plugins_.disown_drivers();
  return true;
}

void Runtime::unregister_program(const BinaryDescriptor &binary) {
  DAVIT_DEBUG("unregistering the images at %p", static_cast<const void *>(&binary));
  for (Device *device : known_devices())
    if (const auto in_use = device->use(); device->opened())
      copy_names(device->opened()->table);
  registry.mark_unregistered(&binary);
}

void Runtime::forget_closed_programs() {
  if (!registry.has_unregistered()) [[likely]]
    return;
  for (const std::shared_ptr<Program> &program : registry.close_departed()) {
    for (Device *device : known_devices()) {
      const auto in_use = device->use();
      const watchdog::DeviceScope scope(device->name.c_str());
      program->retire(*device);
    }
    registry.remove(program);
  }
}

std::span<Device *const> Runtime::known_devices() const {
  const Discovery *found = fixed_.load(std::memory_order_acquire);
  return found ? std::span<Device *const>(found->devices) : std::span<Device *const>();
}

std::span<Device *const> Runtime::discover() {
  if (policy == OffloadPolicy::Disabled)
    return {};
  forget_closed_programs();
  const auto lock = lifecycle::lock_without_loader<std::unique_lock<std::mutex>>(discovering_);
  if (const uint64_t epoch = registry.epoch(); !fixed_ && discovery_epoch_ != epoch) {
    discovery_epoch_ = epoch;
    const ProgramList programs = registry.programs();
    std::vector<const ProgramImage *> images;
    for (const std::shared_ptr<Program> &program : programs)
      for (const ProgramImage &image : program->images)
        images.push_back(&image);
    discovery_ = plugins_.discover(images, registry.requirements());
    if (!discovery_.devices.empty())
      fixed_ = &discovery_;
  }
  return known_devices();
}

std::string Runtime::why_no_device() {
  std::vector<std::string> causes;
  std::vector<std::string> targets;
  for (const std::shared_ptr<Program> &program : registry.programs()) {
    if (!program->defect.ok())
      causes.push_back(program->defect.text());
    for (const ProgramImage &image : program->images)
      if (std::ranges::count(targets, image.target()) == 0)
        targets.push_back(image.target());
  }
  if (targets.empty())
    return causes.empty() ? "the program has no device image; link it with davit-cc -fopenmp "
                            "--offload-arch=native"
                          : joined(causes, "; ");
  const std::lock_guard lock(discovering_);
  causes.insert(causes.end(), discovery_.obstacles.begin(), discovery_.obstacles.end());
  causes.emplace_back(
      "davit-info lists the devices here, and --offload-arch=native builds for them");
  return "no device can run code for " + joined(targets, " or ") + "\n  " + joined(causes, "\n  ");
}

Result<OpenDevice *> Runtime::open_and_load(Device &device) {
  start_observers(static_cast<int>(devices().size()));
  OpenDevice *open = DAVIT_UNWRAP(device.open());
  const uint64_t epoch = registry.epoch();
  for (const std::shared_ptr<Program> &program : registry.programs())
    if (!program->is_closed())
      program->load(device, static_cast<int>(devices().size()));
  open->loaded_epoch.store(epoch, std::memory_order_release);
  return open;
}

void Runtime::run_destructors(Device &device) {
  const ProgramList programs = registry.programs();
  for (auto program = programs.rbegin(); program != programs.rend(); ++program)
    (*program)->run_destructors(device);
}

void Runtime::release(Device &device) {
  const ProgramList programs = registry.programs();
  for (auto program = programs.rbegin(); program != programs.rend(); ++program)
    (*program)->unload(device);
  device.close();
}

Status Runtime::pause(Device &device, bool hard) {
  const std::unique_lock alone(device.in_use, std::try_to_lock);
  if (!alone || device.interop_objects > 0 ||
      (device.opened() && device.opened()->has_unattended_queues()))
    return failure("%s is in use; first wait for its regions and destroy its interop objects",
                   device.name.c_str());
  OpenDevice *open = device.opened();
  if (!open)
    return {};
  if (device.lost)
    return failure("%s is lost, and cannot be released", device.name.c_str());
  const watchdog::DeviceScope scope(device.name.c_str());
  const bool has_static_data = std::ranges::any_of(
      registry.programs(), [](const auto &program) { return program->has_static_data(); });
  if (!hard && (has_static_data || open->table.size() > 0 || open->has_heap() ||
                open->memory.has_allocations())) {
    open->trim();
    return {};
  }
  run_destructors(device);
  events::raise(&Observer::device_closes, device);
  release(device);
  return {};
}

} // namespace davit
