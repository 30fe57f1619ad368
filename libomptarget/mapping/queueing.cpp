// What a construct needs to be left running on the device, and to be ended by another thread.
#include "libomptarget/mapping/rules.h"

#include <shared_mutex>

namespace davit {

bool DataEnvironment::finds_all_present() {
  const bool is_region = construct_.kind == Construct::Kind::Target;
  const auto needs_host = [&](const MapItem &item) {
    return item.role == Role::Strided ||
           (is_region && item.has(map::kAlways) && item.has(map::kTo | map::kFrom));
  };
  if (std::ranges::any_of(items_, needs_host))
    return false;
  // A mistake in the clauses is reported when the construct is carried out.
  const std::shared_lock shared(table_.lock);
  Result<Found> found = look_up(false);
  // The host has a part in completing a struct, before and after the kernel.
  const auto may_need_completing = [&](const MapItem &item) {
    const bool is_handed = item.role == Role::Capture || is_passed_by_address(item);
    return is_handed && (!is_whole(item) || !extras_.structs.empty()) &&
           (!item.mapping || item.mapping->has(Mapping::kInRoom));
  };
  return found.ok() && *found == Found::All &&
         (device_.structs.is_empty() || std::ranges::none_of(items_, may_need_completing));
}

bool DataEnvironment::copies_without_waiting(const Queue &queue) const {
  const bool is_update = construct_.kind == Construct::Kind::Update;
  size_t staged = 0;
  return std::ranges::all_of(items_, [&](const MapItem &item) {
    const bool is_copied = is_update ? is_whole(item) : item.role == Role::Private;
    return !is_copied || queue.copies_without_waiting(reinterpret_cast<const void *>(item.begin),
                                                      item.size, staged);
  });
}

bool DataEnvironment::may_write_host() {
  if (construct_.kind == Construct::Kind::Update)
    return std::ranges::any_of(items_, [](const MapItem &item) { return item.has(map::kFrom); });
  // A pointer that Davit did not map may lead to memory that the host reads.
  const auto may_reach_host = [](const MapItem &item) {
    if (item.role == Role::Literal)
      return !item.has(map::kImplicit);
    return item.role == Role::Storage &&
           (!item.mapping || item.mapping->kind == Mapping::Kind::Associated);
  };
  return policy_.unified_memory || policy_.in_place || std::ranges::any_of(items_, may_reach_host);
}

HeldData DataEnvironment::hand_over() {
  HeldData held;
  if (construct_.kind != Construct::Kind::Target)
    return held;
  held.references.assign(references_.begin(), references_.end());
  for (const MapItem &item : items_)
    if (item.has(map::kFrom) && is_whole(item) && item.mapping->kind == Mapping::Kind::Counted)
      held.items_to_copy_back.push_back(item);
  return held;
}

void DataEnvironment::take_over(const HeldData &held) {
  references_.assign(held.references.begin(), held.references.end());
  items_.assign(held.items_to_copy_back.begin(), held.items_to_copy_back.end());
}

} // namespace davit
