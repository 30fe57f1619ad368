#include "libomptarget/launch/region.h"

#include "libomptarget/images/program.h"
#include "libomptarget/support/host_openmp.h"

#include <cstring>

namespace davit {
namespace {

using Role = MapItem::Role;

/// Puts all private and firstprivate aggregates into one block, which takes one copy.
Status place_privates(std::span<MapItem> items, Queue &queue) {
  struct Placed {
    MapItem *item;
    uint64_t offset;
  };
  absl::InlinedVector<Placed, 8> placed;
  uint64_t size = 0;
  uint64_t alignment = DAVIT_MEMORY_ALIGNMENT;
  for (MapItem &item : items)
    if (item.role == Role::Private) {
      alignment = std::max(alignment, alignment_of(item.begin));
      placed.push_back({&item, round_up(size, alignment_of(item.begin))});
      size = placed.back().offset + std::max<uint64_t>(item.size, 1);
    }
  if (placed.empty()) [[likely]]
    return {};

  char *block = DAVIT_UNWRAP(queue.device_temporary(size, alignment));
  char *staged = queue.temporary(size);
  const auto device_address = [&](const Placed &place, uintptr_t host) {
    return reinterpret_cast<uintptr_t>(block + place.offset) + (host - place.item->begin);
  };
  const auto holder_of = [&](uintptr_t host) -> const Placed * {
    const auto *found = std::ranges::find_if(
        placed, [&](const Placed &place) { return host - place.item->begin < place.item->size; });
    return found == placed.end() ? nullptr : found;
  };
  for (const Placed &place : placed) {
    MapItem &item = *place.item;
    std::memcpy(staged + place.offset, reinterpret_cast<const void *>(item.begin), item.size);
    item.device_base = device_address(place, item.base);
  }
  // What a lambda captured by reference is either mapped or private too.
  for (const MapItem &item : items)
    if (const Placed *lambda = item.role == Role::Capture ? holder_of(item.pointer) : nullptr) {
      const Placed *captured = holder_of(item.begin);
      const uintptr_t value = captured ? device_address(*captured, item.base) : item.device_base;
      std::memcpy(staged + lambda->offset + (item.pointer - lambda->item->begin), &value,
                  sizeof value);
    }
  const MapItem &first = *placed.front().item;
  return queue.upload(block, staged, size,
                      {reinterpret_cast<const void *>(first.begin), first.name});
}

LaunchRequest request_of(const KernelArguments &arguments, const Device &device,
                         bool gpu_shape_only) {
  LaunchRequest request{.trip_count = arguments.trip_count, .gpu_shape_only = gpu_shape_only};
  std::ranges::copy(arguments.teams, request.teams);
  std::ranges::copy(arguments.threads, request.threads);
  // Host code asks libomp itself.
  const bool asks_host = !(device.info.formats & DAVIT_CODE_HOST_ELF);
  const auto value_of = [&](int own, int (*on_host)()) {
    return static_cast<uint32_t>(own != Device::kAsOnHost ? own : asks_host ? on_host() : 0);
  };
  request.max_teams = value_of(device.max_teams, omp_get_max_teams);
  request.teams_thread_limit = value_of(device.teams_thread_limit, omp_get_teams_thread_limit);
  return request;
}

// A construct takes its region from the registry, whose entries are all whole Regions.
const Region &region_of(const Construct &construct) {
  return static_cast<const Region &>(*construct.region);
}

MapArrays arrays_of(const KernelArguments &arguments) {
  return {static_cast<int32_t>(arguments.count),
          arguments.bases,
          arguments.begins,
          arguments.sizes,
          arguments.types,
          arguments.names,
          arguments.mappers};
}

Result<LoadedImage *> image_for(const Construct &construct) {
  return region_of(construct).program->image_on(*construct.device);
}

[[gnu::always_inline]] inline Status start_region(const Construct &construct, LoadedImage &image,
                                                  const KernelArguments &arguments,
                                                  DataEnvironment &environment,
                                                  bool gpu_shape_only) {
  DAVIT_TRY(environment.enter_region());
  Queue &queue = *DAVIT_UNWRAP(environment.queue().get());
  DAVIT_TRY(place_privates(environment.items(), queue));
  absl::InlinedVector<uint64_t, 32> values;
  absl::InlinedVector<const MapItem *, 32> items;
  for (const MapItem &item : environment.items())
    if (item.has(map::kKernelArgument)) {
      values.push_back(item.device_base);
      items.push_back(&item);
    }
  const Region &region = region_of(construct);
  return image.launch(queue, {region.kernel, region.label, values,
                              request_of(arguments, *construct.device, gpu_shape_only),
                              arguments.group_memory_bytes, items});
}

} // namespace

Status run_region(Construct &construct, const KernelArguments &arguments, MappingPolicy policy,
                  bool gpu_shape_only) {
  LoadedImage &image = *DAVIT_UNWRAP(image_for(construct));
  const MapArrays arrays = arrays_of(arguments);
  DataEnvironment environment(*construct.device->opened(), construct, arrays, policy);
  DAVIT_TRY(start_region(construct, image, arguments, environment, gpu_shape_only));
  return environment.leave_region();
}

Result<bool> queue_region(TaskRun &run, Construct &construct, const KernelArguments &arguments,
                          MappingPolicy policy, bool gpu_shape_only) {
  LoadedImage &image = *DAVIT_UNWRAP(image_for(construct));
  return run.try_queue(construct, arrays_of(arguments), policy, [&](DataEnvironment &environment) {
    return start_region(construct, image, arguments, environment, gpu_shape_only);
  });
}

} // namespace davit
