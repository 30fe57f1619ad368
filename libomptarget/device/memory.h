// All of one device's memory. Mappings come and go with every region, and a driver's allocator
// costs more than a launch, so their memory is pooled.
#pragma once

#include "libomptarget/device/driver_handle.h"

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

namespace davit {

class DeviceMemory {
public:
  DeviceMemory(DriverHandle driver, uint64_t capacity) : driver_(driver), capacity_(capacity) {}
  ~DeviceMemory();

  /// Pooled device memory. `give_back` needs the same size, and no work may still be using it.
  Result<char *> borrow(size_t size);
  void give_back(char *memory, size_t size);

  /// Memory that the program itself owns. Each is a whole driver allocation, as MPI and the
  /// vendors' libraries expect.
  Result<char *> allocate(davit_memory_kind kind, size_t size);
  /// The size that was freed; 0 if `memory` is not from `allocate`.
  size_t free(void *memory);

  /// For the runtime's own use. Like the above, it empties the pool before it gives up.
  Result<Buffer> buffer(davit_memory_kind kind, size_t size);

  Status pin(void *memory, size_t size);
  Status unpin(void *memory);
  /// Whether the device's copy engine can use this host range directly.
  bool is_pinned(const void *memory, size_t size);
  /// Whether the range lies in one piece of memory from `borrow` or `allocate`.
  bool is_allocated(const void *memory, size_t size);
  /// Whether this is inside, or at the end of, something that came from `borrow` or `allocate`.
  bool owns(const void *address);
  bool has_allocations();

  /// Returns idle pooled memory to the driver.
  void trim();

private:
  enum class Use : uint8_t { Slab, Block, Program };
  struct Allocation {
    Buffer buffer;
    Use use;
  };
  /// Small sizes are rounded up to a power of two and cut from slabs.
  struct SizeClass {
    std::vector<char *> idle;
    char *uncut = nullptr;
    char *slab_end = nullptr;
    size_t next_slab_bytes = 0;
  };
  static constexpr size_t kLargestClass = size_t{256} << 10;

  Result<char *> add(davit_memory_kind kind, size_t size, Use use);
  Result<char *> borrow_block(size_t size);
  void give_back_block(char *memory);
  const Allocation *allocation_at(const void *address) const;

  const DriverHandle driver_;
  const uint64_t capacity_;
  std::mutex mutex_; ///< Never held during a driver call.
  std::array<SizeClass, 19> classes_;
  std::map<const void *, Allocation> allocations_;
  std::multimap<size_t, char *> idle_blocks_;
  uint64_t idle_block_bytes_ = 0;
  std::map<const char *, size_t> pinned_;
};

} // namespace davit
