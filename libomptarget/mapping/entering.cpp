// Making data present: device memory, attached pointers, and the copies to the device.
#include "common/abi/sanitizer_abi.h"
#include "libomptarget/mapping/rules.h"
#include "libomptarget/support/source_text.h"

#include <bit>

namespace davit {
namespace {

constexpr uint64_t kPageBytes = 4096;

/// A variable may be declared with any alignment. A section needs its type's, which divides its
/// size, and gets what its base has beyond that if that costs little.
uint64_t alignment_for(const MapItem &item, bool has_base_pointer) {
  if (item.begin == item.base && !has_base_pointer)
    return alignment_of(item.begin);
  const uint64_t cheap = std::min(std::bit_floor(item.size / 8 + 1), kPageBytes);
  return std::max(alignment_of(item.begin | item.size), std::min(alignment_of(item.base), cheap));
}

Status cannot_attach(const Mapping &holder, const Mapping &target) {
  return failure(
      "%s has a device copy of its own, so a pointer in %s, which the device shares with "
      "the host, cannot be attached to it; set DAVIT_ZERO_COPY=off",
      describe_variable(target.name).c_str(), describe_variable(holder.name).c_str());
}

} // namespace

bool is_stray_pointer(const MapItem &item, OpenDevice &device) {
  return item.role == Role::Storage && item.size == 0 && !item.mapping && item.base != 0 &&
         item.has(map::kKernelArgument) && item.has(map::kImplicit) &&
         !device.memory.owns(reinterpret_cast<const void *>(item.base));
}

Status DataEnvironment::allocate(const MapItem &item) {
  Mapping &mapping = *item.mapping;
  if (item.begin < kPageBytes && item.has(map::kTo | map::kFrom)) [[unlikely]]
    return failure("%s is reached through a null pointer; allocate it first, or give its section "
                   "the length 0",
                   describe_variable(item.name).c_str());
  if (policy_.in_place) {
    mapping.device_begin = mapping.begin;
    report(MapChange::Kind::Created, mapping);
    return {};
  }
  const MapItem *next = &item + 1;
  const bool has_base_pointer = next != items_.end() && next->role == Role::Attach;
  const uint64_t alignment =
      std::max<uint64_t>(alignment_for(item, has_base_pointer), DAVIT_MEMORY_ALIGNMENT);
  // The base is what is aligned, so that members and elements are too, unless it is less so.
  const uint64_t offset = alignment_of(item.begin) >= alignment ? 0 : item.begin - item.base;
  const uint64_t guard = events::needs().guard_bytes;
  const uint64_t before = guard + ((offset - guard) & (alignment - 1));
  const auto borrow = [&](Operation &operation) -> Status {
    const uint64_t bytes = std::max(item.size, before + item.size + guard);
    if (!extras_.structs.empty() || !device_.structs.is_empty()) [[unlikely]]
      operation.device_address = DAVIT_UNWRAP(place_in_room(mapping));
    if (!operation.device_address)
      operation.device_address = DAVIT_UNWRAP(device_.memory.borrow(bytes, alignment)) + before;
    mapping.device_begin = reinterpret_cast<uintptr_t>(operation.device_address);
    return {};
  };
  const void *host = reinterpret_cast<const void *>(mapping.begin);
  Status status = events::around(
      {Operation::Kind::Allocate, host, nullptr, item.size, mapping.name, &construct_}, borrow);
  if (!status.ok()) [[unlikely]]
    return std::move(status).within(describe_variable(mapping.name));
  if (policy_.strict) {
    DAVIT_TRY(DAVIT_UNWRAP(queue_.get())
                  ->fill(reinterpret_cast<void *>(mapping.device_begin), sanitizer::kPoisonByte,
                         item.size));
    if (events::needs().synchronous)
      DAVIT_TRY(queue_.finish());
  }
  report(MapChange::Kind::Created, mapping);
  return {};
}

Status DataEnvironment::allocate_new() {
  for (const Reference &reference : references_)
    if (!reference.is_new)
      report(MapChange::Kind::Retained, *reference.mapping);
  for (const MapItem &item : items_)
    if (item.created)
      DAVIT_TRY(allocate(item));
  return {};
}

/// True if one of them is in a struct that may not be whole.
bool DataEnvironment::find_device_addresses() {
  bool has_members = false;
  for (MapItem &item : items_) {
    if (item.mapping) {
      item.device_base = item.mapping->translate(item.base);
      has_members |= item.mapping->has(Mapping::kMadeOfMembers | Mapping::kPartOfStruct);
    } else if (policy_.strict && !policy_.unified_memory && is_stray_pointer(item, device_)) {
      item.device_base = kPoisonPointer;
    }
  }
  return has_members;
}

Status DataEnvironment::attach_pointers() {
  for (const MapItem &item : items_) {
    Mapping *holder = item.pointer_mapping;
    if (!holder || !holder->contains(item.pointer, sizeof(void *))) [[likely]]
      continue;
    const bool always = item.role == Role::Capture || item.has(map::kAlways);
    if (!(item.mapping || item.is_completed || policy_.unified_memory) ||
        !(always || is_new(holder) || is_new(item.mapping)))
      continue;
    if (holder->is_in_place()) [[unlikely]] {
      if (item.mapping && !item.mapping->is_in_place())
        return cannot_attach(*holder, *item.mapping);
      continue;
    }
    const std::lock_guard lock(table_.attachments_mutex);
    const auto [attached, added] =
        holder->own_attachments().pointers.emplace(item.pointer, item.device_base);
    if (std::exchange(attached->second, item.device_base) != item.device_base || added)
      copies_.add(*holder, item.pointer, sizeof(void *), holder->name);
  }
  return {};
}

Status DataEnvironment::copy_fortran_item(const MapItem &item) {
  if (!is_whole(item))
    return {};
  if (item.has(kMapIsDescriptor)) {
    if (item.has(map::kTo))
      copies_.add_if_changed(*item.mapping, item.begin, item.size, item.name);
  } else if (is_new(item.mapping)) {
    // What lies between the elements must come back as it was.
    if (item.has(map::kTo | map::kFrom))
      copies_.add(*item.mapping, item.begin, item.size, item.name);
  } else if (item.has(map::kTo) && item.has(map::kAlways)) {
    return check_no_gaps(item);
  }
  return {};
}

Status DataEnvironment::enter() {
  if (items_.empty())
    return {};
  DAVIT_TRY(acquire());
  if (has_unpublished_ || events::active())
    DAVIT_TRY(allocate_new());
  if (!extras_.structs.empty()) [[unlikely]]
    note_structs();
  if ((find_device_addresses() || !device_.structs.is_empty()) && !policy_.unified_memory &&
      !policy_.in_place) [[unlikely]]
    DAVIT_TRY(complete_structs());
  DAVIT_TRY(attach_pointers());
  for (const MapItem &item : items_)
    if (item.has(kMapHasGaps | kMapIsDescriptor)) [[unlikely]]
      DAVIT_TRY(copy_fortran_item(item));
    else if (item.has(map::kTo) && (item.has(map::kAlways) || is_new(item.mapping)) &&
             is_whole(item))
      copies_.add(*item.mapping, item.begin, item.size, item.name);
  events::raise(&Observer::items_mapped, construct_, items());
  return copies_.upload();
}

/// Lets other threads use the new mappings, whose data has arrived.
void DataEnvironment::publish() {
  if (!std::exchange(has_unpublished_, false))
    return;
  for (Reference &reference : references_)
    if (std::exchange(reference.is_new, false))
      reference.mapping->state.store(State::Ready, std::memory_order_release);
  table_.announce_change();
}

Status DataEnvironment::enter_data() {
  DAVIT_TRY(enter());
  DAVIT_TRY(queue_.finish());
  publish();
  for (const MapItem &item : items_)
    if (item.has(map::kReturnAddress))
      arrays_.bases[item.position] = item.has(map::kNullIfAbsent) && !item.mapping
                                         ? nullptr
                                         : reinterpret_cast<void *>(item.device_base);
  return {};
}

/// Lets other threads use the new mappings once their data has arrived, which this one need not
/// wait for: its copies in, its kernel and its copies out are queued together.
Status DataEnvironment::share_new() {
  if (std::shared_ptr<QueueMark> arrival = DAVIT_UNWRAP(DAVIT_UNWRAP(queue_.get())->arrival()))
    arrival_ = table_.add_arrival(std::move(arrival));
  for (MapItem &item : items_)
    item.created = is_new(item.mapping);
  for (const Reference &reference : references_)
    if (reference.is_new) {
      reference.mapping->arrival = arrival_;
      reference.mapping->state.store(State::Arriving, std::memory_order_release);
    }
  has_unpublished_ = false;
  table_.announce_change();
  return {};
}

Status DataEnvironment::enter_region() {
  DAVIT_TRY(enter());
  if (!has_unpublished_) [[likely]]
    return {};
  if (!construct_.deferred)
    return share_new();
  DAVIT_TRY(queue_.finish());
  publish();
  return {};
}

} // namespace davit
