// Turns a region's list items into its kernel's arguments.
#pragma once

#include "common/abi/launch_facts.h"
#include "libomptarget/device/map_item.h"
#include "libomptarget/device/queue.h"

#include <absl/container/inlined_vector.h>

#include <span>

namespace davit {

struct Captures {
  absl::InlinedVector<uint64_t, 32> values;
  /// Where each value comes from. Null for a word of a private object that was not translated.
  absl::InlinedVector<const MapItem *, 32> items;
};

/// Private aggregates go to the device in one copy, unless `facts`, which may be null, says that
/// the kernel takes them all word by word.
Status collect_captures(std::span<MapItem> items, const LaunchFacts *facts, Queue &queue,
                        Captures &captures);

} // namespace davit
