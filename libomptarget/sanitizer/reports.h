// The words of -fsanitize=offload. Each place is reported once for each kind of mistake.
#pragma once

#include "libomptarget/sanitizer/block.h"

#include <set>
#include <string>

namespace davit::sanitizer {

/// An access by the host.
struct HostAccess {
  uintptr_t address;
  uint64_t bytes;
  HostSite &site;
};

/// What a pointer to the host's memory came to the device in.
struct PointerOrigin {
  std::string_view name; ///< Empty if that is not known.
  enum : uint8_t { Unknown, Captured, Trusted, Stored } kind = Unknown;
  uint64_t offset = 0;
  const char *mapped_at = nullptr;
};

/// "file:line" of a site on the device, or empty.
std::string line_in(std::string_view site);

class Reports {
public:
  /// `block` may be null.
  void add(const Construct &region, const Finding &finding, const BlockFacts *block);
  void add_heap_access(const Construct &region, const Finding &finding);
  void add_host_pointer(const Construct &region, const Finding &finding,
                        const PointerOrigin &origin);

  void add_bad_read(const HostAccess &access, const BlockFacts &block, host_shadow::Reason reason);
  void add_early_read(const HostAccess &access, const BlockFacts &block, const char *nowait_at);
  void add_early_copy(const BlockFacts &block, const char *nowait_at);
  void add_bad_copy(const Operation &copy, const char *place, const BlockFacts &block);
  void add_device_pointer(const HostAccess &access, const BlockFacts &block);

  /// Makes the program fail if there was a report.
  void conclude();

private:
  void print(const char *kind, const std::string &place, const std::string &access,
             const std::string &facts, const std::string &remedy);

  std::set<std::pair<std::string, std::string>> said_;
};

} // namespace davit::sanitizer
