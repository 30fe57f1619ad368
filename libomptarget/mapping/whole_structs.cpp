#include "libomptarget/mapping/whole_structs.h"

#include "libomptarget/mapping/rules.h"
#include "libomptarget/support/source_text.h"

#include <shared_mutex>

namespace davit {
namespace {

/// More would cost each kernel too much, in a program that may use only what it has mapped.
constexpr uint64_t kMostGapBytes = uint64_t{64} << 10;

void warn_of_partial_struct(const char *name) {
  static constinit std::atomic<bool> warned = false;
  if (!warned.exchange(true))
    warn("a region uses %s, a struct that is only partly on the device, and must not touch the "
         "members that are not mapped; to be safe, map the whole struct before its members",
         describe_variable(name).c_str());
}

uint64_t total_size(const std::vector<HostRange> &ranges) {
  uint64_t bytes = 0;
  for (const HostRange &range : ranges)
    bytes += range.size();
  return bytes;
}

std::vector<HostRange> pointers_within(const std::vector<HostRange> &gaps,
                                       const std::vector<uintptr_t> &pointers) {
  std::vector<HostRange> within;
  for (const HostRange &gap : gaps)
    for (auto pointer = std::ranges::lower_bound(pointers, gap.begin);
         pointer != pointers.end() && *pointer + sizeof(void *) <= gap.end; ++pointer)
      within.push_back({*pointer, *pointer + sizeof(void *)});
  return within;
}

/// `contents` holds the gaps end to end. `value_of` takes a pointer's index, and its offset there.
template <class ValueOf>
void overwrite_pointers(std::vector<char> &contents, const std::vector<HostRange> &gaps,
                        const std::vector<uintptr_t> &pointers, ValueOf value_of) {
  size_t start = 0;
  for (const HostRange &gap : gaps) {
    for (auto pointer = std::ranges::lower_bound(pointers, gap.begin);
         pointer != pointers.end() && *pointer + sizeof(void *) <= gap.end; ++pointer) {
      const size_t offset = start + (*pointer - gap.begin);
      const uintptr_t value = value_of(pointer - pointers.begin(), offset);
      std::memcpy(&contents[offset], &value, sizeof value);
    }
    start += gap.size();
  }
}

} // namespace

/// A pointer into a mapped member stands for that member, unless it is also the struct's address.
Result<PartialStructs::Room> WholeStructs::room_for(uintptr_t base, const Mapping *mapping) {
  if (device_.structs.is_empty() || (mapping && !mapping->has(Mapping::kInRoom)))
    return PartialStructs::Room();
  PartialStructs::Room room = DAVIT_UNWRAP(device_.structs.room_at(base));
  const bool is_member = room && mapping && mapping->contains(base, 1) && base != room->range.begin;
  return is_member ? nullptr : room;
}

Status WholeStructs::complete(MapItem &item) {
  const PartialStructs::Room room = DAVIT_UNWRAP(room_for(item.base, item.mapping));
  const bool is_partial = item.role == Role::Storage && item.size > 0 && !is_whole(item);
  if (is_partial && !(room && room->range.contains({item.begin, item.begin + item.size}))) {
    if (!item.has(map::kImplicit))
      return failure("the members that the region uses reach outside the struct of which %s is "
                     "mapped; map the whole object first",
                     describe_variable(item.mapping->name).c_str());
    if (item.mapping->has(Mapping::kPartOfStruct | Mapping::kMadeOfMembers))
      warn_of_partial_struct(item.name);
  }
  if (room) {
    item.device_base = reinterpret_cast<uintptr_t>(room->translate(item.base));
    item.is_completed = true;
    return fill(room, item.name);
  }
  if (item.size == 0 && item.mapping && item.base <= item.mapping->begin &&
      item.mapping->has(Mapping::kPartOfStruct) && !item.mapping->has(Mapping::kInRoom))
    warn_of_partial_struct(item.name);
  return {};
}

Result<uintptr_t> WholeStructs::device_value_of(uintptr_t pointer, const char *name) {
  const uintptr_t value = read_pointer(pointer);
  if (value == 0)
    return value;
  std::shared_lock shared(device_.table.lock);
  const Mapping *mapping = device_.table.matching(value);
  // Until its pointers are noted, one that is being filled may have no memory.
  if (mapping && mapping->state == State::Filling && !mapping->has(Mapping::kHasMemberPointers))
    return value;
  if (mapping && !mapping->has(Mapping::kInRoom))
    return mapping->translate(value);
  shared.unlock();
  const PartialStructs::Room room = DAVIT_UNWRAP(device_.structs.room_at(value));
  if (!room)
    return value;
  DAVIT_TRY(fill(room, name));
  return reinterpret_cast<uintptr_t>(room->translate(value));
}

Status WholeStructs::fill(const PartialStructs::Room &room, const char *name) {
  if (std::ranges::count(completed_, room, &Completed::room) > 0)
    return {};
  const size_t index = completed_.size();
  completed_.push_back({room});
  const std::vector<uintptr_t> pointers = device_.structs.pointers_in(room->range);
  std::vector<uintptr_t> values;
  values.reserve(pointers.size());
  for (const uintptr_t pointer : pointers)
    values.push_back(DAVIT_UNWRAP(device_value_of(pointer, name)));

  const std::lock_guard filling(room->filling);
  std::vector<HostRange> gaps = device_.structs.gaps_in(*room);
  const bool fills_all = total_size(gaps) <= kMostGapBytes;
  if (!fills_all) {
    warn_of_partial_struct(name);
    gaps = pointers_within(gaps, pointers);
  }
  std::vector<char> contents;
  for (const HostRange &gap : gaps)
    contents.insert(contents.end(), reinterpret_cast<const char *>(gap.begin),
                    reinterpret_cast<const char *>(gap.end));
  overwrite_pointers(contents, gaps, pointers, [&](size_t i, size_t) { return values[i]; });

  if (gaps != room->filled || contents != room->contents) {
    // Other threads' kernels rely on it at once, so it cannot wait in this thread's queue.
    QueueLease lease(device_);
    const char *next = contents.data();
    for (const HostRange &gap : gaps)
      DAVIT_TRY(DAVIT_UNWRAP(lease.get())
                    ->upload(room->translate(gap.begin), std::exchange(next, next + gap.size()),
                             gap.size()));
    DAVIT_TRY(lease.finish());
    room->filled = gaps;
    room->contents = std::move(contents);
    ++room->version;
  }
  if (fills_all)
    completed_[index] = {room, room->version, std::move(gaps), pointers};
  return {};
}

Status WholeStructs::fetch_gaps(Queue &queue) {
  for (Completed &completed : completed_) {
    completed.fetched.resize(total_size(completed.gaps));
    char *next = completed.fetched.data();
    for (const HostRange &gap : completed.gaps)
      DAVIT_TRY(queue.download(std::exchange(next, next + gap.size()),
                               completed.room->translate(gap.begin), gap.size()));
  }
  return {};
}

void WholeStructs::keep_changes() {
  for (auto &[room, version, gaps, pointers, fetched] : std::exchange(completed_, {})) {
    const std::lock_guard filling(room->filling);
    // If they were written again, a difference need not be this kernel's.
    if (gaps.empty() || version != room->version || fetched == room->contents)
      continue;
    std::vector<char> &sent = room->contents;
    std::vector<char> kept = fetched;
    overwrite_pointers(kept, gaps, pointers, [&](size_t, size_t offset) {
      return read_pointer(reinterpret_cast<uintptr_t>(&sent[offset]));
    });
    size_t offset = 0;
    for (const HostRange &gap : gaps)
      for (uintptr_t host = gap.begin; host < gap.end; ++host, ++offset)
        if (kept[offset] != sent[offset])
          *reinterpret_cast<char *>(host) = kept[offset];
    sent = std::move(fetched);
    ++room->version;
  }
}

} // namespace davit
