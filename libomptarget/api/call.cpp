#include "libomptarget/api/call.h"

#include "libomptarget/device/fortran_statements.h"
#include "libomptarget/support/host_openmp.h"
#include "libomptarget/support/source_text.h"

#include <cinttypes>

namespace davit {
namespace {

/// omp_initial_device, in a routine.
constexpr int kInitialDevice = -1;

std::string describe(const Construct &construct) {
  std::string text = std::string(construct.title()) + " at " + place_of(construct.location);
  return construct.device ? text + " on " + construct.device->name : text;
}

/// OpenMP lets the host stand in for a device that is not available, unless offloading is
/// mandatory.
[[gnu::cold]] void fall_back(const Runtime &runtime, const Construct &construct,
                             const Status &why) {
  if (runtime.policy == OffloadPolicy::Mandatory)
    fail(construct, why.clone().within("OMP_TARGET_OFFLOAD is mandatory"));
  static constinit std::atomic<bool> warned = false;
  if (!warned.exchange(true))
    warn("%s runs on the host (OMP_TARGET_OFFLOAD=disabled does so without this message): %s",
         describe(construct).c_str(), why.text().c_str());
}

Status no_such_device(int64_t number, size_t count) {
  return failure("there is no device %" PRId64 "; there are %zu, numbered from 0, and %zu is the "
                 "host; check the device number and OMP_DEFAULT_DEVICE",
                 number, count, count);
}

} // namespace

Status unknown_region(const Runtime &runtime) {
  for (const std::shared_ptr<Program> &program : runtime.registry.programs())
    if (!program->defect.ok())
      return program->defect.clone();
  return failure("the region is in no registered image; link its file with davit-cc -fopenmp and "
                 "the --offload-arch that it was compiled with");
}

void fail(const Construct &construct, const Status &status) {
  fortran::stop_if_requested();
  // Threads that fail for one reason would each say so.
  static constinit std::atomic<bool> said = false;
  if (!said.exchange(true))
    log_line("error: ", "%s: %s", describe(construct).c_str(), status.text().c_str());
  lifecycle::exit_with_failure();
}

Device *choose_device(Runtime &runtime, const Construct &construct, int64_t number) {
  const std::span<Device *const> devices = runtime.devices();
  const bool is_default = number == kDefaultDevice;
  if (is_default)
    number = omp_get_default_device();
  if (static_cast<uint64_t>(number) < devices.size()) [[likely]]
    return devices[static_cast<size_t>(number)];

  const bool is_host = number == kInitialDevice || static_cast<uint64_t>(number) == devices.size();
  if (runtime.policy == OffloadPolicy::Disabled || (is_host && !(is_default && devices.empty())))
    return nullptr;
  if (number == kInvalidDevice)
    fail(construct, failure("the device number is omp_invalid_device; give a valid one"));
  static constinit std::atomic<bool> explained = false;
  if (runtime.policy == OffloadPolicy::Mandatory || !explained.exchange(true))
    fall_back(runtime, construct,
              devices.empty() ? failure("%s", runtime.why_no_device().c_str())
                              : no_such_device(number, devices.size()));
  return nullptr;
}

void handle_failure(Runtime &runtime, const Construct &construct, const Status &status) {
  if (!construct.device->never_opened())
    fail(construct, status);
  fall_back(runtime, construct, status);
}

std::optional<Place> Routine::place(int number) const {
  if (!is_open())
    return std::nullopt;
  const std::span<Device *const> devices = Runtime::get().devices();
  if (static_cast<size_t>(number) < devices.size())
    return Place{devices[static_cast<size_t>(number)]};
  if (number == kInitialDevice || static_cast<size_t>(number) == devices.size())
    return Place{};
  const Status status = no_such_device(number, devices.size());
  if (Runtime::get().policy == OffloadPolicy::Mandatory || number == kInvalidDevice) {
    log_line("error: ", "%s: %s", name_, status.text().c_str());
    lifecycle::exit_with_failure();
  }
  succeeded(status);
  return std::nullopt;
}

bool Routine::succeeded(const Status &status) const {
  if (!status.ok())
    warn("%s: %s", name_, status.text().c_str());
  return status.ok();
}

} // namespace davit
