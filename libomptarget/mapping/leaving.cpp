// Ending a construct: the copies back, and dropping its references.
#include "libomptarget/mapping/rules.h"

namespace davit {
namespace {

uint64_t counts_after_release(uint64_t counts, uint64_t unit, bool deletes) {
  const uint64_t dynamic = counts % Mapping::kOneHold;
  if (unit == Mapping::kOneHold)
    return counts < unit ? counts : counts - unit;
  return counts - (deletes ? dynamic : std::min<uint64_t>(dynamic, 1));
}

/// Whether its region made the item's mapping, and so far is the only one to use it.
bool is_unshared(const MapItem &item) {
  return item.created && item.mapping->state.load(std::memory_order_relaxed) == State::Arriving;
}

} // namespace

Status DataEnvironment::exit_data() {
  DAVIT_TRY(look_up_settled());
  return leave();
}

bool DataEnvironment::release_unless_last(const Reference &reference) {
  std::atomic<uint64_t> &counts = reference.mapping->counts;
  for (uint64_t before = counts.load(std::memory_order_relaxed);;) {
    const uint64_t after =
        counts_after_release(before, unit_of(reference), reference.type & map::kDelete);
    if (after == 0)
      return false;
    if (counts.compare_exchange_weak(before, after, std::memory_order_release,
                                     std::memory_order_relaxed))
      return true;
  }
}

Status DataEnvironment::leave() {
  for (const MapItem &item : items_)
    if (item.has(map::kFrom) && (item.has(map::kAlways) || is_unshared(item)) && is_whole(item)) {
      if (!is_unshared(item))
        DAVIT_TRY(check_no_gaps(item));
      copies_.add(*item.mapping, item.begin, item.size, item.name);
    }
  DAVIT_TRY(copies_.download());
  if (!whole_structs_.is_empty()) [[unlikely]]
    DAVIT_TRY(whole_structs_.fetch_gaps(*DAVIT_UNWRAP(queue_.get())));
  DAVIT_TRY(queue_.finish());
  if (!whole_structs_.is_empty()) [[unlikely]]
    whole_structs_.keep_changes();

  // Most references are not the last, and are dropped without a lock.
  auto *kept = references_.begin();
  for (const Reference &reference : references_) {
    const bool reported = events::active();
    MapChange change =
        reported ? snapshot(MapChange::Kind::Released, *reference.mapping) : MapChange{};
    if (reference.is_new || !release_unless_last(reference)) {
      *kept++ = reference;
    } else if (reported) {
      --(unit_of(reference) == 1 ? change.dynamic_count : change.hold_count);
      events::raise(&Observer::mapping_changes, construct_, change);
    }
  }
  references_.erase(kept, references_.end());
  return references_.empty() ? Status() : remove_last();
}

/// Drops the references that looked like the last, and removes the mappings whose last they are.
Status DataEnvironment::remove_last() {
  absl::InlinedVector<MapChange, kShortList> removed;
  std::vector<PartialStructs::Room> freed_after_unlocking;
  const auto erase = [&](Reference &reference) {
    if (reference.mapping->has(Mapping::kInRoom | Mapping::kHasMemberPointers)) [[unlikely]]
      device_.structs.forget(*reference.mapping, freed_after_unlocking);
    removed.push_back(snapshot(MapChange::Kind::Removed, *reference.mapping));
    table_.erase(*reference.mapping);
    reference.is_new = reference.is_last = false;
  };
  std::unique_lock alone(table_.lock);
  for (Reference &reference : references_) {
    Mapping &mapping = *reference.mapping;
    // If another construct has used it, that may have written what is yet to be copied back.
    reference.is_new = reference.is_new && mapping.state == State::Arriving;
    // Since the lookup, another thread may have removed the mapping, which zeroes its counts, or
    // taken a reference.
    if (!reference.is_new && (mapping.begin != reference.begin || mapping.counts == 0 ||
                              mapping.state != State::Ready || release_unless_last(reference)))
      continue;
    mapping.counts.exchange(0, std::memory_order_acquire);
    if (reference.is_new || !(reference.type & map::kFrom)) {
      erase(reference);
    } else {
      mapping.state = State::Emptying;
      reference.is_last = has_unpublished_ = true;
    }
  }
  alone.unlock();

  if (has_unpublished_) {
    DAVIT_TRY(copy_back_last());
    alone.lock();
    for (Reference &reference : references_)
      if (reference.is_last)
        erase(reference);
    alone.unlock();
    has_unpublished_ = false;
    table_.announce_change();
  }
  for (const MapChange &mapping : removed)
    free_removed(mapping);
  return {};
}

Status DataEnvironment::copy_back_last() {
  std::ranges::sort(references_, {}, &Reference::mapping);
  for (const MapItem &item : items_) {
    const auto *reference =
        std::ranges::lower_bound(references_, item.mapping, {}, &Reference::mapping);
    const bool is_last =
        reference != references_.end() && reference->mapping == item.mapping && reference->is_last;
    if (is_last && item.has(map::kFrom) && !item.has(map::kAlways) && is_whole(item)) {
      DAVIT_TRY(check_no_gaps(item));
      copies_.add(*item.mapping, item.begin, item.size, item.name);
    }
  }
  DAVIT_TRY(copies_.download());
  return queue_.finish();
}

void DataEnvironment::free_removed(const MapChange &mapping) {
  events::raise(&Observer::mapping_changes, construct_, mapping);
  if (mapping.device_address == mapping.host)
    return;
  char *device_begin = reinterpret_cast<char *>(mapping.device_address);
  const Operation free{Operation::Kind::Free, reinterpret_cast<const void *>(mapping.host),
                       device_begin,          mapping.bytes,
                       mapping.variable,      &construct_};
  events::around(free, [&](const Operation &operation) {
    if (!mapping.in_room && !operation.is_memory_kept)
      device_.memory.give_back(device_begin);
    return true;
  });
}

} // namespace davit
