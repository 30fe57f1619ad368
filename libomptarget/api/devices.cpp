// Routines that count, name, describe and pause devices.
#include "common/support/text.h"
#include "libomptarget/api/call.h"
#include "libomptarget/observers/observers.h"
#include "libomptarget/support/host_openmp.h"

#include <cstdio>

using namespace davit;

namespace {

constexpr const char *kHostUid = "HOST";
constexpr int kSoftPause = 1;
constexpr int kHardPause = 2;
/// libomp's number for omp_pause_resource_all.
constexpr int kAllDevices = -11;

/// An ICV that each device has, and libomp's routines for the host's.
struct DeviceIcv {
  std::atomic<int> Device::*own;
  int (*get_on_host)();
  void (*set_on_host)(int);

  int get(const Routine &routine, int device) const {
    const std::optional<Place> place =
        device == kInvalidDevice ? std::nullopt : routine.place(device);
    if (!place)
      return 0;
    const int value = place->is_host() ? Device::kAsOnHost : (place->device->*own).load();
    return value == Device::kAsOnHost ? get_on_host() : value;
  }

  void set(const Routine &routine, int value, int device) const {
    const std::optional<Place> place = routine.place(device);
    if (!place)
      return;
    if (value < 0)
      routine.succeeded(failure("%d is ignored; give a positive number", value));
    else if (place->is_host())
      set_on_host(value);
    else
      place->device->*own = value;
  }
};

constexpr DeviceIcv kMaxTeams{&Device::max_teams, omp_get_max_teams, omp_set_num_teams};
constexpr DeviceIcv kTeamsThreadLimit{&Device::teams_thread_limit, omp_get_teams_thread_limit,
                                      omp_set_teams_thread_limit};

} // namespace

DAVIT_API int omp_get_num_devices() {
  // The count stays as the program saw it, also in a forked child and after shutdown.
  const Gate gate(Gate::Purpose::Bookkeeping);
  const bool open = gate.entry() == Gate::Entry::Open;
  return static_cast<int>(
      (open ? Runtime::get().devices() : Runtime::get().known_devices()).size());
}

/// libomp's own omp_get_num_devices asks this.
DAVIT_API int __tgt_get_num_devices() { return omp_get_num_devices(); }
DAVIT_API int omp_get_initial_device() { return omp_get_num_devices(); }
DAVIT_API int omp_get_device_num() { return omp_get_num_devices(); }

DAVIT_API const char *omp_get_uid_from_device(int device) {
  DAVIT_ROUTINE(routine);
  const std::optional<Place> place =
      device == kInvalidDevice ? std::nullopt : routine.place(device);
  if (!place)
    return nullptr;
  return place->is_host() ? kHostUid : place->device->uid.c_str();
}

DAVIT_API int omp_get_device_from_uid(const char *uid) {
  DAVIT_ROUTINE(routine);
  if (!uid || !routine.is_open())
    return kInvalidDevice;
  for (const Device *device : Runtime::get().devices())
    if (device->uid == uid)
      return device->number;
  return std::string_view(uid) == kHostUid ? omp_get_num_devices()
                                           : static_cast<int>(kInvalidDevice);
}

DAVIT_API int omp_get_device_num_teams(int device) {
  DAVIT_ROUTINE(routine);
  return kMaxTeams.get(routine, device);
}

DAVIT_API void omp_set_device_num_teams(int count, int device) {
  DAVIT_ROUTINE(routine);
  kMaxTeams.set(routine, count, device);
}

DAVIT_API int omp_get_device_teams_thread_limit(int device) {
  DAVIT_ROUTINE(routine);
  return kTeamsThreadLimit.get(routine, device);
}

DAVIT_API void omp_set_device_teams_thread_limit(int limit, int device) {
  DAVIT_ROUTINE(routine);
  kTeamsThreadLimit.set(routine, limit, device);
}

DAVIT_API int omp_get_max_progress_width(int device) {
  DAVIT_ROUTINE(routine);
  const std::optional<Place> place = routine.place(device);
  if (!place)
    return 0;
  return place->is_host() ? 1 : static_cast<int>(std::max(place->device->info.warp_size, 1U));
}

/// Davit's own: the name that the driver gives the device.
DAVIT_API const char *ompx_get_device_name(int device) {
  DAVIT_ROUTINE(routine);
  const std::optional<Place> place = routine.place(device);
  if (!place)
    return nullptr;
  return place->is_host() ? "the host" : place->device->info.name;
}

/// libomp's omp_pause_resource and omp_pause_resource_all call this.
DAVIT_API int tgt_pause_resource(int kind, int number) {
  const Routine routine("omp_pause_resource", __builtin_return_address(0));
  if (!routine.is_open() || (kind != kSoftPause && kind != kHardPause))
    return 1;
  Runtime &runtime = Runtime::get();
  const auto pause = [&](Device &device) {
    return routine.succeeded(runtime.pause(device, kind == kHardPause));
  };
  if (number != kAllDevices) {
    const std::optional<Place> place = routine.place(number);
    return place && (place->is_host() || pause(*place->device)) ? 0 : 1;
  }
  int failures = 0;
  for (Device *device : runtime.known_devices())
    failures += pause(*device) ? 0 : 1;
  return failures;
}

DAVIT_API int __tgt_print_device_info(int64_t number) {
  DAVIT_ROUTINE(routine);
  const std::optional<Place> place = routine.place(static_cast<int>(number));
  if (!place || place->is_host())
    return 0;
  const davit_device_info &info = place->device->info;
  std::printf("%s: %s, %u compute units, %s, driver %s\n", place->device->name.c_str(), info.arch,
              info.compute_units, readable_bytes(info.memory_bytes).c_str(), info.driver_version);
  return 1;
}

DAVIT_API void __tgt_set_info_flag(uint32_t flags) {
  if (DAVIT_ROUTINE(routine); routine.is_open()) {
    Runtime::get();
    set_info_flags(flags);
  }
}

DAVIT_API void ompx_dump_mapping_tables() {
  if (DAVIT_ROUTINE(routine); routine.is_open())
    for (Device *device : Runtime::get().known_devices()) {
      const DeviceUse use(*device);
      dump_mapping_table(*device);
    }
}
