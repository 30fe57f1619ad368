#include "test/drivers/hsa_sim/memory.h"

#include "test/drivers/hsa_sim/model.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <sys/mman.h>

namespace davit::sim {
namespace {

using Kind = Allocation::Kind;

constexpr size_t kPage = 4096;
/// The compiler may widen an aligned load to this; anything further out is a fault.
constexpr size_t kOverread = 64;
/// New pool memory is not zero. Only its start is soiled, to keep large buffers cheap.
constexpr size_t kSoiledBytes = size_t{64} << 10;
constexpr unsigned kAllAgents = (1U << kAgents) - 1;

struct Memory {
  std::map<uint64_t, std::shared_ptr<Allocation>> allocations;
  std::array<size_t, kAgents> used{};
  std::atomic<uint64_t> generation = 0;
};

Memory &memory() { return immortal<Memory>(); }

struct Pool {
  unsigned owner;
  hsa_amd_segment_t segment;
  uint32_t flags;
  size_t size;
};

constexpr uint32_t kFine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
constexpr uint32_t kCoarse = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
constexpr uint32_t kKernarg = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
constexpr size_t kPoolBytes = size_t{4} << 30;
constexpr uint64_t kFirstPoolHandle = 0x9001'0000;
constexpr Pool kPools[] = {{kCpu, HSA_AMD_SEGMENT_GLOBAL, kFine, kPoolBytes},
                           {kCpu, HSA_AMD_SEGMENT_GLOBAL, kFine | kKernarg, kPoolBytes},
                           {kCpu, HSA_AMD_SEGMENT_GLOBAL, kCoarse, kPoolBytes},
                           {1, HSA_AMD_SEGMENT_GLOBAL, kCoarse, kPoolBytes},
                           {1, HSA_AMD_SEGMENT_GROUP, 0, kGroupMemoryBytes},
                           {2, HSA_AMD_SEGMENT_GLOBAL, kCoarse, kPoolBytes},
                           {2, HSA_AMD_SEGMENT_GROUP, 0, kGroupMemoryBytes}};

const Pool &pool_of(hsa_amd_memory_pool_t handle) {
  if (handle.handle - kFirstPoolHandle >= std::size(kPools))
    fatal("invalid memory pool handle %#" PRIx64, handle.handle);
  return kPools[handle.handle - kFirstPoolHandle];
}

uint64_t address_of(const void *pointer) { return reinterpret_cast<uint64_t>(pointer); }
// NOLINTNEXTLINE(performance-no-int-to-ptr): the simulator keeps addresses as the GPU does.
void *pointer_to(uint64_t address) { return reinterpret_cast<void *>(address); }

/// Pages with one to spare, so that neighbours never touch.
size_t span_of(size_t size) { return round_up(size, kPage) + 2 * kPage; }

uint8_t *map_pages(size_t size, int protection) {
  void *pages =
      mmap(nullptr, span_of(size), protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    fatal("the host has no room for %zu bytes", size);
  return static_cast<uint8_t *>(pages);
}

bool is_mapped(uint64_t address, size_t size) {
  return msync(pointer_to(address - address % kPage), size + address % kPage, MS_ASYNC) == 0;
}

/// The pool allocation that starts at `pointer`.
Allocation &pool_allocation(const void *pointer, const char *call = __builtin_FUNCTION()) {
  const auto found = memory().allocations.find(address_of(pointer));
  if (found == memory().allocations.end() || found->second->kind > Kind::Kernarg)
    fatal("%s of %p, which is not the start of a live allocation", call, pointer);
  return *found->second;
}

/// The lock that covers a host address; with `exact`, one that starts there.
std::shared_ptr<Allocation> lock_at(const void *host, bool exact) {
  for (const auto &[address, allocation] : memory().allocations)
    if (allocation->kind == Kind::Locked &&
        address_of(host) - address_of(allocation->bytes) < (exact ? 1 : allocation->size))
      return allocation;
  return nullptr;
}

unsigned agent_bits(const hsa_agent_t *agents, size_t count) {
  unsigned bits = 0;
  for (size_t i = 0; i < count; ++i)
    bits |= 1U << agent_number(agents[i]);
  return bits;
}

} // namespace

Allocation::Allocation(Kind kind, unsigned owner, size_t size, void *locked)
    : kind(kind), owner(owner), agents(1U << owner), size(size),
      bytes(locked ? static_cast<uint8_t *>(locked) : map_pages(size, PROT_READ | PROT_WRITE)) {
  const bool aliased = locked || (owner != kCpu && !model().has_large_bar);
  address = aliased ? address_of(map_pages(size, PROT_NONE)) + address_of(bytes) % kPage
                    : address_of(bytes);
}

Allocation::~Allocation() {
  if (address != address_of(bytes))
    munmap(pointer_to(address - address % kPage), span_of(size));
  if (kind != Kind::Locked)
    munmap(bytes, span_of(size));
}

std::shared_ptr<Allocation> allocate(Kind kind, unsigned owner, size_t size, void *locked) {
  auto allocation = std::make_shared<Allocation>(kind, owner, size, locked);
  memory().used[owner] += size;
  memory().allocations[allocation->address] = allocation;
  return allocation;
}

void release(const Allocation &allocation) {
  memory().used[allocation.owner] -= allocation.size;
  ++memory().generation;
  memory().allocations.erase(uint64_t{allocation.address});
}

std::shared_ptr<Allocation> allocation_at(uint64_t address) {
  auto after = memory().allocations.upper_bound(address);
  if (after == memory().allocations.begin())
    return nullptr;
  const std::shared_ptr<Allocation> &allocation = (--after)->second;
  return address - allocation->address < round_up(allocation->size, kPage) ? allocation : nullptr;
}

Window window_for(unsigned agent, uint64_t address, size_t size) {
  const bool reaches_host = agent == kCpu || xnack_enabled();
  const std::shared_ptr<Allocation> found = allocation_at(address);
  if (found && (found->agents >> agent & 1 || (reaches_host && found->owner == kCpu))) {
    const size_t slack = found->kind == Kind::Locked ? 1 : kOverread;
    return {found->address, round_up(found->size, slack), found->bytes, found};
  }
  if (found || !reaches_host || !is_mapped(address, size))
    return {};
  const uint64_t start = address - address % kPage;
  return {start, round_up(address + size, kPage) - start,
          static_cast<uint8_t *>(pointer_to(start))};
}

uint8_t *AddressSpace::search(uint64_t address, size_t size) {
  for (latest_ = 0; latest_ < windows_.size(); ++latest_)
    if (uint8_t *bytes = windows_[latest_].find(address, size))
      return bytes;
  latest_ = oldest_++ % windows_.size();
  const Lock lock = lock_runtime();
  windows_[latest_] = window_for(agent_, address, size);
  return windows_[latest_].find(address, size);
}

void AddressSpace::forget_if_changed() {
  if (const uint64_t now = memory().generation; now != generation_) {
    generation_ = now;
    windows_ = {};
  }
}

void shut_down_memory(Leaks &leaks) {
  const auto count = [](Kind kind) {
    return std::ranges::count(memory().allocations, kind,
                              [](const auto &entry) { return entry.second->kind; });
  };
  leaks.add(count(Kind::Pool), "allocation");
  leaks.add(count(Kind::Kernarg), "kernarg allocation");
  leaks.add(count(Kind::Locked), "locked range");
}

} // namespace davit::sim

using namespace davit::sim;

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*callback)(hsa_amd_memory_pool_t, void *), void *data) {
  enter();
  return iterate(kPools, [&](const Pool &pool) {
    return pool.owner == agent_number(agent) ? callback({kFirstPoolHandle + (&pool - kPools)}, data)
                                             : HSA_STATUS_SUCCESS;
  });
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t memory_pool,
                                          hsa_amd_memory_pool_info_t attribute, void *value) {
  enter();
  const Pool &pool = pool_of(memory_pool);
  switch (attribute) {
  case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
    return answer(value, pool.segment);
  case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
    return answer(value, pool.flags);
  case HSA_AMD_MEMORY_POOL_INFO_SIZE:
  case HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE:
    return answer(value, pool.size);
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED:
    return answer(value, pool.segment == HSA_AMD_SEGMENT_GLOBAL);
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT:
    return answer(value, kPage);
  case HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL:
    return answer(value, pool.owner == kCpu);
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent,
                                                hsa_amd_memory_pool_t memory_pool,
                                                hsa_amd_agent_memory_pool_info_t attribute,
                                                void *value) {
  enter();
  const Pool &pool = pool_of(memory_pool);
  if (attribute != HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (agent_number(agent) == pool.owner)
    return answer(value, HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT);
  const bool is_hidden = agent_number(agent) == kCpu && !model().has_large_bar;
  return answer(value, is_hidden || pool.segment != HSA_AMD_SEGMENT_GLOBAL
                           ? HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
                           : HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t memory_pool, size_t size, uint32_t,
                                          void **ptr) {
  const Lock lock = enter();
  const Pool &pool = pool_of(memory_pool);
  if (size == 0 || !ptr)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (pool.segment != HSA_AMD_SEGMENT_GLOBAL || size > pool.size)
    return HSA_STATUS_ERROR_INVALID_ALLOCATION;
  if (memory().used[pool.owner] + size > pool.size || told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  const auto allocation =
      allocate(pool.flags & kKernarg ? Kind::Kernarg : Kind::Pool, pool.owner, size);
  std::memset(allocation->bytes, 0xa5, std::min(size, kSoiledBytes));
  *ptr = pointer_to(allocation->address);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_free(void *ptr) {
  const Lock lock = enter();
  if (ptr)
    release(pool_allocation(ptr));
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_agents_allow_access(uint32_t num_agents, const hsa_agent_t *agents,
                                         const uint32_t *flags, const void *ptr) {
  const Lock lock = enter();
  if (num_agents == 0 || !agents || flags || !ptr)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  // ROCr takes the memory of loaded code too.
  const std::shared_ptr<Allocation> code = allocation_at(address_of(ptr));
  Allocation &allocation = code && code->kind == Kind::Internal && code->address == address_of(ptr)
                               ? *code
                               : pool_allocation(ptr);
  const unsigned granted = agent_bits(agents, num_agents);
  if (allocation.owner != kCpu && granted >> kCpu & 1 && !model().has_large_bar)
    fatal("without a large BAR, the CPU cannot be granted access to a GPU's memory");
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  // The list replaces earlier grants.
  allocation.agents = granted | 1U << allocation.owner;
  ++memory().generation;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_lock(void *host_ptr, size_t size, hsa_agent_t *agents, int num_agent,
                                 void **agent_ptr) {
  const Lock lock = enter();
  if (size == 0 || !host_ptr || !agent_ptr || (agents == nullptr) != (num_agent == 0))
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (!is_mapped(address_of(host_ptr), size) || told_to_fail())
    return HSA_STATUS_ERROR;
  const auto allocation = allocate(Kind::Locked, kCpu, size, host_ptr);
  allocation->agents = agents ? agent_bits(agents, num_agent) : kAllAgents;
  *agent_ptr = pointer_to(allocation->address);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_unlock(void *host_ptr) {
  const Lock lock = enter();
  const std::shared_ptr<Allocation> locked = lock_at(host_ptr, true);
  if (!locked)
    fatal("hsa_amd_memory_unlock of %p, which is not locked", host_ptr);
  release(*locked);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_pointer_info(const void *ptr, hsa_amd_pointer_info_t *info,
                                  void *(*alloc)(size_t), uint32_t *num_agents_accessible,
                                  hsa_agent_t **accessible) {
  const Lock lock = enter();
  if (!ptr || !info || info->size == 0)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  std::shared_ptr<Allocation> found = allocation_at(address_of(ptr));
  if (!found)
    found = lock_at(ptr, false);
  hsa_amd_pointer_info_t full{.size = std::min<uint32_t>(info->size, sizeof full)};
  if (found) {
    full.type =
        found->kind == Kind::Locked ? HSA_EXT_POINTER_TYPE_LOCKED : HSA_EXT_POINTER_TYPE_HSA;
    full.agentBaseAddress = pointer_to(found->address);
    full.hostBaseAddress = found->owner == kCpu ? found->bytes : nullptr;
    full.sizeInBytes = found->size;
    full.agentOwner = agent_handle(found->owner);
  }
  std::memcpy(info, &full, full.size);
  if (alloc && num_agents_accessible && accessible) {
    *accessible = static_cast<hsa_agent_t *>(alloc(kAgents * sizeof(hsa_agent_t)));
    *num_agents_accessible = 0;
    for (unsigned gpu = 1; found && gpu < kAgents; ++gpu)
      if (found->agents >> gpu & 1)
        (*accessible)[(*num_agents_accessible)++] = agent_handle(gpu);
  }
  return HSA_STATUS_SUCCESS;
}
