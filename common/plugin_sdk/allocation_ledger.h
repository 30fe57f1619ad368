// A context's live allocations, and so which kinds of memory a launch can reach.
#pragma once

#include "common/plugin_sdk/address_use.h"
#include "common/support/status.h"

#include <atomic>
#include <map>
#include <optional>
#include <shared_mutex>

namespace davit {

class AllocationLedger {
public:
  void add(davit_memory_kind kind, const void *memory, size_t size);
  void remove(const void *memory);

  /// False only if the launch is certain to leave all DAVIT_MEMORY_SHARED alone.
  bool may_reach_shared_memory(const AddressUse &use, const davit_launch &launch) const;
  /// For a device with DAVIT_DEVICE_NO_HOST_ATOMICS. It sees only addresses that are arguments.
  Status check_atomics(const AddressUse &use, const davit_launch &launch) const;

private:
  struct Allocation {
    davit_memory_kind kind;
    size_t size;
  };

  std::optional<davit_memory_kind> kind_at(uint64_t address) const;

  mutable std::shared_mutex mutex_;
  std::map<uint64_t, Allocation> allocations_;
  std::atomic<size_t> shared_count_ = 0;
};

} // namespace davit
