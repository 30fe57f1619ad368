#include "libomptarget/sanitizer/reports.h"

#include "common/support/text.h"
#include "libomptarget/lifecycle/lifecycle.h"
#include "libomptarget/support/source_text.h"

#include <bit>
#include <cinttypes>

namespace davit::sanitizer {
namespace {

using Kind = BlockFacts::Kind;

bool is_allocation(const BlockFacts &block) { return block.kind >= Kind::Allocation; }

/// As it would stand in a clause.
std::string item_of(const BlockFacts &block) { return *block.name ? block.name : "…"; }

std::string access_of(uint32_t bits, uint64_t bytes) {
  return formatted("%s of size %" PRIu64, bits & kWrites ? "WRITE" : "READ", bytes);
}

std::string place_of(const Construct &region, const Finding &finding) {
  const std::string line = line_in(finding.site);
  return line.empty() ? place_of(region.location) : line;
}

/// Empty if neither access names it.
std::string variable_of(const Finding &race) {
  for (const std::string_view site : {race.site, race.other_site})
    if (const size_t end = site.find(kBeforeVariable); end != site.npos)
      return std::string(site.substr(end + 1));
  return {};
}

std::string describe(const Construct &region, const Finding &finding) {
  return formatted("%s by team %u, thread %u, in the region at %s on device %d",
                   access_of(finding.access, finding.bytes).c_str(), finding.team, finding.thread,
                   place_of(region.location).c_str(), region.device->number);
}

std::string describe(const HostAccess &access) {
  return access_of(access.site.access, access.bytes) + " by the host";
}

std::string describe_place(int64_t offset, const std::string &whole, int64_t bytes) {
  const std::string place = offset < 0        ? formatted("%" PRId64 " bytes before", -offset)
                            : offset >= bytes ? formatted("%" PRId64 " bytes after", offset - bytes)
                                              : formatted("at byte %" PRId64 " of", offset);
  return formatted("  It is %s %s (%" PRId64 " bytes)\n", place.c_str(), whole.c_str(), bytes);
}

std::string describe(const BlockFacts &block, int64_t offset, const char *host_write) {
  std::string text = describe_place(offset,
                                    is_allocation(block) ? "an allocation"
                                    : *block.name        ? formatted("'%s'", block.name)
                                                         : "a mapping",
                                    static_cast<int64_t>(block.bytes));
  const auto add = [&](const char *label, const char *place) {
    if (place && *place)
      text += formatted("    %s %s\n", label, place);
  };
  if (block.kind == Kind::Variable)
    text += "    a 'declare target' variable\n";
  add(is_allocation(block) ? "allocated at" : "mapped at", block.made_at);
  add("last written on the host at", host_write);
  add("last written on the device at", block.device_write);
  add("last copied to the host at", block.last_copy);
  add("mapped more than once, and so neither copied nor unmapped at", block.released_at);
  add("unmapped before, without a copy, at", block.dropped_at);
  add(is_allocation(block) ? "freed at" : "unmapped at", block.ended_at);
  return text;
}

OtherAccess other_access_of(const Finding &race) { return std::bit_cast<OtherAccess>(race.detail); }

std::string describe_race(const Finding &race, bool is_in_block) {
  const OtherAccess other = other_access_of(race);
  const std::string line = line_in(race.other_site);
  const std::string variable = is_in_block ? "" : variable_of(race);
  return formatted("  Nothing orders it with an access by thread %u of %s team%s%s\n", other.thread,
                   other.is_teammate ? "the same" : "another", line.empty() ? "" : ", at ",
                   line.c_str()) +
         (variable.empty() ? "" : "  It is in '" + variable + "', which those threads share\n");
}

std::string remedy_for_race(const Finding &finding, const BlockFacts *block) {
  std::string name = block ? block->name : variable_of(finding);
  if (name.empty())
    name = "VARIABLE";
  std::string remedy = formatted(
      "use 'private(%s)' for a temporary, and 'reduction(…: %s)' or '#pragma omp atomic' for "
      "an update",
      name.substr(0, name.find('[')).c_str(), name.c_str());
  if (block && block->bytes > finding.bytes)
    remedy += "; a loop must not write what another iteration reads";
  return remedy + (other_access_of(finding).is_teammate
                       ? "; between two loops, use '#pragma omp barrier'"
                       : "");
}

std::string remedy_for_unwritten(const BlockFacts &block) {
  if (is_allocation(block))
    return "fill it first, in a region or with omp_target_memcpy";
  return formatted(
      "%scopy it in with 'map(tofrom: %s)' at %s, or with 'to' if it need not come back",
      block.device_write ? "have the earlier region write this part too, or " : "",
      item_of(block).c_str(), block.made_at);
}

/// `place` is "file:line".
std::string in_language_of(const std::string &place, std::string remedy) {
  constexpr std::string_view kInC = "#pragma omp";
  const std::string_view extension = std::string_view(place).substr(place.rfind('.') + 1);
  if (extension.starts_with('f') || extension.starts_with('F'))
    for (size_t start = 0; (start = remedy.find(kInC)) != remedy.npos;)
      remedy.replace(start, kInC.size(), "!$omp");
  return remedy;
}

} // namespace

std::string line_in(std::string_view site) {
  return std::string(site.substr(0, site.find(kBeforeVariable)));
}

void Reports::print(const char *kind, const std::string &place, const std::string &access,
                    const std::string &facts, const std::string &remedy) {
  if (said_.emplace(kind, place).second)
    log_line("ERROR: OffloadSanitizer: ", "%s at %s\n  %s\n%s  To mend it, %s.\n", kind,
             place.empty() ? "an unknown line" : place.c_str(), access.c_str(), facts.c_str(),
             in_language_of(place, remedy).c_str());
}

void Reports::add(const Construct &region, const Finding &finding, const BlockFacts *block) {
  const auto offset = static_cast<int64_t>(finding.address - (block ? block->address : 0));
  std::string facts;
  if (block) {
    const char *there =
        block->host && static_cast<uint64_t>(offset) < block->bytes && block->host_write
            ? host_shadow::last_write_at(block->host + offset)
            : nullptr;
    facts = describe(*block, offset, there ? there : block->host_write);
  }
  const auto say = [&](const char *kind, const std::string &remedy) {
    print(kind, place_of(region, finding), describe(region, finding), facts, remedy);
  };
  if (finding.kind == Finding::kRace) {
    facts.insert(0, describe_race(finding, block));
    return say("data-race", remedy_for_race(finding, block));
  }
  if (!block)
    return say("null-pointer", "map what the pointer is meant to point to");
  const std::string item = item_of(*block);
  const char *name = item.c_str();
  switch (finding.kind) {
  case Finding::kStaleRead:
    return say("stale-device-read",
               block->dropped_at
                   ? formatted("keep the earlier result with 'map(from: %s)' or 'tofrom' at %s",
                               name, block->dropped_at)
                   : formatted("put '#pragma omp target update to(%s)' before the region", name));
  case Finding::kUnwrittenRead:
    return say("uninitialised-device-read", remedy_for_unwritten(*block));
  case Finding::kUseAfterEnd:
    return say(is_allocation(*block) ? "use-after-free" : "use-after-unmap",
               is_allocation(*block)
                   ? "free it only after the region"
                   : formatted("unmap it only after the region, or map it again with '#pragma omp "
                               "target enter data map(to: %s)'",
                               name));
  default:
    return say("out-of-bounds",
               block->kind == Kind::Mapping
                   ? formatted("correct the index, or widen 'map(%s)' at %s", name, block->made_at)
                   : "correct the index, or the size");
  }
}

void Reports::add_heap_access(const Construct &region, const Finding &finding) {
  const bool is_freed = finding.kind == Finding::kFreedHeapBlock;
  const auto [offset, bytes] = std::bit_cast<PlaceInBlock>(finding.detail);
  const std::string block =
      is_freed ? "a freed block of the device's heap" : "a block of the device's heap";
  print(is_freed ? "use-after-free" : "out-of-bounds", place_of(region, finding),
        describe(region, finding),
        bytes ? describe_place(offset, block, bytes)
              : formatted("  It is %s %s\n", is_freed ? "in" : "outside", block.c_str()),
        is_freed ? "free the block only after its last use" : "correct the index, or the size");
}

void Reports::add_host_pointer(const Construct &region, const Finding &finding,
                               const PointerOrigin &origin) {
  const std::string name = origin.name.empty() ? "…" : std::string(origin.name);
  std::string facts =
      formatted("  %#" PRIx64 " is the host's memory, and is not mapped\n", finding.detail);
  std::string remedy = "add 'map(POINTER[0:LENGTH])' for the pointer that leads there";
  if (origin.kind == PointerOrigin::Captured) {
    facts = formatted("  '%s' points to the host's memory, which is not mapped\n", name.c_str());
    remedy = formatted("add 'map(%s[0:LENGTH])'", name.c_str());
  } else if (origin.kind == PointerOrigin::Trusted) {
    facts += formatted("    the region takes '%s' as it is\n", name.c_str());
    remedy = formatted("use 'map(%s[0:LENGTH])' in place of 'is_device_ptr' or 'firstprivate'",
                       name.c_str());
  } else if (origin.kind == PointerOrigin::Stored) {
    facts += formatted("    the pointer is at byte %" PRIu64 " of '%s', from %s\n", origin.offset,
                       name.c_str(), origin.mapped_at);
    const std::string object = name.substr(0, name.find('['));
    remedy = formatted("also map what that pointer leads to, as in 'map(%s.MEMBER[0:LENGTH])' or "
                       "'map(%s[ROW][0:LENGTH])'; for a container, map and use its data()",
                       object.c_str(), object.c_str());
  }
  print("unmapped-pointer", place_of(region, finding), describe(region, finding), facts, remedy);
}

void Reports::add_bad_read(const HostAccess &access, const BlockFacts &block,
                           host_shadow::Reason reason) {
  const auto offset = static_cast<int64_t>(std::max(access.address, block.host) - block.host);
  const auto say = [&](const char *kind, const std::string &remedy) {
    print(kind, access.site.text, describe(access), describe(block, offset, block.host_write),
          remedy);
  };
  const std::string item = item_of(block);
  const char *name = item.c_str();
  switch (reason) {
  case host_shadow::Reason::DeviceIsAhead:
    return say("stale-host-read",
               formatted("put '#pragma omp target update from(%s)' before the read", name));
  case host_shadow::Reason::Dropped:
    return say("stale-host-read", formatted("copy the result back with 'map(from: %s)' or 'tofrom' "
                                            "at %s",
                                            name, block.ended_at));
  case host_shadow::Reason::Overwritten:
    return say("stale-host-read",
               formatted("put '#pragma omp target update to(%s)' after the host's write, which the "
                         "copy to the host undid",
                         name));
  case host_shadow::Reason::NeverWritten:
    return say("uninitialised-host-read",
               formatted("use 'map(tofrom: %s)' at %s, since the device does not write all that is "
                         "copied back",
                         name, block.made_at));
  }
}

void Reports::add_early_read(const HostAccess &access, const BlockFacts &block,
                             const char *nowait_at) {
  print("read-before-wait", access.site.text, describe(access),
        formatted("  The 'nowait' construct at %s need not have finished\n", nowait_at) +
            describe(block, static_cast<int64_t>(std::max(access.address, block.host) - block.host),
                     block.host_write),
        "put '#pragma omp taskwait' before the read, and before any copy that has no 'depend' "
        "clause");
}

void Reports::add_early_copy(const BlockFacts &block, const char *nowait_at) {
  print("read-before-wait", block.last_copy, "COPY to the host",
        formatted("  The 'nowait' construct at %s need not have finished\n", nowait_at) +
            describe(block, 0, block.host_write),
        "put '#pragma omp taskwait' before the copy, which may be at the end of 'target data'");
}

void Reports::add_bad_copy(const Operation &copy, const char *place, const BlockFacts &block) {
  print(block.ended_at ? "use-after-free" : "out-of-bounds", place,
        formatted("COPY of size %" PRIu64 " by %s", copy.bytes, copy.construct->title()),
        describe(
            block,
            static_cast<int64_t>(reinterpret_cast<uintptr_t>(copy.device_address) - block.address),
            nullptr),
        block.ended_at ? "free it only after the copy"
                       : "correct the length or the offset, which are in bytes");
}

void Reports::add_device_pointer(const HostAccess &access, const BlockFacts &block) {
  print(
      "device-pointer-on-host", access.site.text, describe(access),
      describe(block, static_cast<int64_t>(access.address - block.address), nullptr),
      is_allocation(block)
          ? "copy with omp_target_memcpy, or make the access in a target region"
          : "use the host's own pointer; under 'use_device_ptr' the name stands for the device's");
}

void Reports::conclude() {
  if (said_.empty())
    return;
  log_line("SUMMARY: OffloadSanitizer: ", "%zu error%s", said_.size(), said_.size() > 1 ? "s" : "");
  lifecycle::set_failing_status();
}

} // namespace davit::sanitizer
