#include "libomptarget/device/memory.h"

#include "common/support/text.h"

#include <algorithm>
#include <bit>

namespace davit {
namespace {

constexpr size_t kFirstSlab = size_t{16} << 10;
constexpr size_t kLargestSlab = size_t{8} << 20;
/// A block keeps this much of a type's alignment, if it is that large.
constexpr size_t kPageBytes = 4096;
/// Other libraries and processes need the device too, so idle blocks stay below this share of it.
constexpr uint64_t kIdleShare = 8;
/// No device holds this much, and refusing it keeps drivers' size arithmetic from wrapping.
constexpr size_t kImpossibleSize = size_t{1} << 52;

size_t class_index(size_t size) {
  return std::bit_width(std::max<size_t>(size, DAVIT_MEMORY_ALIGNMENT) - 1);
}

} // namespace

DeviceMemory::~DeviceMemory() {
  for (const auto &[memory, size] : pinned_)
    if (driver_.plugin->memory_unpin)
      warn_if_failed(driver_.plugin->memory_unpin(driver_.device, const_cast<char *>(memory)));
}

Result<Buffer> DeviceMemory::buffer(davit_memory_kind kind, size_t size) {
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

Result<char *> DeviceMemory::add(davit_memory_kind kind, size_t size, Use use) {
  Buffer fresh = DAVIT_UNWRAP(buffer(kind, size));
  char *memory = fresh.data();
  const std::lock_guard lock(mutex_);
  allocations_.emplace(memory, Allocation{std::move(fresh), use});
  return memory;
}

Result<char *> DeviceMemory::borrow(size_t size) {
  if (size > kLargestClass)
    return borrow_block(size);
  SizeClass &size_class = classes_[class_index(size)];
  const size_t piece = size_t{1} << class_index(size);
  std::unique_lock lock(mutex_);
  if (!size_class.idle.empty()) {
    char *memory = size_class.idle.back();
    size_class.idle.pop_back();
    return memory;
  }
  if (static_cast<size_t>(size_class.slab_end - size_class.uncut) < piece) {
    const size_t bytes = std::max({kFirstSlab, 2 * piece, size_class.next_slab_bytes});
    size_class.next_slab_bytes = std::min(2 * bytes, kLargestSlab);
    lock.unlock();
    char *slab = DAVIT_UNWRAP(add(DAVIT_MEMORY_DEVICE, bytes, Use::Slab));
    lock.lock();
    size_class.uncut = reinterpret_cast<char *>(
        round_up(reinterpret_cast<uintptr_t>(slab), std::min(piece, kPageBytes)));
    size_class.slab_end = slab + bytes;
  }
  return std::exchange(size_class.uncut, size_class.uncut + piece);
}

void DeviceMemory::give_back(char *memory, size_t size) {
  if (size > kLargestClass)
    return give_back_block(memory);
  const std::lock_guard lock(mutex_);
  classes_[class_index(size)].idle.push_back(memory);
}

Result<char *> DeviceMemory::borrow_block(size_t size) {
  {
    const std::lock_guard lock(mutex_);
    const auto fit = idle_blocks_.lower_bound(size);
    if (fit != idle_blocks_.end() && fit->first - size <= size / 8) {
      idle_block_bytes_ -= fit->first;
      return idle_blocks_.extract(fit).mapped();
    }
  }
  return add(DAVIT_MEMORY_DEVICE, size, Use::Block);
}

void DeviceMemory::give_back_block(char *memory) {
  decltype(allocations_)::node_type freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  const size_t size = allocation_at(memory)->buffer.size();
  if (idle_block_bytes_ + size > capacity_ / kIdleShare) {
    freed_after_unlocking = allocations_.extract(memory);
    return;
  }
  idle_blocks_.emplace(size, memory);
  idle_block_bytes_ += size;
}

void DeviceMemory::trim() {
  decltype(allocations_) freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  for (const auto &[size, memory] : idle_blocks_)
    freed_after_unlocking.insert(allocations_.extract(memory));
  idle_blocks_.clear();
  idle_block_bytes_ = 0;
}

Result<char *> DeviceMemory::allocate(davit_memory_kind kind, size_t size) {
  return add(kind, size, Use::Program);
}

size_t DeviceMemory::free(void *memory) {
  decltype(allocations_)::node_type freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  const auto found = allocations_.find(memory);
  if (found == allocations_.end() || found->second.use != Use::Program)
    return 0;
  freed_after_unlocking = allocations_.extract(found);
  return freed_after_unlocking.mapped().buffer.size();
}

const DeviceMemory::Allocation *DeviceMemory::allocation_at(const void *address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin() || !std::prev(after)->second.buffer.contains(address))
    return nullptr;
  return &std::prev(after)->second;
}

bool DeviceMemory::owns(const void *address) {
  const std::lock_guard lock(mutex_);
  return allocation_at(address) || allocation_at(static_cast<const char *>(address) - 1);
}

bool DeviceMemory::is_allocated(const void *memory, size_t size) {
  const std::lock_guard lock(mutex_);
  const Allocation *allocation = allocation_at(memory);
  return allocation &&
         size <= static_cast<size_t>(allocation->buffer.data() + allocation->buffer.size() -
                                     static_cast<const char *>(memory));
}

bool DeviceMemory::has_allocations() {
  const std::lock_guard lock(mutex_);
  return !pinned_.empty() || std::ranges::any_of(allocations_, [](const auto &entry) {
    return entry.second.use == Use::Program;
  });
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
