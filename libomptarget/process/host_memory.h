// Looks at addresses that the program has named, and that need not be valid.
#pragma once

#include "common/support/status.h"

#include <cstdint>
#include <string>
#include <vector>

namespace davit {

/// Empty unless all of it can be read.
std::vector<char> read_host_memory(uintptr_t address, uint64_t bytes);

/// A line of /proc/self/maps.
struct MemoryArea {
  char *begin;
  size_t size;
  bool is_readable;
  bool is_code;
  std::string name;
};

Result<std::vector<MemoryArea>> read_memory_areas();

/// Reads the areas again only for an address that is in none, so its answers may be out of date.
class KnownAreas {
public:
  /// Whether this is the process's ordinary memory, and not a driver's or a device image's.
  bool is_ordinary(uintptr_t address);

private:
  const MemoryArea *holding(uintptr_t address) const;

  std::vector<MemoryArea> areas_;
};

inline bool is_ordinary_host_memory(uintptr_t address) { return KnownAreas().is_ordinary(address); }

/// In the form that addr2line takes, since a routine is not told its source line.
std::string caller_of(const void *return_address);

} // namespace davit
