// Gives one kernel the whole of each struct that is only partly mapped. See partial_structs.h.
#pragma once

#include "libomptarget/device/open_device.h"

#include <vector>

namespace davit {

class WholeStructs {
public:
  explicit WholeStructs(OpenDevice &device) : device_(device) {}

  /// Fills the gaps of the struct that the item's base points to, and of those that it leads to.
  /// The item gets its device address. It warns if the struct has to stay incomplete.
  Status complete(MapItem &item);

  bool is_empty() const { return completed_.empty(); }
  /// Queues the download of the gaps, behind the kernel.
  Status fetch_gaps(Queue &queue);
  /// Once that is over, gives the host the bytes that the kernel changed, and only those: the
  /// program has not mapped them, so it may have changed others meanwhile.
  void keep_changes();

private:
  struct Completed {
    PartialStructs::Room room;
    uint64_t version = 0;
    std::vector<HostRange> gaps; ///< None if only the pointers were written.
    std::vector<uintptr_t> pointers;
    std::vector<char> fetched;
  };

  Result<PartialStructs::Room> room_for(uintptr_t base, const Mapping *mapping);
  Result<uintptr_t> device_value_of(uintptr_t pointer, const char *name);
  Status fill(const PartialStructs::Room &room, const char *name);

  OpenDevice &device_;
  std::vector<Completed> completed_;
};

} // namespace davit
