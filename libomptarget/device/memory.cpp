#include "libomptarget/device/memory.h"

#include "common/support/text.h"
#include "libomptarget/device/events.h"

#include <algorithm>

namespace davit {
namespace {

/// What may lie idle even when nothing is in use. With the queues' buffers it makes 64 MiB.
constexpr uint64_t kSpareDeviceBytes = uint64_t{40} << 20;
constexpr uint64_t kSpareHostBytes = uint64_t{2} << 20;
/// As cudaMalloc and hipMalloc promise, and the vendors' libraries assume.
constexpr size_t kProgramAlignment = 256;
/// From this size on a spare byte follows each allocation, so that a pointer to the start of the
/// next cannot be one to its end. Kernels are faster on arrays that are known not to overlap.
constexpr size_t kSmallestSetApart = size_t{64} << 10;
/// Other libraries and processes need the device too, so idle blocks stay below this share of it.
constexpr uint64_t kIdleShare = 8;
/// No device holds this much, and refusing it keeps drivers' size arithmetic from wrapping.
constexpr size_t kImpossibleSize = size_t{1} << 52;

} // namespace

DeviceMemory::DeviceMemory(DriverHandle driver, const davit_device_info &info)
    : driver_(driver), capacity_(info.memory_bytes),
      pools_{make_pool(DAVIT_MEMORY_DEVICE, kSpareDeviceBytes),
             make_pool(DAVIT_MEMORY_HOST, kSpareHostBytes),
             make_pool(DAVIT_MEMORY_SHARED, kSpareHostBytes)} {
  // Otherwise the host's use of one array would take its neighbours from a running kernel.
  if (info.flags & DAVIT_DEVICE_MIGRATES_WHOLE)
    pools_[DAVIT_MEMORY_SHARED].forgo_slabs();
}

MemoryPool DeviceMemory::make_pool(davit_memory_kind kind, uint64_t spare_bytes) {
  return {[this, kind](size_t size) { return obtain(kind, size); }, spare_bytes,
          capacity_ / kIdleShare};
}

DeviceMemory::~DeviceMemory() {
  for (const auto &[memory, size] : pinned_)
    if (driver_.plugin->memory_unpin)
      warn_if_failed(driver_.plugin->memory_unpin(driver_.device, const_cast<char *>(memory)));
}

Result<Buffer> DeviceMemory::buffer(davit_memory_kind kind, size_t size) {
  Buffer buffer = DAVIT_UNWRAP(obtain(kind, size));
  if (events::needs().sanitizes) {
    const std::lock_guard lock(mutex_);
    const auto begin = reinterpret_cast<uintptr_t>(buffer.data());
    own_buffers_.erase(own_buffers_.lower_bound(begin), own_buffers_.lower_bound(begin + size));
    own_buffers_[begin] = size;
  }
  return buffer;
}

bool DeviceMemory::is_own_buffer(uintptr_t address) {
  const std::lock_guard lock(mutex_);
  const auto after = own_buffers_.upper_bound(address);
  return after != own_buffers_.begin() &&
         address - std::prev(after)->first < std::prev(after)->second;
}

Result<Buffer> DeviceMemory::obtain(davit_memory_kind kind, size_t size) {
  const auto attempt = [&]() -> Result<Buffer> {
    if (size >= kImpossibleSize)
      return failure(DAVIT_ERROR_OUT_OF_MEMORY, "no device has that much");
    return Buffer::allocate(driver_, kind, size);
  };
  if (Result<Buffer> first = attempt(); !first.status().is(DAVIT_ERROR_OUT_OF_MEMORY))
    return first;
  trim();
  Result<Buffer> second = attempt();
  if (!second.status().is(DAVIT_ERROR_OUT_OF_MEMORY))
    return second;
  return std::move(second).status().within(
      formatted("out of memory for %s on a device with %s in all; map less data at a time",
                readable_bytes(size).c_str(), readable_bytes(capacity_).c_str()));
}

void DeviceMemory::trim() {
  for (MemoryPool &pool : pools_)
    pool.trim();
}

Result<char *> DeviceMemory::allocate(davit_memory_kind kind, size_t size) {
  // A block is left as the driver aligned it, so that MPI can share it by its own address.
  const size_t alignment = size <= MemoryPool::kLargestPiece ? kProgramAlignment : 1;
  const size_t spare = std::max<size_t>(size >= kSmallestSetApart, events::needs().guard_bytes);
  char *memory =
      DAVIT_UNWRAP(pools_[kind].take(size + (size < kImpossibleSize ? spare : 0), alignment));
  const std::lock_guard lock(mutex_);
  allocations_.emplace(memory, Allocation{size, kind});
  return memory;
}

size_t DeviceMemory::free(void *memory, bool is_kept) {
  std::unique_lock lock(mutex_);
  const auto entry = allocations_.extract(memory);
  lock.unlock();
  if (!entry)
    return 0;
  if (!is_kept)
    pools_[entry.mapped().kind].give_back(static_cast<const char *>(memory));
  return entry.mapped().size;
}

bool DeviceMemory::owns(const void *address) {
  return is_allocated(address, 1) || is_allocated(static_cast<const char *>(address) - 1, 1);
}

bool DeviceMemory::is_allocated(const void *memory, size_t size) {
  return std::ranges::any_of(pools_, [&](MemoryPool &pool) { return pool.holds(memory, size); });
}

std::span<const char> DeviceMemory::extent_around(const char *address) {
  std::unique_lock lock(mutex_);
  if (const auto after = allocations_.upper_bound(address); after != allocations_.begin()) {
    const auto &[begin, allocation] = *std::prev(after);
    if (address <= static_cast<const char *>(begin) + allocation.size)
      return {static_cast<const char *>(begin), allocation.size};
  }
  lock.unlock();
  return pools_[DAVIT_MEMORY_DEVICE].extent_around(address);
}

bool DeviceMemory::has_allocations() {
  const std::lock_guard lock(mutex_);
  return !pinned_.empty() || !allocations_.empty();
}

Status DeviceMemory::pin(void *memory, size_t size) {
  if (driver_.plugin->memory_pin)
    DAVIT_TRY(driver_.plugin->memory_pin(driver_.device, memory, size));
  const std::lock_guard lock(mutex_);
  pinned_[static_cast<char *>(memory)] = size;
  return {};
}

Status DeviceMemory::unpin(void *memory) {
  if (const std::lock_guard lock(mutex_); pinned_.erase(static_cast<char *>(memory)) == 0)
    return failure("%p was not locked; pass the address given to llvm_omp_target_lock_mem", memory);
  return driver_.plugin->memory_unpin ? driver_.plugin->memory_unpin(driver_.device, memory)
                                      : nullptr;
}

bool DeviceMemory::is_pinned(const void *memory, size_t size) {
  if (is_allocated(memory, size))
    return true;
  const auto *begin = static_cast<const char *>(memory);
  const std::lock_guard lock(mutex_);
  const auto after = pinned_.upper_bound(begin);
  return driver_.plugin->memory_pin && after != pinned_.begin() &&
         begin + size <= std::prev(after)->first + std::prev(after)->second;
}

} // namespace davit
