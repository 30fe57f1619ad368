#include "libomptarget/launch/region.h"

#include "libomptarget/images/program.h"
#include "libomptarget/launch/captures.h"
#include "libomptarget/sanitizer/sanitizer.h"
#include "libomptarget/support/host_openmp.h"

namespace davit {
namespace {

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
  return {static_cast<int32_t>(arguments.item_count()),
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
  const Region &region = region_of(construct);
  KernelCall call{.kernel = region.kernel,
                  .label = region.label,
                  .request = request_of(arguments, *construct.device, gpu_shape_only),
                  .group_memory_bytes = arguments.group_memory_bytes,
                  .is_queued = construct.is_queued,
                  .is_of_clang_23 = arguments.version == KernelArguments::kClang23};
  Captures captures;
  if (!environment.items().empty()) {
    DAVIT_TRY(collect_captures(environment.items(), image.facts_of(call.kernel, call.request),
                               queue, captures));
    call.arguments = captures.values;
    call.items = captures.items;
  }
  if (!sanitizer::is_on()) [[likely]]
    return image.launch(queue, call);
  return sanitizer::run_kernel(construct, environment.items(), queue, [&](uint64_t launch) {
    call.sanitizer = launch;
    return image.launch(queue, call);
  });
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
