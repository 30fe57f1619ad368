#include "libomptarget/mapping/data_environment.h"

#include "common/text.h"
#include "libomptarget/mapping/strided.h"
#include "libomptarget/source_text.h"

#include <algorithm>
#include <cinttypes>
#include <shared_mutex>

namespace davit {
namespace {

using Role = MapItem::Role;
using State = Mapping::State;

/// Under DAVIT_STRICT new memory is filled with this: a huge negative number of any type.
constexpr uint8_t kPoisonByte = 0xfb;
/// Up to here, searching a list beats sorting it.
constexpr size_t kShortList = 16;
/// Bounds the memory that the runs of a strided section take.
constexpr size_t kRunsPerBatch = 1 << 16;

std::string describe_range(const char *name, uintptr_t begin, uint64_t size) {
  return formatted("%s at [%#" PRIxPTR ", %#" PRIxPTR ") (%" PRIu64 " bytes)",
                   describe_variable(name).c_str(), begin, begin + size, size);
}

Status not_present(const char *name, uintptr_t begin, uint64_t size) {
  return failure("%s has the 'present' modifier but is not mapped; map it first, for example with "
                 "'target enter data'",
                 describe_range(name, begin, size).c_str());
}

Status partly_present(const char *name, uintptr_t begin, uint64_t size, const Mapping &mapping) {
  return failure("%s overlaps %s, which is already mapped, and reaches outside it; a mapping "
                 "cannot grow, so map the whole range the first time",
                 describe_range(name, begin, size).c_str(),
                 describe_range(mapping.name, mapping.begin, mapping.end - mapping.begin).c_str());
}

/// The item that stands for a struct has no name, so it takes that of its first member.
const char *best_name(const MapItem &item, std::span<const MapItem> items) {
  const MapItem *next = &item + 1;
  const bool has_members = next != items.data() + items.size() &&
                           next->type >> map::kMemberOfShift &&
                           next->begin - item.begin < item.size;
  return has_members && expression_of(item.name).empty() ? next->name : item.name;
}

bool is_whole(const MapItem &item) {
  return item.role == Role::Storage && item.size > 0 && item.mapping &&
         item.mapping->contains(item.begin, item.size);
}

/// Most base pointers are local variables, which are not mapped, so there is nothing to attach.
bool needs_mapping(const MapItem &item) {
  return item.role == Role::Attach ? item.pointer_mapping != nullptr
                                   : item.role == Role::Storage || item.role == Role::Address ||
                                         item.role == Role::Capture;
}

bool is_new(const Mapping *mapping) {
  return mapping && mapping->state.load(std::memory_order_relaxed) == State::Filling;
}

Mapping *find(const MappingTable &table, const MapItem &item, bool unified_memory) {
  if (item.size > 0 && item.role != Role::Attach)
    return table.overlapping(item.begin, item.size);
  if (item.begin == 0)
    return nullptr;
  if (unified_memory)
    return table.overlapping(item.begin, 1);
  Mapping *mapping = table.matching(item.begin);
  // A pointer to the end of an array, as loops over iterators have.
  const bool may_be_end = item.role != Role::Storage || item.has(map::kKernelArgument);
  return mapping || !may_be_end ? mapping : table.overlapping(item.begin - 1, 1);
}

MapChange snapshot(MapChange::Kind kind, const Mapping &mapping) {
  const uint64_t counts = mapping.counts.load(std::memory_order_relaxed);
  return {kind,
          mapping.begin,
          mapping.end - mapping.begin,
          mapping.device_begin,
          static_cast<uint32_t>(counts),
          static_cast<uint32_t>(counts >> 32),
          mapping.name};
}

/// The device memory behind a mapping, with its alignment padding and the checker's guards.
uint64_t block_bytes(uint64_t size, uint64_t padding) {
  const uint64_t extra = padding + 2 * uint64_t{events::needs().guard_bytes};
  return std::max(size, size + extra);
}

uint64_t counts_after_release(uint64_t counts, uint64_t unit, bool deletes) {
  const uint64_t dynamic = counts % Mapping::kOneHold;
  if (unit == Mapping::kOneHold)
    return counts < unit ? counts : counts - unit;
  return counts - (deletes ? dynamic : std::min<uint64_t>(dynamic, 1));
}

} // namespace

bool is_stray_pointer(const MapItem &item, OpenDevice &device) {
  return item.role == Role::Storage && item.size == 0 && !item.mapping && item.base != 0 &&
         item.has(map::kKernelArgument) && item.has(map::kImplicit) &&
         !device.memory.owns(reinterpret_cast<const void *>(item.base));
}

DataEnvironment::DataEnvironment(OpenDevice &device, Construct &construct, const MapArrays &arrays,
                                 MappingPolicy policy)
    : device_(device), table_(device.table), construct_(construct), arrays_(arrays),
      policy_(policy), queue_(device, &construct), copies_(table_, queue_) {
  construct.unified_memory = policy.unified_memory;
  read_map_list(arrays, items_);
}

// After a failure, which ends the program: exit handlers must not wait for these for ever.
DataEnvironment::~DataEnvironment() {
  if (!has_unpublished_) [[likely]]
    return;
  queue_.finish().ignore();
  const std::lock_guard lock(table_.lock);
  for (const Reference &reference : references_)
    if (reference.is_new || reference.is_last)
      table_.erase(*reference.mapping);
  table_.announce_change();
}

void DataEnvironment::report(MapChange::Kind kind, const Mapping &mapping) {
  if (events::active()) [[unlikely]]
    events::raise(&Observer::mapping_changes, construct_, snapshot(kind, mapping));
}

// A region holds its data, so that another thread's `delete` cannot take it from under the kernel.
uint64_t DataEnvironment::unit_of(const Reference &reference) const {
  const bool holds = construct_.kind == Construct::Kind::Target || (reference.type & map::kHold);
  return holds ? Mapping::kOneHold : 1;
}

/// Changes nothing in the table. `with_pointers` also resolves the items that need attaching only
/// if something becomes present.
Result<DataEnvironment::Found> DataEnvironment::look_up(bool with_pointers) {
  const bool entering = construct_.kind <= Construct::Kind::EnterData;
  const auto is_busy = [](const Mapping *mapping) {
    return mapping && mapping->state.load(std::memory_order_acquire) != State::Ready;
  };
  Found found = Found::All;
  for (MapItem &item : items_) {
    if (item.role == Role::Attach || item.role == Role::Capture) {
      if (!entering || (item.role == Role::Attach && !with_pointers && !item.has(map::kAlways)))
        continue;
      item.pointer_mapping = table_.overlapping(item.pointer, sizeof(void *));
      item.mapping = nullptr;
      if (is_busy(item.pointer_mapping))
        return Found::Busy;
    }
    if (!needs_mapping(item))
      continue;
    item.mapping = find(table_, item, policy_.unified_memory);
    if (is_busy(item.mapping))
      return Found::Busy;
    if (item.role != Role::Storage || is_whole(item)) [[likely]]
      continue;

    const bool needs_storage = !policy_.unified_memory || item.has(map::kClose);
    const bool partial = item.mapping && item.size > 0;
    if (item.has(map::kPresent) && (partial || (!item.mapping && !policy_.unified_memory)))
      return not_present(best_name(item, items_), item.begin, item.size);
    if (partial && !item.has(map::kImplicit) && (entering || item.has(map::kTo | map::kFrom)))
      return partly_present(best_name(item, items_), item.begin, item.size, *item.mapping);
    if (!item.mapping && item.size > 0 && needs_storage && entering)
      found = Found::SomeMissing;
  }
  return found;
}

void DataEnvironment::collect_references() {
  const bool is_short = items_.size() <= 2 * kShortList;
  for (const MapItem &item : items_) {
    if (item.role != Role::Storage || !item.mapping || item.mapping->kind != Mapping::Kind::Counted)
      continue;
    auto *same = is_short ? std::ranges::find(references_, item.mapping, &Reference::mapping)
                          : references_.end();
    if (same != references_.end())
      same->type |= item.type;
    else
      references_.push_back({item.mapping, item.type, item.mapping->begin, is_new(item.mapping)});
  }
  if (is_short || references_.empty())
    return;
  std::ranges::sort(references_, {}, &Reference::begin);
  auto *last = references_.begin();
  for (const Reference &reference : references_) {
    if (reference.mapping == last->mapping)
      last->type |= reference.type;
    else
      *++last = reference;
  }
  references_.erase(last + 1, references_.end());
}

Status DataEnvironment::create_missing() {
  absl::InlinedVector<MapItem *, kShortList> missing;
  for (MapItem &item : items_)
    if (item.role == Role::Storage && !item.mapping && item.size > 0 &&
        (!policy_.unified_memory || item.has(map::kClose)))
      missing.push_back(&item);
  // Whole objects before their parts, in whatever order the clauses came.
  std::ranges::sort(missing, {}, [](MapItem *item) { return std::pair(~item->size, item); });

  Status status;
  for (MapItem *item : missing) {
    const char *name = best_name(*item, items_);
    if (item->begin + item->size < item->begin) {
      status.also(failure("%s has a negative length (%" PRId64 " bytes); check its bounds",
                          describe_variable(name).c_str(), static_cast<int64_t>(item->size)));
      continue;
    }
    if (item != missing.front())
      item->mapping = table_.overlapping(item->begin, item->size);
    if (!item->mapping) {
      item->mapping =
          &table_.insert(item->begin, item->size, Mapping::Kind::Counted, State::Filling);
      item->mapping->base = item->base;
      item->mapping->name = name;
      has_unpublished_ = true;
    } else if (!is_whole(*item) && !item->has(map::kImplicit)) {
      status.also(partly_present(name, item->begin, item->size, *item->mapping));
    }
  }
  for (MapItem &item : items_) {
    const bool attaches = item.role == Role::Attach || item.role == Role::Capture;
    const bool may_be_in_new =
        missing.size() > 1 || item.pointer - missing.front()->begin < missing.front()->size;
    if (attaches && !item.pointer_mapping && may_be_in_new)
      item.pointer_mapping = table_.overlapping(item.pointer, sizeof(void *));
    if (needs_mapping(item) && !is_whole(item))
      item.mapping = find(table_, item, policy_.unified_memory);
  }
  return status;
}

/// Finds or creates every mapping and counts it, all at once or, to wait for another thread, not
/// at all. So a thread that waits holds nothing that others wait for.
Status DataEnvironment::acquire() {
  const auto count_all = [&] {
    collect_references();
    for (const Reference &reference : references_)
      reference.mapping->counts.fetch_add(unit_of(reference), std::memory_order_relaxed);
  };
  // A thread that has just created a mapping is likely to again, and can spare itself a search.
  static constinit thread_local bool last_created = false;
  for (;;) {
    const uint32_t seen = table_.changes();
    Found found = Found::SomeMissing;
    if (!last_created) {
      const std::shared_lock shared(table_.lock);
      found = DAVIT_UNWRAP(look_up(false));
      if (found == Found::All) [[likely]] {
        count_all();
        return {};
      }
    }
    if (found == Found::SomeMissing) {
      const std::lock_guard alone(table_.lock);
      found = DAVIT_UNWRAP(look_up(true));
      last_created = found == Found::SomeMissing;
      if (found != Found::Busy) {
        Status status = last_created ? create_missing() : Status();
        count_all();
        return status;
      }
    }
    table_.wait_for_change(seen);
  }
}

Status DataEnvironment::allocate_new() {
  for (const Reference &reference : references_) {
    Mapping &mapping = *reference.mapping;
    if (!reference.is_new) {
      report(MapChange::Kind::Retained, mapping);
      continue;
    }
    // The base is what is aligned, so that members and elements are too.
    mapping.padding = (mapping.begin - mapping.base) % DAVIT_MEMORY_ALIGNMENT;
    const uint64_t size = mapping.end - mapping.begin;
    const auto borrow = [&](Operation &operation) -> Status {
      char *block = DAVIT_UNWRAP(device_.memory.borrow(block_bytes(size, mapping.padding)));
      operation.device_address = block + events::needs().guard_bytes + mapping.padding;
      mapping.device_begin = reinterpret_cast<uintptr_t>(operation.device_address);
      return {};
    };
    const void *host = reinterpret_cast<const void *>(mapping.begin);
    Status status = events::around(
        {Operation::Kind::Allocate, host, nullptr, size, mapping.name, &construct_}, borrow);
    if (!status.ok())
      return std::move(status).within(describe_variable(mapping.name));
    if (policy_.strict) {
      DAVIT_TRY(DAVIT_UNWRAP(queue_.get())
                    ->fill(reinterpret_cast<void *>(mapping.device_begin), kPoisonByte, size));
      if (events::needs().synchronous)
        DAVIT_TRY(queue_.finish());
    }
    report(MapChange::Kind::Created, mapping);
  }
  return {};
}

void DataEnvironment::find_device_addresses() {
  for (MapItem &item : items_) {
    if (item.mapping)
      item.device_base = item.mapping->translate(item.base);
    else if (policy_.strict && !policy_.unified_memory && is_stray_pointer(item, device_))
      item.device_base = kPoisonPointer;
  }
}

void DataEnvironment::attach_pointers() {
  for (const MapItem &item : items_) {
    Mapping *holder = item.pointer_mapping;
    if (!holder || !holder->contains(item.pointer, sizeof(void *))) [[likely]]
      continue;
    const bool always = item.role == Role::Capture || item.has(map::kAlways);
    if (!(item.mapping || policy_.unified_memory) ||
        !(always || is_new(holder) || is_new(item.mapping)))
      continue;
    const std::lock_guard lock(table_.attachments_mutex);
    if (!holder->attachments)
      holder->attachments = new Mapping::Attachments;
    const auto [attached, added] =
        holder->attachments.load()->emplace(item.pointer, item.device_base);
    if (std::exchange(attached->second, item.device_base) != item.device_base || added)
      copies_.add(*holder, item.pointer, sizeof(void *), holder->name);
  }
}

Status DataEnvironment::enter() {
  if (items_.empty())
    return {};
  DAVIT_TRY(acquire());
  if (has_unpublished_ || events::active())
    DAVIT_TRY(allocate_new());
  find_device_addresses();
  attach_pointers();
  for (const MapItem &item : items_)
    if (item.has(map::kTo) && (item.has(map::kAlways) || is_new(item.mapping)) && is_whole(item))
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
      arrays_.bases[item.position] = reinterpret_cast<void *>(item.device_base);
  return {};
}

// A region that the host waits for keeps its new mappings to itself, so that copies in, kernel and
// copies out are queued together and waited for once. A deferred one must not keep the host out.
Status DataEnvironment::enter_region() {
  DAVIT_TRY(enter());
  if (construct_.deferred && has_unpublished_) {
    DAVIT_TRY(queue_.finish());
    publish();
  }
  return {};
}

bool DataEnvironment::can_hand_over() const {
  // A pointer that Davit did not map may lead to memory that the host reads.
  const auto is_unseen = [](const MapItem &item) {
    if (item.role == Role::Literal)
      return item.has(map::kImplicit);
    return item.role != Role::Storage ||
           (item.mapping && item.mapping->kind != Mapping::Kind::Associated &&
            !item.has(map::kAlways));
  };
  const auto stays_present = [](const Reference &reference) {
    return reference.mapping->counts.load(std::memory_order_relaxed) % Mapping::kOneHold > 0;
  };
  // The bound keeps take_over quick.
  return !policy_.unified_memory && items_.size() <= 4 * kShortList &&
         std::ranges::all_of(items_, is_unseen) && std::ranges::all_of(references_, stays_present);
}

void DataEnvironment::hand_over(UnfinishedRegions &regions) {
  regions.queue = queue_.hand_over();
  regions.references.assign(references_.begin(), references_.end());
  regions.items_to_copy_back.clear();
  for (const MapItem &item : items_)
    if (item.has(map::kFrom) && is_whole(item))
      regions.items_to_copy_back.push_back(item);
}

void DataEnvironment::take_over(const UnfinishedRegions &regions) {
  for (const Reference &earlier : regions.references) {
    auto *own = std::ranges::find(references_, earlier.mapping, &Reference::mapping);
    if (own == references_.end()) {
      references_.push_back(earlier);
    } else {
      own->type |= earlier.type;
      release_unless_last(earlier);
    }
  }
  for (const MapItem &earlier : regions.items_to_copy_back)
    if (std::ranges::none_of(items_, [&](const MapItem &own) {
          return own.has(map::kFrom) && is_whole(own) && own.begin == earlier.begin &&
                 own.size == earlier.size;
        }))
      items_.push_back(earlier);
}

Status DataEnvironment::look_up_settled() {
  for (;;) {
    const uint32_t seen = table_.changes();
    if (const std::shared_lock lock(table_.lock); DAVIT_UNWRAP(look_up(false)) != Found::Busy) {
      collect_references();
      return {};
    }
    table_.wait_for_change(seen);
  }
}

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
    if (item.has(map::kFrom) &&
        (item.has(map::kAlways) || (has_unpublished_ && is_new(item.mapping))) && is_whole(item))
      copies_.add(*item.mapping, item.begin, item.size, item.name);
  DAVIT_TRY(copies_.download());
  DAVIT_TRY(queue_.finish());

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
  absl::InlinedVector<Removed, kShortList> removed;
  const auto erase = [&](Reference &reference) {
    const Mapping &mapping = *reference.mapping;
    removed.push_back({snapshot(MapChange::Kind::Removed, mapping), mapping.padding});
    table_.erase(*reference.mapping);
    reference.is_new = reference.is_last = false;
  };
  std::unique_lock alone(table_.lock);
  bool others_may_wait = std::exchange(has_unpublished_, false);
  for (Reference &reference : references_) {
    Mapping &mapping = *reference.mapping;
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
    others_may_wait = std::exchange(has_unpublished_, false);
  }
  if (others_may_wait)
    table_.announce_change();
  for (const Removed &mapping : removed)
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
    if (is_last && item.has(map::kFrom) && !item.has(map::kAlways) && is_whole(item))
      copies_.add(*item.mapping, item.begin, item.size, item.name);
  }
  DAVIT_TRY(copies_.download());
  return queue_.finish();
}

void DataEnvironment::free_removed(const Removed &removed) {
  const MapChange &mapping = removed.change;
  events::raise(&Observer::mapping_changes, construct_, mapping);
  char *device_begin = reinterpret_cast<char *>(mapping.device_address);
  const Operation free{Operation::Kind::Free, reinterpret_cast<const void *>(mapping.host),
                       device_begin,          mapping.bytes,
                       mapping.variable,      &construct_};
  events::around(free, [&](Operation &) {
    device_.memory.give_back(device_begin - removed.padding - events::needs().guard_bytes,
                             block_bytes(free.bytes, removed.padding));
    return true;
  });
}

Status DataEnvironment::update() {
  std::vector<StridedSection> sections;
  for (const MapItem &item : items_) {
    DAVIT_TRY(check_stride_was_passed(item));
    if (item.role == Role::Strided)
      sections.push_back(DAVIT_UNWRAP(read_strided_section(item, items_)));
  }
  // From here on a strided item stands for the range that its runs lie in.
  auto section = sections.begin();
  for (MapItem &item : items_)
    if (item.role == Role::Strided) {
      item.role = Role::Storage;
      item.begin = section->first;
      item.size = section++->extent();
    }
  DAVIT_TRY(look_up_settled());

  for (const uint64_t direction : {map::kTo, map::kFrom}) {
    const auto flush = [&] {
      return direction == map::kTo ? copies_.upload() : copies_.download();
    };
    section = sections.begin();
    for (const MapItem &item : items_) {
      const StridedSection *strided = item.has(map::kStrided) ? &*section++ : nullptr;
      if (!item.has(direction) || !is_whole(item))
        continue;
      if (!strided) {
        copies_.add(*item.mapping, item.begin, item.size, item.name);
        continue;
      }
      size_t runs = 0;
      DAVIT_TRY(strided->for_each_run([&](uintptr_t run) {
        copies_.add(*item.mapping, run, strided->run_bytes, item.name);
        return ++runs % kRunsPerBatch == 0 ? flush() : Status();
      }));
    }
    DAVIT_TRY(flush());
  }
  return queue_.finish();
}

} // namespace davit
