#include "libomptarget/images/offload_entries.h"

#include <cstring>

namespace davit {
namespace {

struct Clang19Entry {
  const void *address;
  const char *name;
  uint64_t size;
  uint32_t flags;
  uint32_t data;
};

struct VersionedEntry {
  uint64_t zero;
  uint16_t version;
  uint16_t language;
  uint32_t flags;
  const void *address;
  const char *name;
  uint64_t size;
  uint64_t data;
  const void *auxiliary;
};

constexpr uint16_t kEntryVersion = 1;
constexpr uint16_t kOpenMp = 1;
constexpr uint32_t kIndirect = 0x8;
constexpr uint32_t kRequires = 0x10;
constexpr uint32_t kVirtualTable = 0x20;

template <class Entry> Entry read(const char *at) {
  Entry entry;
  std::memcpy(&entry, at, sizeof entry);
  return entry;
}

// The one old entry that starts with a null address is that of `requires`, which shows in its
// flags.
bool is_versioned(const char *first) {
  const auto entry = read<Clang19Entry>(first);
  return !entry.address && !(entry.flags == kRequires && entry.size == 0);
}

template <class Entry> void add(const Entry &entry, OffloadEntries &entries) {
  if (entry.flags & kRequires)
    entries.requirements |= entry.data;
  else if (entry.size != 0 && std::strcmp(entry.name, fortran::HostRuntime::kEntry) == 0)
    entries.fortran_runtime = static_cast<const fortran::HostRuntime *>(entry.address);
  else if (entry.flags & kIndirect)
    entries.indirect_functions.push_back({entry.address, entry.name, entry.size});
  else if (entry.address && !(entry.flags & kVirtualTable))
    (entry.size == 0 ? entries.kernels : entries.variables)
        .push_back({entry.address, entry.name, entry.size});
}

} // namespace

Result<OffloadEntries> read_offload_entries(const BinaryDescriptor &binary) {
  OffloadEntries entries;
  const char *at = binary.entries_begin;
  const auto has = [&](size_t bytes) {
    return static_cast<size_t>(binary.entries_end - at) >= bytes;
  };
  if (has(sizeof(Clang19Entry)) && !is_versioned(at)) {
    for (; has(sizeof(Clang19Entry)); at += sizeof(Clang19Entry))
      add(read<Clang19Entry>(at), entries);
    return entries;
  }
  for (; has(sizeof(VersionedEntry)); at += sizeof(VersionedEntry)) {
    const auto entry = read<VersionedEntry>(at);
    if (entry.version != kEntryVersion)
      return failure(
          DAVIT_ERROR_UNSUPPORTED,
          "its offload entries have version %u, from a newer Clang than this Davit "
          "knows (version %u, Clang 20 to 23); build it with one of those, or upgrade Davit",
          entry.version, kEntryVersion);
    if (entry.language == kOpenMp)
      add(entry, entries);
  }
  return entries;
}

} // namespace davit
