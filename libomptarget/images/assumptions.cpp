#include "libomptarget/images/assumptions.h"

#include <absl/container/inlined_vector.h>

namespace davit {
namespace {

/// The device addresses that a kernel may reach from one pointer.
struct Reach {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  bool overlaps(const Reach &other) const { return begin < other.end && other.begin < end; }
};

std::optional<Reach> reach_of(uintptr_t pointer, const MapItem *item, DeviceMemory &memory) {
  if (pointer == 0 || (item && item->role == MapItem::Role::Private))
    return Reach();
  // A pointer to a struct may reach several mappings, and so may one to a member.
  const Mapping *mapping = item ? item->mapping : nullptr;
  if (mapping && mapping->is_in_place() && mapping->has(Mapping::kMadeOfMembers))
    return {};
  if (mapping && mapping->kind == Mapping::Kind::Counted && !item->is_completed &&
      !mapping->has(Mapping::kInRoom))
    return Reach{mapping->device_begin, mapping->translate(mapping->end)};
  const uintptr_t inside = mapping ? mapping->device_begin : pointer;
  const std::span<const char> extent = memory.extent_around(reinterpret_cast<const char *>(inside));
  if (extent.empty())
    return {};
  // The pointer may be the end of whatever lies just before.
  const auto begin = reinterpret_cast<uintptr_t>(extent.data());
  return Reach{std::min(begin, inside - 1), begin + extent.size()};
}

} // namespace

const char *obstacle_to_arrays(std::span<const ArrayUse> arrays, const KernelCall &call,
                               DeviceMemory &memory) {
  absl::InlinedVector<Reach, 16> reaches;
  for (const ArrayUse &array : arrays) {
    const std::optional<Reach> reach =
        array.argument < call.arguments.size()
            ? reach_of(call.arguments[array.argument], call.items[array.argument], memory)
            : std::nullopt;
    if (!reach)
      return "an array is neither mapped nor from omp_target_alloc";
    if (call.arguments[array.argument] & (array.alignment - 1))
      return "an array is not aligned for wide loads";
    for (size_t i = 0; i < reaches.size(); ++i)
      if ((array.is_written || arrays[i].is_written) && reach->overlaps(reaches[i]))
        return "an array that it writes may overlap another";
    reaches.push_back(*reach);
  }
  return nullptr;
}

const char *obstacle_to_single_pass(const KernelTraits &traits, const Geometry &geometry,
                                    uint64_t iterations) {
  const uint64_t threads = uint64_t{geometry.groups[0]} * geometry.group_size[0];
  if (threads > kLargestSinglePass)
    return "its indices need 64 bits";
  const bool is_by_teams = traits.work_unit == WorkUnit::Team;
  return iterations <= (is_by_teams ? geometry.groups[0] : threads) ? nullptr
         : is_by_teams ? "it has more iterations than teams"
                       : "it has more iterations than threads";
}

} // namespace davit
