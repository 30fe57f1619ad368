// All of one device's memory.
#pragma once

#include "libomptarget/device/memory_pool.h"

#include <absl/container/btree_map.h>

#include <cstdint>
#include <map>
#include <mutex>

namespace davit {

class DeviceMemory {
public:
  DeviceMemory(DriverHandle driver, const davit_device_info &info);
  ~DeviceMemory();

  /// Pooled device memory, for mappings and temporaries. See MemoryPool.
  Result<char *> borrow(size_t size, size_t alignment = DAVIT_MEMORY_ALIGNMENT) {
    return pools_[DAVIT_MEMORY_DEVICE].take(size, alignment);
  }
  void give_back(const char *address) { pools_[DAVIT_MEMORY_DEVICE].give_back(address); }

  /// Pooled memory that the program itself owns.
  Result<char *> allocate(davit_memory_kind kind, size_t size);
  /// The size that was freed; 0 if `memory` is not from `allocate`. What `is_kept` is left for
  /// `give_back`.
  size_t free(void *memory, bool is_kept = false);

  /// For the runtime's own use. Like the above, it empties the pools before it gives up.
  Result<Buffer> buffer(davit_memory_kind kind, size_t size);

  /// Whether the address is or was in one of those. Known only under the sanitizer.
  bool is_own_buffer(uintptr_t address);

  Status pin(void *memory, size_t size);
  Status unpin(void *memory);
  /// Whether the device's copy engine can use this host range directly.
  bool is_pinned(const void *memory, size_t size);
  /// Whether the range lies in the memory that `borrow` and `allocate` draw on.
  bool is_allocated(const void *memory, size_t size);
  /// Whether this is inside, or at the end of, such memory.
  bool owns(const void *address);
  /// All of the allocation or mapping that holds the address, and perhaps more; empty if unknown.
  std::span<const char> extent_around(const char *address);
  bool has_allocations();

  /// Returns idle pooled memory to the driver.
  void trim();

private:
  struct Allocation {
    size_t size;
    davit_memory_kind kind;
  };

  Result<Buffer> obtain(davit_memory_kind kind, size_t size);
  MemoryPool make_pool(davit_memory_kind kind, uint64_t spare_bytes);

  const DriverHandle driver_;
  const uint64_t capacity_;
  std::array<MemoryPool, 3> pools_; ///< By davit_memory_kind.
  std::mutex mutex_;                ///< Never held during a driver call.
  absl::btree_map<const void *, Allocation> allocations_;
  std::map<const char *, size_t> pinned_;
  std::map<uintptr_t, size_t> own_buffers_;
};

} // namespace davit
