// Finding and counting the mappings of a construct.
#include "libomptarget/mapping/data_environment.h"

#include "common/support/text.h"
#include "libomptarget/mapping/lambdas.h"
#include "libomptarget/mapping/rules.h"
#include "libomptarget/support/source_text.h"

#include <algorithm>
#include <cinttypes>
#include <shared_mutex>

namespace davit {
namespace {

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

/// Whether the item stands for the members that follow it.
bool has_members(const MapItem &item, std::span<const MapItem> items) {
  const MapItem *next = &item + 1;
  return next != items.data() + items.size() && next->type >> map::kMemberOfShift &&
         next->role != Role::Capture && next->begin - item.begin < item.size;
}

/// The item that stands for a struct has no name, so it takes that of its first member.
const char *best_name(const MapItem &item, std::span<const MapItem> items) {
  return has_members(item, items) && expression_of(item.name).empty() ? (&item)[1].name : item.name;
}

/// Most base pointers are local variables, which are not mapped, so there is nothing to attach.
bool needs_mapping(const MapItem &item) {
  return item.role == Role::Attach ? item.pointer_mapping != nullptr
                                   : item.role == Role::Storage || item.role == Role::Address ||
                                         item.role == Role::Capture;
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

} // namespace

DataEnvironment::DataEnvironment(OpenDevice &device, Construct &construct, const MapArrays &arrays,
                                 MappingPolicy policy)
    : device_(device), table_(device.table), construct_(construct), arrays_(arrays),
      policy_(policy), queue_(device, &construct), copies_(table_, queue_, extras_) {
  construct.unified_memory = policy.unified_memory;
  read_map_list(arrays, items_, extras_);
  if (extras_.has_captures || !extras_.structs.empty()) [[unlikely]]
    add_implied_items();
}

[[gnu::noinline]] void DataEnvironment::add_implied_items() {
  if (policy_.unified_memory)
    return extras_.structs.clear();
  map_captured_variables(items_, device_.memory);
  // A struct that stays in place is whole.
  if (policy_.in_place)
    return extras_.structs.clear();
  if (construct_.kind == Construct::Kind::Target)
    for (const NamedStruct &named : extras_.structs)
      if (named.pointer)
        items_.push_back(attach_item(named.pointer, nullptr));
}

// After a failure, which ends the program: exit handlers must not wait for these for ever.
DataEnvironment::~DataEnvironment() {
  if (arrival_ != 0) {
    queue_.finish().ignore();
    table_.remove_arrival(arrival_);
  }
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
  const bool outlasts = construct_.kind == Construct::Kind::EnterData;
  const auto is_busy = [&](const Mapping *mapping) {
    if (!mapping || mapping->state.load(std::memory_order_acquire) == State::Ready) [[likely]]
      return false;
    busy_at_ = mapping->begin;
    return true;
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
    if (is_whole(item)) [[likely]] {
      if (item.base != item.begin && outlasts && found == Found::All &&
          !table_.has_base(*item.mapping, item.base))
        found = Found::NewBase;
      continue;
    }
    if (item.role != Role::Storage)
      continue;

    const bool needs_storage = !policy_.unified_memory || item.has(map::kClose);
    const bool partial = item.mapping && item.size > 0;
    if (item.has(map::kPresent) && (partial || (!item.mapping && !policy_.unified_memory)))
      return not_present(best_name(item, items_), item.begin, item.size);
    // In a room or in place, each member can have a mapping of its own.
    const bool is_divisible =
        partial && (item.mapping->has(Mapping::kInRoom) || item.mapping->is_in_place());
    if (partial && !item.has(map::kImplicit) &&
        (item.has(map::kTo | map::kFrom) ||
         (entering && !(is_divisible && has_members(item, items_)))))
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
    // An empty chunk at the start of the next one must not remove that, without copying it back.
    if (item.size == 0 && construct_.kind == Construct::Kind::EnterData)
      item.mapping->set(Mapping::kCountsEmptySection);
    else if (item.size == 0 && construct_.kind == Construct::Kind::ExitData &&
             item.has(map::kFrom) && !item.mapping->has(Mapping::kCountsEmptySection))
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
      if (item->base != item->begin)
        table_.add_base(*item->mapping, item->base);
      item->created = true;
      if (has_members(*item, items_))
        item->mapping->set(Mapping::kMadeOfMembers);
      item->mapping->name.store(name, std::memory_order_relaxed);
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
    if (found != Found::Busy) {
      const std::lock_guard alone(table_.lock);
      found = DAVIT_UNWRAP(look_up(true));
      if (found == Found::SomeMissing && !device_.structs.is_empty() && add_known_pointers())
        found = DAVIT_UNWRAP(look_up(true));
      last_created = found == Found::SomeMissing;
      if (found != Found::Busy) {
        Status status = last_created ? create_missing() : Status();
        for (const MapItem &item : items_)
          if (!item.created && is_whole(item) && construct_.kind == Construct::Kind::EnterData)
            table_.add_base(*item.mapping, item.base);
        count_all();
        return status;
      }
    }
    DAVIT_TRY(table_.await(busy_at_, seen));
  }
}

Status DataEnvironment::look_up_settled() {
  for (;;) {
    const uint32_t seen = table_.changes();
    if (const std::shared_lock lock(table_.lock); DAVIT_UNWRAP(look_up(false)) != Found::Busy) {
      collect_references();
      return {};
    }
    DAVIT_TRY(table_.await(busy_at_, seen));
  }
}

} // namespace davit
