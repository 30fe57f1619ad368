#include "libomptarget/sanitizer/sanitizer.h"

#include "libomptarget/lifecycle/lifecycle.h"
#include "libomptarget/sanitizer/tracker.h"

namespace davit::sanitizer {
namespace {

constinit thread_local bool holds_lock = false;
constinit Tracker *instance = nullptr;
/// The host's flags of each. Only constructors use this, under the loader's lock.
constinit std::vector<std::span<uint8_t>> *variables = nullptr;

} // namespace

Tracker::Lock::Lock(Tracker &tracker)
    : lock_(lifecycle::lock_without_loader<std::unique_lock<std::mutex>>(tracker.mutex_)) {
  holds_lock = true;
}

Tracker::Lock::~Lock() { holds_lock = false; }
bool Tracker::Lock::is_held() { return holds_lock; }

Result<uint8_t *> start() {
  static constinit uint8_t *shadow = nullptr;
  if (shadow)
    return shadow;
  shadow = DAVIT_UNWRAP(host_shadow::start());
  variables = new std::vector<std::span<uint8_t>>;
  events::require({.synchronous = true, .guard_bytes = kGuardBytes, .sanitizes = true});
  events::subscribe(*(instance = new Tracker));
  return shadow;
}

void watch_variable(const void *address, uint64_t bytes) {
  for (uint8_t &flags : host_shadow::of(reinterpret_cast<uintptr_t>(address), bytes))
    flags = flags ? flags : host_shadow::kWatched;
  variables->push_back(host_shadow::of(reinterpret_cast<uintptr_t>(address), bytes));
}

void forget_writes_to_variables() {
  if (host_shadow::has_writes())
    for (const std::span<uint8_t> variable : *variables)
      for (uint8_t &flags : variable)
        flags = host_shadow::writes_in(flags) ? host_shadow::kWatched : flags;
}

Status run_kernel(const Construct &region, std::span<const MapItem> items, Queue &queue,
                  absl::FunctionRef<Status(uint64_t)> launch) {
  return instance->run_kernel(region, items, queue, launch);
}

Result<uint64_t> idle_launch(Device &device) {
  if (!instance)
    return failure("its device code was built with -fsanitize=offload, but its host code was not");
  return instance->idle_launch(device);
}

bool check_access(uintptr_t address, uint64_t bytes, HostSite &site) {
  return holds_lock || instance->check({address, bytes, site});
}

void lend(uintptr_t pointer) {
  if (!holds_lock)
    instance->lend(pointer);
}

void synchronise() {
  if (!holds_lock)
    instance->synchronise();
}

void await(std::span<const Dependence> dependences) {
  if (!holds_lock)
    instance->await(dependences);
}

void note_target_task(const HostTask *closure, std::span<const Dependence> dependences,
                      bool sees_host_tasks) {
  if (!holds_lock)
    instance->note_target_task(closure, dependences, sees_host_tasks);
}

void note_host_task(std::span<const Dependence> dependences) {
  if (!holds_lock)
    instance->note_host_task(dependences);
}

} // namespace davit::sanitizer
