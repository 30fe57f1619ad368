#include "test/drivers/level_zero_sim/memory.h"

#include "test/drivers/level_zero_sim/migration.h"
#include "test/drivers/level_zero_sim/timeline.h"

#include <algorithm>
#include <fcntl.h>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace ze_sim {
namespace {

constexpr size_t kPageBytes = 64 << 10;
/// New memory starts with this much rubbish. More would only slow the tests down.
constexpr size_t kRubbishBytes = 256 << 10;

using Kind = ze_kernel_indirect_access_flag_t;

struct Allocation : Object {
  Allocation(const Object &context, Kind kind, ze_device_handle_t device, size_t size)
      : Object("allocation", &context), kind(kind), device(device), size(size) {}

  Kind kind;
  ze_device_handle_t device; ///< Null for host memory.
  size_t size;
  bool is_resident = false;
};

/// By offset in the arena.
std::map<size_t, Allocation> &allocations() {
  static auto &instance = *new std::map<size_t, Allocation>;
  return instance;
}

size_t offset_of(const void *address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(arena().addresses);
}

size_t whole_pages(size_t size) { return (size + kPageBytes - 1) / kPageBytes * kPageBytes; }

/// Goes round the arena, so that a freed address stays dead for long, and leaves a page between
/// neighbours. Returns 0 if there is no room.
size_t find_room(size_t size) {
  static constinit size_t next = kPageBytes;
  const size_t span = whole_pages(size) + kPageBytes;
  for (size_t at : {next, kPageBytes}) {
    for (auto taken = allocations().lower_bound(at);
         taken != allocations().end() && taken->first < at + span; ++taken)
      at = taken->first + whole_pages(taken->second.size) + kPageBytes;
    if (at + span <= kArenaBytes) {
      next = at + span;
      return at;
    }
  }
  return 0;
}

bool relaxes_limit(const void *extension) {
  const auto *relaxed = static_cast<const ze_relaxed_allocation_limits_exp_desc_t *>(extension);
  if (relaxed)
    require_type(relaxed, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC);
  return relaxed && (relaxed->flags & ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE);
}

ze_result_t allocate(ze_context_handle_t context, Kind kind, ze_device_handle_t device,
                     const void *extension, size_t size, void **address) {
  const Lock lock = lock_driver();
  if (size == 0 || size > (relaxes_limit(extension) ? kMemoryBytes : kMaxAllocationBytes))
    return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  const size_t offset = find_room(size);
  if (offset == 0)
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  allocations().try_emplace(offset, live(context), kind, device ? &live(device) : nullptr, size);
  *address = arena().addresses + offset;
  std::fill_n(arena().contents + offset, std::min(size, kRubbishBytes), '\xa5');
  if (kind == ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST)
    mprotect(*address, whole_pages(size), PROT_READ | PROT_WRITE);
  if (kind == ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED)
    start_sharing({arena().addresses + offset, whole_pages(size)});
  return ZE_RESULT_SUCCESS;
}

ze_result_t allocate_device(ze_context_handle_t context,
                            const ze_device_mem_alloc_desc_t *on_device, size_t size,
                            size_t /*alignment*/, ze_device_handle_t device, void **address) {
  require_type(on_device, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
  return allocate(context, ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE, device, on_device->pNext, size,
                  address);
}

ze_result_t allocate_host(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *on_host,
                          size_t size, size_t /*alignment*/, void **address) {
  require_type(on_host, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
  return allocate(context, ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST, nullptr, on_host->pNext, size,
                  address);
}

ze_result_t allocate_shared(ze_context_handle_t context,
                            const ze_device_mem_alloc_desc_t *on_device,
                            const ze_host_mem_alloc_desc_t *on_host, size_t size,
                            size_t /*alignment*/, ze_device_handle_t device, void **address) {
  require_type(on_device, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
  require_type(on_host, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
  return allocate(context, ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED, device, on_device->pNext, size,
                  address);
}

Allocation &allocation_at(ze_context_handle_t context, void *address) {
  const auto found = allocations().find(offset_of(address));
  require(found != allocations().end() && found->second.root() == &live(context),
          "%p is not an allocation of this context", address);
  return found->second;
}

ze_result_t free_memory(ze_context_handle_t context, void *address) {
  const Lock lock = lock_driver();
  const Allocation &allocation = allocation_at(context, address);
  require_unused({static_cast<char *>(address), allocation.size});
  if (allocation.is_resident)
    allocation.device->allocated_bytes -= allocation.size;
  const size_t size = whole_pages(allocation.size);
  if (allocation.kind == ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED)
    stop_sharing(address);
  mprotect(address, size, PROT_NONE);
  fallocate(arena().file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(address), size);
  allocations().erase(offset_of(address));
  return ZE_RESULT_SUCCESS;
}

Arena map_arena() {
  const int file = memfd_create("level-zero-sim", MFD_CLOEXEC);
  require(file >= 0 && ftruncate(file, kArenaBytes) == 0, "cannot make the device's memory");
  const auto map = [&](uintptr_t hint, int protection) {
    void *address =
        mmap(reinterpret_cast<void *>(hint), kArenaBytes, protection, MAP_SHARED, file, 0);
    require(address != MAP_FAILED, "cannot map the device's memory");
    madvise(address, kArenaBytes, MADV_DONTDUMP);
    return static_cast<char *>(address);
  };
  // Far from where a new process has its libraries, since the executor needs the same address.
  return {file, map(0x2000'0000'0000, PROT_NONE), map(0, PROT_READ | PROT_WRITE)};
}

} // namespace

const Arena &arena() {
  static const Arena instance = map_arena();
  return instance;
}

char *locate(const Object &context, const void *address, size_t size) {
  const size_t offset = offset_of(address);
  if (offset >= kArenaBytes)
    return static_cast<char *>(const_cast<void *>(address));
  const auto found = std::make_reverse_iterator(allocations().upper_bound(offset));
  require(found != allocations().rend() && found->second.root() == &context &&
              offset - found->first + size <= found->second.size,
          "%zu bytes at %p are not within an allocation of this context", size, address);
  return arena().contents + offset;
}

void require_reachable(const Object &context, ze_device_handle_t device,
                       ze_kernel_indirect_access_flags_t declared) {
  for (const auto &[offset, allocation] : allocations()) {
    const bool is_visible =
        allocation.root() == &context && (!allocation.device || allocation.device == device);
    require(!is_visible || allocation.is_resident || (declared & allocation.kind) ||
                allocation.kind == ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED,
            "the kernel could reach %p, but has not declared indirect access to its kind",
            static_cast<void *>(arena().addresses + offset));
  }
}

std::vector<Range> host_allocations() {
  std::vector<Range> ranges;
  for (const auto &[offset, allocation] : allocations())
    if (allocation.kind == ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST)
      ranges.push_back({arena().addresses + offset, whole_pages(allocation.size)});
  return ranges;
}

// Like Intel's driver, this one notices a full device only when memory becomes resident.
ze_result_t make_resident(ze_context_handle_t context, ze_device_handle_t device, void *address,
                          size_t size) {
  const Lock lock = lock_driver();
  Allocation &allocation = allocation_at(context, address);
  if (allocation.device != &live(device) || allocation.size != size || allocation.is_resident)
    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  if (device->allocated_bytes + size > kMemoryBytes)
    return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  device->allocated_bytes += size;
  allocation.is_resident = true;
  return ZE_RESULT_SUCCESS;
}

} // namespace ze_sim

ZE_SIM_EXPORT ze_result_t zeGetMemProcAddrTable(ze_api_version_t, ze_mem_dditable_t *table) {
  table->pfnAllocDevice = ze_sim::allocate_device;
  table->pfnAllocHost = ze_sim::allocate_host;
  table->pfnAllocShared = ze_sim::allocate_shared;
  table->pfnFree = ze_sim::free_memory;
  return ZE_RESULT_SUCCESS;
}
