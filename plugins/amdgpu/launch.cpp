// Turns a launch into kernel arguments and an AQL dispatch packet.
#include "plugins/amdgpu/module.h"
#include "plugins/amdgpu/queue.h"

#include <atomic>
#include <cinttypes>
#include <cstring>

namespace davit::amdgpu {
namespace {

/// A bad packet would stop the hardware queue for good, so everything is checked first.
Status check_geometry(const Gpu &gpu, const KernelMetadata &kernel, const davit_launch &launch) {
  const uint32_t limit = std::min(kernel.max_group_size, gpu.info.max_group_size);
  uint64_t threads = 1;
  for (int i = 0; i < 3; ++i) {
    threads *= launch.group_size[i];
    if (threads > limit)
      return failure("%s takes at most %u threads in a group", kernel.name.c_str(), limit);
    const uint64_t grid = uint64_t{launch.groups[i]} * launch.group_size[i];
    if (grid == 0 || grid > UINT32_MAX)
      return failure("a grid takes 1 to %u threads in each dimension, not %" PRIu64, UINT32_MAX,
                     grid);
  }
  const uint64_t group_memory =
      uint64_t{kernel.group_memory_bytes} + launch.dynamic_group_memory_bytes;
  if (group_memory > gpu.info.group_memory_bytes)
    return failure("%s needs %" PRIu64 " bytes of group memory, but the GPU has %" PRIu64,
                   kernel.name.c_str(), group_memory, gpu.info.group_memory_bytes);
  return {};
}

Status check_arguments(const KernelMetadata &kernel, const davit_launch &launch) {
  if (launch.argument_count != kernel.arguments.size())
    return failure("%s takes %zu arguments, not %u", kernel.name.c_str(), kernel.arguments.size(),
                   launch.argument_count);
  for (uint32_t i = 0; i < launch.argument_count; ++i)
    if (launch.argument_sizes[i] != kernel.arguments[i].size)
      return failure("argument %u of %s has %u bytes, not %zu", i, kernel.name.c_str(),
                     kernel.arguments[i].size, launch.argument_sizes[i]);
  if (kernel.argument_bytes >= BlockPool::kLargest)
    return failure("%s has over %zu bytes of arguments", kernel.name.c_str(), BlockPool::kLargest);
  return {};
}

uint16_t dimensions_of(const davit_launch &launch) {
  const auto is_used = [&](int i) { return launch.groups[i] > 1 || launch.group_size[i] > 1; };
  return is_used(2) ? 3 : is_used(1) ? 2 : 1;
}

uint64_t value_of(const HiddenArgument &argument, const davit_launch &launch, hsa_queue_t *queue) {
  switch (argument.value) {
  case Hidden::GroupCount:
    return launch.groups[argument.dimension];
  case Hidden::GroupSize:
    return launch.group_size[argument.dimension];
  case Hidden::GridDimensions:
    return dimensions_of(launch);
  case Hidden::DynamicGroupMemory:
    return launch.dynamic_group_memory_bytes;
  case Hidden::QueueAddress:
    return reinterpret_cast<uint64_t>(queue);
  }
  return 0;
}

void write_arguments(char *block, const KernelMetadata &kernel, const davit_launch &launch,
                     hsa_queue_t *queue) {
  std::memset(block, 0, kernel.argument_bytes);
  for (uint32_t i = 0; i < launch.argument_count; ++i)
    std::memcpy(block + kernel.arguments[i].offset, launch.arguments[i], kernel.arguments[i].size);
  for (const HiddenArgument &argument : kernel.hidden) {
    const uint64_t value = value_of(argument, launch, queue);
    std::memcpy(block + argument.slot.offset, &value, argument.slot.size);
  }
}

/// Fills in whatever the kernel has room for after LLVM's hidden arguments.
void append_arguments(char *block, const KernelMetadata &kernel, const davit_launch &launch,
                      davit_device &device) {
  if (kernel.hidden.empty() || kernel.hidden.front().value != Hidden::GroupCount)
    return;
  const size_t hidden = kernel.hidden.front().slot.offset;
  if (hidden + kAmdAllocationsOffset > kernel.argument_bytes)
    return;
  std::memcpy(block + hidden + kAmdClockHertzOffset, &device.gpu.info.clock_hertz,
              sizeof(uint64_t));
  const size_t room =
      (kernel.argument_bytes - hidden - kAmdAllocationsOffset) / sizeof(AmdAllocation);
  for (size_t i = 0; i < std::min<size_t>(room, launch.argument_count); ++i) {
    uint64_t address = 0;
    std::memcpy(&address, launch.arguments[i], std::min(sizeof address, launch.argument_sizes[i]));
    const AmdAllocation allocation = device.allocations.around(address);
    std::memcpy(block + hidden + kAmdAllocationsOffset + i * sizeof allocation, &allocation,
                sizeof allocation);
  }
}

/// Writes to a GPU are posted, and a packet could overtake them. A read cannot, so when the value
/// written here has been read back, the earlier writes have arrived.
template <class Word> void write_and_read_back(Word &on_gpu) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  __atomic_store_n(static_cast<volatile Word *>(&on_gpu), 1, __ATOMIC_RELAXED);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  __atomic_load_n(static_cast<volatile Word *>(&on_gpu), __ATOMIC_RELAXED);
}

} // namespace

Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done) {
  davit_device &device = queue->device;
  const KernelMetadata &metadata = kernel->metadata;
  DAVIT_TRY(check_geometry(device.gpu, metadata, *launch));
  DAVIT_TRY(check_arguments(metadata, *launch));
  HardwareQueue &hardware = *DAVIT_UNWRAP(queue->hardware_queue());
  BlockPool::Block arguments = DAVIT_UNWRAP(device.arguments.take(metadata.argument_bytes + 1));
  write_arguments(arguments.get(), metadata, *launch, hardware.handle());
  append_arguments(arguments.get(), metadata, *launch, device);
  if (device.gpu.has_arguments_on_device)
    write_and_read_back(arguments.get()[metadata.argument_bytes]);
  if (device.gpu.host_write_flush)
    write_and_read_back(*device.gpu.host_write_flush);
  const uint32_t *size = launch->group_size;
  const hsa_kernel_dispatch_packet_t packet{
      .setup = dimensions_of(*launch),
      .workgroup_size_x = uint16_t(size[0]),
      .workgroup_size_y = uint16_t(size[1]),
      .workgroup_size_z = uint16_t(size[2]),
      .grid_size_x = launch->groups[0] * size[0],
      .grid_size_y = launch->groups[1] * size[1],
      .grid_size_z = launch->groups[2] * size[2],
      .private_segment_size = kernel->private_bytes,
      .group_segment_size = metadata.group_memory_bytes + launch->dynamic_group_memory_bytes,
      .kernel_object = kernel->object,
      .kernarg_address = arguments.get()};
  DAVIT_TRY(queue->submit_kernel(hardware, packet, metadata.name.c_str(), std::move(arguments),
                                 done != nullptr));
  if (done)
    *done = new davit_event{device, davit_event::Kind::Kernel, nullptr, queue->latest()};
  return {};
}

} // namespace davit::amdgpu
