// Moves mapped data. Neighbouring ranges travel together, and an attached pointer keeps its device
// value on the device and its host value on the host.
#pragma once

#include "libomptarget/device/open_device.h"
#include "libomptarget/mapping/strided.h"

#include <absl/container/inlined_vector.h>

namespace davit {

class MappedCopies {
public:
  MappedCopies(MappingTable &table, QueueLease &queue, const MapListExtras &extras)
      : table_(table), queue_(queue), extras_(extras) {}

  /// The range lies within the mapping.
  void add(Mapping &mapping, uintptr_t begin, uint64_t size, const char *name) {
    if (!mapping.is_in_place())
      ranges_.push_back({&mapping, begin, begin + size, name});
  }

  /// Likewise for an upload of whole words, unless they are as they were at their last.
  void add_if_changed(Mapping &mapping, uintptr_t begin, uint64_t size, const char *name);

  /// Each queues the ranges added so far, and forgets them.
  Status upload() { return ranges_.empty() ? Status() : upload_ranges(); }
  Status download() { return ranges_.empty() ? Status() : download_ranges(); }
  /// Each queues a section that lies within the mapping.
  Status upload(Mapping &mapping, const StridedSection &section, const char *name);
  Status download(Mapping &mapping, const StridedSection &section, const char *name);

private:
  struct Range {
    Mapping *mapping;
    uintptr_t begin;
    uintptr_t end;
    const char *name;
  };

  void merge();
  void note_upload(const Range &range);
  const char *patched(Queue &queue, const Range &range);
  void keep(Queue &queue, const Range &range, const char *downloaded);
  Status upload_ranges();
  Status download_ranges();
  Status download_together(Queue &queue, std::span<const Range> ranges);
  std::vector<std::pair<uintptr_t, uintptr_t>> attached_in(const Range &range);

  MappingTable &table_;
  QueueLease &queue_;
  const MapListExtras &extras_;
  absl::InlinedVector<Range, 16> ranges_;
};

} // namespace davit
