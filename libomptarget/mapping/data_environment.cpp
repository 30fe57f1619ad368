// Finding and counting the mappings of a construct, and `target update`, which needs no more.
#include "libomptarget/mapping/data_environment.h"

#include "common/support/text.h"
#include "libomptarget/mapping/rules.h"
#include "libomptarget/mapping/strided.h"
#include "libomptarget/support/source_text.h"

#include <algorithm>
#include <cinttypes>
#include <shared_mutex>

namespace davit {
namespace {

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
