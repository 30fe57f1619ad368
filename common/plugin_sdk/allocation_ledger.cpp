#include "common/plugin_sdk/allocation_ledger.h"

#include <algorithm>
#include <cstring>
#include <mutex>

namespace davit {
namespace {

/// Whether `holds` for any argument that `arguments` has a bit for. It gets no value for one that
/// is not a word.
template <class Predicate>
bool any_argument(uint64_t arguments, const davit_launch &launch, Predicate holds) {
  const uint32_t count = std::min(launch.argument_count, AddressUse::kTracedArguments);
  for (uint32_t index = 0; index < count && arguments >> index != 0; ++index) {
    if (!(arguments >> index & 1) || !launch.arguments[index])
      continue;
    std::optional<uint64_t> word;
    if (launch.argument_sizes[index] == sizeof(uint64_t))
      std::memcpy(&word.emplace(), launch.arguments[index], sizeof(uint64_t));
    if (holds(word))
      return true;
  }
  return false;
}

} // namespace

void AllocationLedger::add(davit_memory_kind kind, const void *memory, size_t size) {
  const std::lock_guard lock(mutex_);
  allocations_[reinterpret_cast<uint64_t>(memory)] = {kind, size};
  shared_count_ += kind == DAVIT_MEMORY_SHARED;
}

void AllocationLedger::remove(const void *memory) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = allocations_.extract(reinterpret_cast<uint64_t>(memory)))
    shared_count_ -= entry.mapped().kind == DAVIT_MEMORY_SHARED;
}

std::optional<davit_memory_kind> AllocationLedger::kind_at(uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin())
    return std::nullopt;
  const auto &[begin, allocation] = *std::prev(after);
  return address - begin < allocation.size ? std::optional(allocation.kind) : std::nullopt;
}

bool AllocationLedger::may_reach_shared_memory(const AddressUse &use,
                                               const davit_launch &launch) const {
  if (shared_count_ == 0)
    return false;
  const auto may_be_shared = [&](std::optional<uint64_t> word) {
    if (!word)
      return true;
    // A base such as `array - 1` lies outside its allocation, perhaps in a neighbour. Only device
    // memory is far from shared memory, and so are null and counts.
    const std::optional<davit_memory_kind> kind = kind_at(*word);
    return kind ? kind != DAVIT_MEMORY_DEVICE : *word > UINT32_MAX;
  };
  return use.follows_pointers || any_argument(use.addresses, launch, may_be_shared);
}

Status AllocationLedger::check_atomics(const AddressUse &use, const davit_launch &launch) const {
  const auto is_host_memory = [&](std::optional<uint64_t> word) {
    return word && kind_at(*word) == DAVIT_MEMORY_HOST;
  };
  if (!any_argument(use.atomic_addresses, launch, is_host_memory))
    return {};
  return failure(DAVIT_ERROR_UNSUPPORTED,
                 "the kernel has an atomic operation on pinned host memory, which this device "
                 "cannot do; map that data, or take it from llvm_omp_target_alloc_shared");
}

} // namespace davit
