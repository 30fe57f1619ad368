// Allocation, pinning and access grants.
#pragma once

#include "common/abi/amdgpu_arguments.h"
#include "plugins/amdgpu/api.h"

#include <array>
#include <map>
#include <memory>
#include <mutex>

namespace davit::amdgpu {

/// Host memory that GPUs can reach. ROCr's copies take no other.
class PinnedRanges {
public:
  void add_allocation(void *memory, size_t size);
  void remove_allocation(void *memory);
  Status pin(void *memory, size_t size);
  Status unpin(void *memory);
  /// Where GPUs see these bytes, or null if some are not pinned.
  char *gpu_address(const void *memory, size_t size);

private:
  struct Range {
    size_t size;
    char *gpu_address;
    unsigned users;
  };

  std::mutex mutex_;
  std::map<const char *, Range> ranges_;
};

/// What is allocated of one GPU's own memory, on which all of its atomic instructions work.
class OwnAllocations {
public:
  void add(void *memory, size_t size);
  void remove(void *memory);
  AmdAllocation around(uint64_t address);

private:
  std::mutex mutex_;
  std::map<uint64_t, uint64_t> sizes_;
};

/// Small pieces of memory that the host fills for queued work: kernel arguments and staged copies.
class BlockPool {
public:
  static constexpr size_t kLargest = size_t{1} << 20;

  struct GiveBack {
    void operator()(char *bytes) const;
    BlockPool *pool;
    unsigned size_class;
  };
  using Block = std::unique_ptr<char, GiveBack>;

  BlockPool(hsa_amd_memory_pool_t pool, hsa_agent_t user) : pool_(pool), user_(user) {}
  /// `size` is at most kLargest. The block is aligned to 256 bytes.
  Result<Block> take(size_t size);
  /// Needs every block to be back.
  Status destroy();

private:
  hsa_amd_memory_pool_t pool_;
  hsa_agent_t user_;
  std::mutex mutex_;
  std::vector<void *> slabs_;
  std::array<std::vector<char *>, 21> idle_; ///< By the logarithm of their size.
};

/// Lets `user` reach the allocation of `owner` that holds `memory`, or says that it never can.
Status share_with_peer(davit_device &owner, const void *memory, davit_device &user);

Status memory_allocate(davit_device *device, davit_memory_kind kind, size_t size, void **memory);
Status memory_free(davit_device *device, davit_memory_kind kind, void *memory);
Status memory_pin(davit_device *device, void *memory, size_t size);
Status memory_unpin(davit_device *device, void *memory);

} // namespace davit::amdgpu
