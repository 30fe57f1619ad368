// A construct's part in making structs whole: see device/partial_structs.h.
#include "libomptarget/mapping/rules.h"

#include <shared_mutex>

namespace davit {

/// For what is about to become present: attaches the members whose targets were mapped before.
/// False if there are none.
bool DataEnvironment::add_known_pointers() {
  const size_t count = items_.size();
  for (size_t i = 0; i < count; ++i) {
    const MapItem item = items_[i];
    const bool is_result = item.has(map::kFrom) && !item.has(map::kTo);
    if (item.role == Role::Storage && !item.mapping && !is_result)
      for (const uintptr_t pointer :
           device_.structs.pointers_in({item.begin, item.begin + item.size}))
        items_.push_back(attach_item(pointer, item.name));
  }
  return items_.size() > count;
}

/// Null if the new mapping is to have memory of its own.
Result<char *> DataEnvironment::place_in_room(Mapping &mapping) {
  const HostRange member{mapping.begin, mapping.end};
  HostRange holder;
  for (const NamedStruct &named : extras_.structs)
    if (named.range.contains(member) && named.range != member && named.range.size() > holder.size())
      holder = named.range;
  char *address = DAVIT_UNWRAP(device_.structs.place(member, holder));
  if (address)
    mapping.set(Mapping::kInRoom | Mapping::kPartOfStruct);
  return address;
}

void DataEnvironment::note_structs() {
  const std::shared_lock shared(table_.lock);
  const NamedStruct *inner = nullptr;
  Mapping *target = nullptr;
  for (const NamedStruct &named : extras_.structs) {
    const HostRange range = named.range;
    Mapping *part = table_.overlapping(range.begin, range.size());
    const bool is_present = part && part->contains(range.begin, range.size());
    if (part && !is_present && range.contains({part->begin, part->end}))
      part->set(Mapping::kPartOfStruct);
    if (named.pointer == 0) {
      inner = nullptr;
      if (part && part->has(Mapping::kInRoom)) {
        inner = &named;
        target = part;
      }
      continue;
    }
    // A pointer to the struct before it in the list leads to the same mapping as that does.
    const uintptr_t value = read_pointer(named.pointer);
    if (!inner || !inner->range.contains({value, value + 1}))
      target = value ? table_.matching(value) : nullptr;
    else if (is_present)
      part->set(Mapping::kLeadsToRoom);
    inner = &named;
    const auto is_own = [&] { return std::ranges::count(items_, target, &MapItem::mapping) > 0; };
    if (target && !(is_present && construct_.kind == Construct::Kind::Target) &&
        (target->state != State::Filling || is_own()))
      device_.structs.add_pointer(named.pointer, range, *target);
  }
}

/// A struct that was mapped earlier may point at one whose gaps are filled only now.
Status DataEnvironment::complete_targets_in(Mapping &holder) {
  for (const uintptr_t pointer : device_.structs.pointers_in({holder.begin, holder.end})) {
    MapItem attach = attach_item(pointer, holder.name);
    attach.type = map::kAlways;
    attach.pointer_mapping = &holder;
    DAVIT_TRY(whole_structs_.complete(attach));
    if (attach.is_completed)
      items_.push_back(attach);
  }
  return {};
}

Status DataEnvironment::complete_structs() {
  for (size_t i = 0, count = items_.size(); i < count; ++i) {
    MapItem &item = items_[i];
    if (construct_.kind != Construct::Kind::Target) {
      if (item.role == Role::Attach && is_new(item.pointer_mapping) &&
          (!item.mapping || item.mapping->has(Mapping::kInRoom)))
        item.pointer_mapping->set(Mapping::kLeadsToRoom);
      continue;
    }
    // A region that maps members by name is trusted to use only those, unless one is a pointer.
    const bool is_handed =
        is_passed_by_address(item) && (!is_whole(item) || !extras_.structs.empty());
    if (is_handed || (item.role == Role::Attach && is_new(item.pointer_mapping)) ||
        (item.role == Role::Capture && item.size == 0))
      DAVIT_TRY(whole_structs_.complete(item));
    if (item.has(map::kKernelArgument) && item.mapping && item.mapping->has(Mapping::kLeadsToRoom))
      DAVIT_TRY(complete_targets_in(*item.mapping));
  }
  return {};
}

} // namespace davit
