#include "libomptarget/geometry.h"

#include <algorithm>

namespace davit {

size_t choose_variant(const Image::Kernel &kernel, const davit_device_info &device,
                      const LaunchRequest &request) {
  const bool cpu =
      (device.flags & DAVIT_DEVICE_CPU) && !request.gpu_shape_only && request.threads[0] <= 1;
  const KernelShape wanted = cpu ? KernelShape::Cpu : KernelShape::Gpu;
  for (size_t i = 0; i < kernel.variants.size(); ++i)
    if (kernel.variants[i].traits.shape == wanted)
      return i;
  return 0;
}

Geometry choose_geometry(const KernelTraits &traits, const davit_kernel_info &kernel,
                         const davit_device_info &device, const LaunchRequest &request) {
  Geometry geometry;
  uint32_t threads = request.threads[0] ? request.threads[0] : 128;
  for (const uint32_t limit : {traits.max_threads, kernel.max_group_size})
    if (limit)
      threads = std::min(threads, limit);
  geometry.group_size[0] = traits.shape == KernelShape::Cpu ? 1 : threads;
  geometry.groups[0] = request.teams[0] ? request.teams[0] : std::max(device.compute_units, 1U);
  return geometry;
}

} // namespace davit
