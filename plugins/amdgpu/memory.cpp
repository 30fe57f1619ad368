#include "plugins/amdgpu/memory.h"

#include "common/support/text.h"
#include "plugins/amdgpu/devices.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <span>

namespace davit::amdgpu {
namespace {

constexpr size_t kSmallestBlock = 256;
constexpr size_t kSlabBytes = size_t{64} << 10;

/// A pool's memory is at first reachable only by the pool's owner.
Result<void *> allocate(hsa_amd_memory_pool_t pool, size_t size,
                        std::span<const hsa_agent_t> users) {
  void *memory = nullptr;
  // Pinning many gigabytes takes long.
  DAVIT_TRY(ROCR_CALL_THAT(WAITS, hsa_amd_memory_pool_allocate, pool, size, 0U, &memory));
  if (users.empty())
    return memory;
  Status status = ROCR_CALL_THAT(WAITS, hsa_amd_agents_allow_access, uint32_t(users.size()),
                                 users.data(), nullptr, memory);
  if (status.ok())
    return memory;
  status.also(ROCR_CALL(hsa_amd_memory_pool_free, memory));
  return status;
}

/// The usable GPUs.
std::vector<hsa_agent_t> all_agents() {
  std::vector<hsa_agent_t> agents;
  for (const Gpu &gpu : driver().gpus)
    if (gpu.unusable.empty())
      agents.push_back(gpu.agent);
  return agents;
}

Result<void *> allocate_on_device(davit_device &device, size_t size) {
  const Gpu &gpu = device.gpu;
  if (!gpu.has_own_memory)
    return allocate(gpu.device_pool, size, {&gpu.agent, 1});
  void *memory = DAVIT_UNWRAP(allocate(gpu.device_pool, size, {}));
  device.allocations.add(memory, size);
  if (!(gpu.info.flags & DAVIT_DEVICE_EXPOSES_MEMORY))
    return memory;
  // Some boards cannot map one GPU's memory on another, and few programs need that.
  const std::vector<hsa_agent_t> users = all_agents();
  if (const Status status = ROCR_CALL_THAT(WAITS, hsa_amd_agents_allow_access,
                                           uint32_t(users.size()), users.data(), nullptr, memory);
      !status.ok())
    trace("amdgpu: other GPUs cannot reach %p: %s", memory, status.text().c_str());
  return memory;
}

} // namespace

void PinnedRanges::add_allocation(void *memory, size_t size) {
  const std::scoped_lock lock(mutex_);
  ranges_[static_cast<char *>(memory)] = {size, static_cast<char *>(memory), 1};
}

void PinnedRanges::remove_allocation(void *memory) {
  const std::scoped_lock lock(mutex_);
  ranges_.erase(static_cast<char *>(memory));
}

// ROCr tells locks apart only by their start, so one start is locked once, however often it is
// pinned. If a later request is longer, the copies beyond the first are staged.
Status PinnedRanges::pin(void *memory, size_t size) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = ranges_.find(static_cast<char *>(memory)); known != ranges_.end()) {
    ++known->second.users;
    return {};
  }
  void *gpu_address = nullptr;
  DAVIT_TRY(ROCR_CALL_THAT(WAITS, hsa_amd_memory_lock, memory, size, nullptr, 0, &gpu_address));
  ranges_[static_cast<char *>(memory)] = {size, static_cast<char *>(gpu_address), 1};
  return {};
}

Status PinnedRanges::unpin(void *memory) {
  const std::scoped_lock lock(mutex_);
  const auto known = ranges_.find(static_cast<char *>(memory));
  if (known == ranges_.end())
    return failure(DAVIT_ERROR_NOT_FOUND, "no pinned memory starts at %p", memory);
  if (--known->second.users > 0)
    return {};
  ranges_.erase(known);
  return ROCR_CALL_THAT(WAITS, hsa_amd_memory_unlock, memory);
}

char *PinnedRanges::gpu_address(const void *memory, size_t size) {
  const auto *first = static_cast<const char *>(memory);
  const std::scoped_lock lock(mutex_);
  const auto after = ranges_.upper_bound(first);
  if (after == ranges_.begin())
    return nullptr;
  const auto &[start, range] = *std::prev(after);
  const auto offset = size_t(first - start);
  return offset < range.size && size <= range.size - offset ? range.gpu_address + offset : nullptr;
}

void OwnAllocations::add(void *memory, size_t size) {
  const std::scoped_lock lock(mutex_);
  sizes_[reinterpret_cast<uint64_t>(memory)] = size;
}

void OwnAllocations::remove(void *memory) {
  const std::scoped_lock lock(mutex_);
  sizes_.erase(reinterpret_cast<uint64_t>(memory));
}

AmdAllocation OwnAllocations::around(uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto after = sizes_.upper_bound(address);
  if (after == sizes_.begin())
    return {};
  const auto [begin, size] = *std::prev(after);
  return address - begin <= size ? AmdAllocation{begin, size} : AmdAllocation{};
}

void BlockPool::GiveBack::operator()(char *bytes) const {
  const std::scoped_lock lock(pool->mutex_);
  pool->idle_[size_class].push_back(bytes);
}

Result<BlockPool::Block> BlockPool::take(size_t size) {
  size = std::bit_ceil(std::max(size, kSmallestBlock));
  const auto size_class = unsigned(std::countr_zero(size));
  const std::scoped_lock lock(mutex_);
  std::vector<char *> &idle = idle_[size_class];
  if (idle.empty()) {
    const size_t slab_size = std::max(size, kSlabBytes);
    slabs_.push_back(DAVIT_UNWRAP(allocate(pool_, slab_size, {&user_, 1})));
    for (size_t offset = 0; offset < slab_size; offset += size)
      idle.push_back(static_cast<char *>(slabs_.back()) + offset);
  }
  char *bytes = idle.back();
  idle.pop_back();
  return Block(bytes, {this, size_class});
}

Status BlockPool::destroy() {
  Status status;
  for (void *slab : std::exchange(slabs_, {}))
    status.also(ROCR_CALL(hsa_amd_memory_pool_free, slab));
  return status;
}

Status share_with_peer(davit_device &owner, const void *memory, davit_device &user) {
  const hsa_agent_t wanted = user.gpu.agent;
  if (!DAVIT_UNWRAP(can_reach(wanted, owner.gpu.device_pool)))
    return failure(DAVIT_ERROR_UNSUPPORTED, "there is no link between the two GPUs");
  // A grant replaces the earlier ones, and is for a whole allocation, named by its start.
  const std::scoped_lock lock(driver().grants);
  hsa_amd_pointer_info_t info{.size = sizeof info};
  uint32_t count = 0;
  hsa_agent_t *listed = nullptr;
  DAVIT_TRY(ROCR_CALL(hsa_amd_pointer_info, memory, &info, std::malloc, &count, &listed));
  std::vector<hsa_agent_t> agents(listed, listed + count);
  std::free(listed);
  if (std::ranges::count(agents, wanted.handle, &hsa_agent_t::handle) > 0)
    return {};
  agents.push_back(wanted);
  // Over PCIe this fails unless the whole of the GPU's memory is visible on the bus.
  if (info.type != HSA_EXT_POINTER_TYPE_HSA ||
      !ROCR_CALL_THAT(WAITS, hsa_amd_agents_allow_access, uint32_t(agents.size()), agents.data(),
                      nullptr, info.agentBaseAddress)
           .ok())
    return failure(DAVIT_ERROR_UNSUPPORTED, "the other GPU cannot map the memory at %p", memory);
  return {};
}

Status memory_allocate(davit_device *device, davit_memory_kind kind, size_t size, void **memory) {
  DAVIT_TRY(device->loss.status());
  // ROCr refuses 0, and rounds up without looking for overflow.
  if (size > SIZE_MAX / 2)
    return failure(DAVIT_ERROR_OUT_OF_MEMORY, "no pool holds %s", readable_bytes(size).c_str());
  size = std::max<size_t>(size, 1);
  if (kind == DAVIT_MEMORY_DEVICE) {
    *memory = DAVIT_UNWRAP(allocate_on_device(*device, size));
    return {};
  }
  // Shared memory is the same: it stays on the host, since only XNACK could migrate it.
  *memory = DAVIT_UNWRAP(allocate(device->gpu.host_pool, size, all_agents()));
  driver().pinned.add_allocation(*memory, size);
  return {};
}

Status memory_free(davit_device *device, davit_memory_kind kind, void *memory) {
  if (kind == DAVIT_MEMORY_DEVICE)
    device->allocations.remove(memory);
  else
    driver().pinned.remove_allocation(memory);
  return device->loss.happened() ? Status()
                                 : ROCR_CALL_THAT(WAITS, hsa_amd_memory_pool_free, memory);
}

Status memory_pin(davit_device *, void *memory, size_t size) {
  return driver().pinned.pin(memory, size);
}

Status memory_unpin(davit_device *, void *memory) { return driver().pinned.unpin(memory); }

} // namespace davit::amdgpu
