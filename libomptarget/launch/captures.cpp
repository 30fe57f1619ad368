#include "libomptarget/launch/captures.h"

#include "libomptarget/device/device.h"

#include <cstring>

namespace davit {
namespace {

using Role = MapItem::Role;

bool holds(const MapItem &item, uintptr_t host) { return host - item.begin < item.size; }

/// The private and firstprivate aggregates of one launch, as the device is to see them.
class PrivateBlock {
public:
  explicit PrivateBlock(std::span<MapItem> items) : items_(items) {
    for (MapItem &item : items)
      if (item.role == Role::Private && item.begin != 0) { // Null is an absent Fortran argument.
        alignment_ = std::max(alignment_, alignment_of(item.begin));
        placed_.push_back({&item, round_up(size_, alignment_of(item.begin))});
        size_ = placed_.back().offset + std::max<uint64_t>(item.size, 1);
      }
  }

  size_t count() const { return placed_.size(); }

  /// Whether a lambda captured one of them by reference.
  bool is_referred_to() const {
    return std::ranges::any_of(items_, [&](const MapItem &item) {
      return item.role == Role::Capture && holder_of(item.begin);
    });
  }

  Status upload(Queue &queue) {
    block_ = DAVIT_UNWRAP(queue.device_temporary(size_, alignment_));
    char *staged = queue.temporary(size_);
    for (const Placed &place : placed_) {
      MapItem &item = *place.item;
      std::memcpy(staged + place.offset, reinterpret_cast<const void *>(item.begin), item.size);
      item.device_base = device_address(place, item.base);
    }
    for (const MapItem &item : items_)
      if (const Placed *lambda = item.role == Role::Capture ? holder_of(item.pointer) : nullptr) {
        const uintptr_t value = translated(item);
        std::memcpy(staged + lambda->offset + (item.pointer - lambda->item->begin), &value,
                    sizeof value);
      }
    const MapItem &first = *placed_.front().item;
    return queue.upload(block_, staged, size_,
                        {reinterpret_cast<const void *>(first.begin), first.name});
  }

  /// Appends the word at `host`, which may reach past the end of `object`.
  void add_word(const MapItem &object, uintptr_t host, Captures &captures) const {
    uint64_t word = 0;
    if (holds(object, host))
      std::memcpy(&word, reinterpret_cast<const void *>(host),
                  std::min<uint64_t>(sizeof word, object.begin + object.size - host));
    const MapItem *source = nullptr;
    for (const MapItem &item : items_)
      if (item.role == Role::Capture && item.pointer == host) {
        word = translated(item);
        source = holder_of(item.begin) ? nullptr : &item;
      }
    captures.values.push_back(word);
    captures.items.push_back(source);
  }

private:
  struct Placed {
    MapItem *item;
    uint64_t offset;
  };

  const Placed *holder_of(uintptr_t host) const {
    const auto *found = std::ranges::find_if(
        placed_, [&](const Placed &place) { return holds(*place.item, host); });
    return found == placed_.end() ? nullptr : found;
  }
  uintptr_t device_address(const Placed &place, uintptr_t host) const {
    return reinterpret_cast<uintptr_t>(block_ + place.offset) + (host - place.item->begin);
  }
  /// What a lambda captured by reference is either mapped or private too.
  uintptr_t translated(const MapItem &capture) const {
    const Placed *captured = holder_of(capture.begin);
    return captured ? device_address(*captured, capture.base) : capture.device_base;
  }

  std::span<MapItem> items_;
  absl::InlinedVector<Placed, 8> placed_;
  uint64_t size_ = 0;
  uint64_t alignment_ = DAVIT_MEMORY_ALIGNMENT;
  char *block_ = nullptr;
};

} // namespace

Status collect_captures(std::span<MapItem> items, const LaunchFacts *facts, Queue &queue,
                        Captures &captures) {
  PrivateBlock privates(items);
  const size_t inlined = facts ? facts->inlined.size() : 0;
  if (privates.count() > inlined || (inlined && privates.is_referred_to()))
    DAVIT_TRY(privates.upload(queue));
  for (const MapItem &item : items)
    if (item.has(map::kKernelArgument)) {
      captures.values.push_back(item.device_base);
      captures.items.push_back(&item);
    }
  if (!inlined) [[likely]]
    return {};

  const auto is_private = [&](const InlinedCapture &capture) {
    return captures.items[capture.argument]->role == Role::Private;
  };
  if (captures.items.size() != facts->capture_count ||
      !std::ranges::all_of(facts->inlined, is_private))
    return failure("the region has other firstprivate objects on the device than on the host; "
                   "every file that defines it must give it the same clauses");
  for (const InlinedCapture &capture : facts->inlined) {
    const MapItem &object = *captures.items[capture.argument];
    for (const uint32_t offset : capture.offsets)
      privates.add_word(object, object.base + offset, captures);
  }
  return {};
}

} // namespace davit
