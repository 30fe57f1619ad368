#include "libomptarget/device/plugins.h"

#include "common/support/settings.h"
#include "common/support/text.h"
#include "libomptarget/device/unified_memory.h"
#include "libomptarget/lifecycle/watchdog.h"
#include "libomptarget/process/loaded_object.h"

#include <algorithm>
#include <climits>
#include <cstdlib>

namespace davit {
namespace {

constinit davit_host services{.size = sizeof(davit_host),
                              .trace = [](const char *line) { log_line("", "%s", line); },
                              .call_begins = watchdog::call_begins,
                              .call_ends = watchdog::call_ends,
                              .set_driver_variable = driver_calls::set_variable};

/// Beside the real file of this library, wherever a link to it lies.
std::string own_plugin_folder() {
  char real[PATH_MAX];
  const std::optional<LoadedObject> self = LoadedObject::containing(&services);
  if (!self || !realpath(self->path(), real))
    return {};
  const std::string_view path = real;
  return std::string(path.substr(0, path.rfind('/'))) + "/davit";
}

DriverLoadScope::Kind scope_for(const PluginFile &file, DriverLoadScope::Kind with_driver) {
  return file.formats == DAVIT_CODE_HOST_ELF ? DriverLoadScope::Kind::None : with_driver;
}

bool has_driver(const davit_plugin &table) { return table.formats != DAVIT_CODE_HOST_ELF; }

/// Intel's GPU driver moves shared memory to the host in a handler for SIGSEGV.
bool may_migrate_by_faults(const DeviceCandidate &device) {
  return !device.is_cpu() && (device.info.formats & DAVIT_CODE_SPIRV);
}

Status check_usable(const davit_plugin &plugin, const DeviceCandidate &candidate,
                    std::span<const ProgramImage *const> images, uint64_t requirements) {
  if (candidate.info.unusable)
    return failure("%s", candidate.info.unusable);
  if (requirements & kRequiresUnifiedSharedMemory)
    DAVIT_TRY(check_unified_memory(candidate.info));
  Status refusal;
  for (const ProgramImage *image : images) {
    Status status = check_code(plugin, candidate.index, candidate.info, image->code);
    if (status.ok())
      return {};
    refusal.also(std::move(status).within("cannot run the image for " + image->target()));
  }
  return refusal.ok() ? failure("the program has no image") : std::move(refusal);
}

} // namespace

Plugins::Plugins() : own_folder_(own_plugin_folder()) {
  services.trace_level = debug_level();
  std::vector<std::string> mistakes;
  const std::vector<PluginFile> files = find_plugins(own_folder_, mistakes);
  for (const PluginFile &file : files)
    slots_.emplace_back(file);
  selection_ = std::make_unique<const DeviceSelection>(files);
  for (const std::string &mistake : mistakes)
    warn("%s", mistake.c_str());
}

void Plugins::load_for(uint32_t formats) {
  for (Slot &slot : slots_) {
    if (!(slot.file.formats & formats) || !selection_->wants_plugin(slot.file.name))
      continue;
    const auto open = [&]() -> Result<std::unique_ptr<Opened>> {
      DAVIT_DEBUG("init: loading plugin %s from %s", slot.file.name.c_str(),
                  slot.file.path.c_str());
      DriverLoadScope scope(scope_for(slot.file, DriverLoadScope::Kind::Load));
      auto opened = std::make_unique<Opened>();
      Result<davit_plugin> table = open_plugin(slot.file);
      if (table.ok())
        opened->table = *table;
      scope.include_loaded(opened->table.driver_symbols);
      opened->problem = table.ok() ? Status(table->load(&services)) : std::move(table).status();
      return opened;
    };
    slot.opened.get(open).status().ignore();
  }
}

Status Plugins::start(Slot &slot) {
  Opened &opened = *slot.opened.peek();
  if (opened.problem.ok() && !slot.started) {
    DAVIT_DEBUG("init: starting plugin %s", slot.file.name.c_str());
    lifecycle::mark_first_use();
    const davit_plugin &table = opened.table;
    if (has_driver(table) && !(table.flags & DAVIT_PLUGIN_THREADS_AVOID_LOADER))
      lifecycle::lend_loader_lock();
    const watchdog::DeviceScope scope(slot.file.name.c_str());
    DriverLoadScope loading(scope_for(slot.file, DriverLoadScope::Kind::Start));
    loading.include_loaded(table.driver_symbols);
    driver_calls::guard_signals(/*except_faults=*/true);
    uint32_t count = 0;
    opened.problem = table.init(&count);
    slot.started = opened.problem.ok();
    loading.include_loaded(table.driver_symbols);
    for (uint32_t index = 0; slot.started && index < count; ++index) {
      Found &found = slot.devices.emplace_back(
          Found{{slot.file.name, index, {.size = sizeof(davit_device_info)}}});
      found.problem = table.device_info(index, &found.candidate.info);
      driver_handles_faults_ |= may_migrate_by_faults(found.candidate);
    }
    driver_calls::guard_signals(driver_handles_faults_);
  }
  if (slot.started && slot.devices.empty())
    return failure(DAVIT_ERROR_NO_DRIVER, "its driver finds no device");
  return opened.problem.clone();
}

void Plugins::stop(Slot &slot) {
  if (!std::exchange(slot.started, false))
    return;
  DAVIT_DEBUG("deinit: stopping plugin %s", slot.file.name.c_str());
  const watchdog::DeviceScope scope(slot.file.name.c_str());
  warn_if_failed(slot.opened.peek()->table.deinit());
}

Discovery Plugins::discover(std::span<const ProgramImage *const> images, uint64_t requirements) {
  Discovery discovery;
  std::vector<std::string> faults;
  const auto note = [&](const std::string &who, const Status &status, bool is_fault) {
    DAVIT_DEBUG("init: %s: %s", who.c_str(), status.text().c_str());
    discovery.obstacles.push_back(who + ": " + status.text());
    if (is_fault)
      faults.push_back(discovery.obstacles.back());
  };
  std::vector<DeviceCandidate> seen;
  std::vector<DeviceCandidate> candidates;
  std::vector<const davit_plugin *> owners;
  for (Slot &slot : slots_) {
    if (!slot.opened.peek())
      continue;
    if (const Status status = start(slot); !status.ok())
      note("plugin " + slot.file.name, status, !status.is(DAVIT_ERROR_NO_DRIVER));
    const davit_plugin &table = slot.opened.peek()->table;
    for (const auto &[candidate, problem] : slot.devices) {
      if (!problem.ok()) {
        note(formatted("%s device %u", table.name, candidate.index), problem, true);
        continue;
      }
      seen.push_back(candidate);
      if (const Status why = check_usable(table, candidate, images, requirements); !why.ok()) {
        note(formatted("%s (%s)", candidate.info.name, table.name), why, false);
      } else {
        candidates.push_back(candidate);
        owners.push_back(&table);
      }
    }
  }

  if (!std::exchange(selection_is_checked_, true))
    for (const std::string &mistake : selection_->mistakes(seen))
      warn("%s", mistake.c_str());
  std::vector<size_t> numbered = selection_->choose(candidates);
  numbered.resize(std::min(numbered.size(), Device::kMostDevices));
  for (const size_t chosen : numbered) {
    const DeviceCandidate &candidate = candidates[chosen];
    discovery.devices.push_back(new Device(static_cast<int>(discovery.devices.size()),
                                           *owners[chosen], candidate.index, candidate.info));
    DAVIT_DEBUG("init: found %s", discovery.devices.back()->name.c_str());
  }
  if (slots_.empty())
    discovery.obstacles.push_back("there is no plugin in " + own_folder_ + "; reinstall Davit");
  else if (!selection_->is_default() && (discovery.obstacles.empty() || !candidates.empty()))
    discovery.obstacles.push_back(
        selection_->description() +
        " selects no device that has an image; change it, or build for its device too" +
        (settings::kDevices.is_set() ? formatted(". %s", DeviceSelection::kValidForms) : ""));
  // With no device, they are all in the one message about that.
  if (!discovery.devices.empty())
    for (const std::string &fault : faults)
      warn("%s", fault.c_str());
  return discovery;
}

void Plugins::disown_drivers() {
  for (Slot &slot : slots_)
    if (slot.started && has_driver(slot.opened.peek()->table))
      slot.started = false;
}

void Plugins::deinit_all(std::span<Device *const> devices) {
  for (size_t i = slots_.size(); i > 0; --i) {
    Slot &slot = slots_[i - 1];
    const bool has_open_device =
        slot.started && std::ranges::any_of(devices, [&](Device *device) {
          return device->opened() && &device->plugin == &slot.opened.peek()->table;
        });
    if (!has_open_device)
      stop(slot);
  }
}

} // namespace davit
