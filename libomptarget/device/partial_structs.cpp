#include "libomptarget/device/partial_structs.h"

#include "libomptarget/device/map_item.h"

#include <algorithm>
#include <shared_mutex>

namespace davit {

void PartialStructs::add_pointer(uintptr_t pointer, HostRange holder, Mapping &target) {
  target.set(Mapping::kHasMemberPointers);
  const Lock lock(mutex_);
  Pointer &known = pointers_[pointer];
  if (!known.holder.contains(holder))
    known.holder = holder;
  known.targets += pointers_by_target_.emplace(&target, pointer).second ? 1 : 0;
  is_empty_ = false;
}

std::vector<uintptr_t> PartialStructs::pointers_in(HostRange range) {
  std::vector<uintptr_t> found;
  const Lock lock(mutex_);
  for (auto known = pointers_.lower_bound(range.begin);
       known != pointers_.end() && known->first + sizeof(void *) <= range.end; ++known)
    found.push_back(known->first);
  return found;
}

PartialStructs::Room PartialStructs::find(HostRange range) const {
  const auto room = rooms_by_end_.upper_bound(range.begin);
  return room != rooms_by_end_.end() && room->second->range.contains(range) ? room->second
                                                                            : nullptr;
}

Result<PartialStructs::Room> PartialStructs::make_room(HostRange holder) {
  const uint64_t alignment = std::max<uint64_t>(alignment_of(holder.begin), DAVIT_MEMORY_ALIGNMENT);
  return std::make_shared<StructRoom>(
      holder, DAVIT_UNWRAP(memory_.borrow(holder.size(), alignment)), memory_);
}

/// It takes the place of those that it overlaps, unless one of them has a mapping in it.
void PartialStructs::add_room(const Room &room, std::vector<Room> &unused) {
  const auto first = rooms_by_end_.upper_bound(room->range.begin);
  auto last = first;
  for (; last != rooms_by_end_.end() && last->second->range.overlaps(room->range); ++last) {
    if (!last->second->members_.empty())
      return;
    unused.push_back(last->second);
  }
  rooms_by_end_.erase(first, last);
  rooms_by_end_.emplace(room->range.end, room);
  is_empty_ = false;
}

Result<char *> PartialStructs::place(HostRange member, HostRange holder) {
  std::vector<Room> unused;
  Lock lock(mutex_);
  if (holder.size() > 0 && holder.size() <= kLargestRoom && !find(holder)) {
    lock.unlock();
    const Room made = unused.emplace_back(DAVIT_UNWRAP(make_room(holder)));
    lock.lock();
    if (!find(holder))
      add_room(made, unused);
  }
  const Room room = find(member);
  if (!room || room->range == member)
    return static_cast<char *>(nullptr);
  room->members_.insert(member);
  lock.unlock();

  // Gaps that are being written now may still cover the member.
  const std::lock_guard filling(room->filling);
  if (std::ranges::any_of(room->filled, [&](HostRange gap) { return gap.overlaps(member); })) {
    room->filled.clear();
    ++room->version;
  }
  return room->translate(member.begin);
}

/// The struct with pointers that holds the address, and those that follow it as in an array.
HostRange PartialStructs::holders_from(uintptr_t address) {
  const std::shared_lock shared(table_.lock);
  const Lock lock(mutex_);
  auto known = pointers_.lower_bound(address);
  if (known == pointers_.end() || known->second.holder.begin > address)
    return {};
  const uint64_t size = known->second.holder.size();
  HostRange all = known->second.holder;
  while ((known = pointers_.lower_bound(all.end)) != pointers_.end() &&
         known->second.holder == HostRange{all.end, all.end + size} &&
         all.size() + size <= kLargestRoom && !table_.overlapping(all.end, size))
    all.end += size;
  return all;
}

Result<PartialStructs::Room> PartialStructs::room_at(uintptr_t address) {
  const HostRange holders = holders_from(address);
  std::vector<Room> unused;
  Lock lock(mutex_);
  const Room known = find({address, address + 1});
  if (holders.size() == 0 || holders.size() > kLargestRoom ||
      (known && (known->range.contains(holders) || !known->members_.empty())))
    return known;
  lock.unlock();
  const Room made = unused.emplace_back(DAVIT_UNWRAP(make_room(holders)));
  lock.lock();
  if (!find(holders))
    add_room(made, unused);
  Room room = find({address, address + 1});
  // Its pointers may have been forgotten meanwhile.
  drop_if_unused(address, unused);
  return room;
}

std::vector<HostRange> PartialStructs::gaps_in(const StructRoom &room) {
  std::vector<HostRange> gaps;
  uintptr_t next = room.range.begin;
  const Lock lock(mutex_);
  for (const HostRange &member : room.members_) {
    if (next < member.begin)
      gaps.push_back({next, member.begin});
    next = std::max(next, member.end);
  }
  if (next < room.range.end)
    gaps.push_back({next, room.range.end});
  return gaps;
}

void PartialStructs::drop_if_unused(uintptr_t address, std::vector<Room> &unused) {
  Room room = find({address, address + 1});
  if (!room || !room->members_.empty() ||
      pointers_.lower_bound(room->range.begin) != pointers_.lower_bound(room->range.end))
    return;
  rooms_by_end_.erase(room->range.end);
  unused.push_back(std::move(room));
}

void PartialStructs::forget(const Mapping &mapping, std::vector<Room> &unused) {
  const Lock lock(mutex_);
  if (mapping.has(Mapping::kInRoom)) {
    const HostRange member{mapping.begin, mapping.end};
    absl::btree_multiset<HostRange> &members = find(member)->members_;
    members.erase(members.find(member));
    drop_if_unused(member.begin, unused);
  }
  for (auto entry = pointers_by_target_.lower_bound({&mapping, 0});
       entry != pointers_by_target_.end() && entry->first == &mapping;
       entry = pointers_by_target_.erase(entry))
    if (--pointers_[entry->second].targets == 0) {
      pointers_.erase(entry->second);
      drop_if_unused(entry->second, unused);
    }
  is_empty_ = rooms_by_end_.empty() && pointers_.empty();
}

} // namespace davit
