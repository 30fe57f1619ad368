// Tells on stderr what the runtime does, for LIBOMPTARGET_INFO and LIBOMPTARGET_DEBUG.
#include "common/support/settings.h"
#include "common/support/text.h"
#include "libomptarget/device/device.h"
#include "libomptarget/mapping/map_list.h"
#include "libomptarget/observers/observers.h"
#include "libomptarget/support/source_text.h"

#include <cinttypes>
#include <shared_mutex>

namespace davit {
namespace {

/// The bits of LIBOMPTARGET_INFO, as LLVM documents them.
enum InfoBit : uint8_t {
  kArguments = 0x01,
  kMappingExists = 0x02,
  kTableAfterKernel = 0x04,
  kMappingChanges = 0x08,
  kLaunches = 0x10,
  kTransfers = 0x20,
  kUnmappedPointers = 0x40
};

constinit std::atomic<uint32_t> info_flags = 0;
constinit std::atomic<bool> flags_set_by_program = false;

bool wants(InfoBit bit) {
  // A table for each kernel would bury the rest of a debug trace.
  return (info_flags & bit) || (debug_level() > 0 && bit != kTableAfterKernel);
}

void say(const Device &device, const std::string &text) {
  log_line("", "device %d: %s", device.number, text.c_str());
}

std::string clause_of(const MapItem &item) {
  if (item.role == MapItem::Role::Literal || item.role == MapItem::Role::Private)
    return "firstprivate";
  if (item.role == MapItem::Role::Attach || item.role == MapItem::Role::Capture)
    return "attach";
  if (item.has(map::kReturnAddress))
    return "use_device";
  constexpr std::array kTypes = {"alloc", "to", "from", "tofrom"};
  return std::string(item.has(map::kAlways) ? "always, " : "") +
         (item.has(map::kPresent) ? "present, " : "") + kTypes[item.type & (map::kTo | map::kFrom)];
}

class TextTrace final : public Observer {
public:
  void construct_begins(Construct &construct) override {
    if (construct.kind != Construct::Kind::Routine && wants(kArguments))
      say(*construct.device,
          formatted("%s%s at %s", construct.title(), construct.deferred ? " nowait" : "",
                    place_of(construct.location).c_str()));
  }

  void items_mapped(Construct &construct, std::span<const MapItem> items) override {
    for (const MapItem &item : items) {
      const std::string expression(expression_of(item.name));
      if (wants(kArguments))
        say(*construct.device,
            formatted("  %s(%s), %" PRIu64 " bytes%s", clause_of(item).c_str(), expression.c_str(),
                      item.size, item.has(map::kImplicit) ? ", implicit" : ""));
      if (wants(kUnmappedPointers) && item.role == MapItem::Role::Storage && !item.mapping)
        say(*construct.device, formatted("  %s points to %#" PRIxPTR ", which is not mapped",
                                         describe_variable(item.name).c_str(), item.begin));
    }
  }

  void mapping_changes(Construct &construct, const MapChange &change) override {
    constexpr std::array kVerbs = {"created", "found", "released", "removed"};
    const bool only_counted =
        change.kind == MapChange::Kind::Retained || change.kind == MapChange::Kind::Released;
    if (wants(only_counted ? kMappingExists : kMappingChanges))
      say(*construct.device,
          formatted("%s the mapping of %s: host %#" PRIxPTR ", device %#" PRIxPTR ", %" PRIu64
                    " bytes, %u references, %u holds",
                    kVerbs[static_cast<size_t>(change.kind)],
                    describe_variable(change.variable).c_str(), change.host, change.device_address,
                    change.bytes, change.dynamic_count, change.hold_count));
  }

  void operation_begins(Operation &operation) override {
    const Device &device = *operation.construct->device;
    const auto say_copy = [&](const char *direction, const void *from, const void *to) {
      if (wants(kTransfers))
        say(device, formatted("copying %s %s: %p to %p, %" PRIu64 " bytes",
                              describe_variable(operation.variable).c_str(), direction, from, to,
                              operation.bytes));
    };
    if (operation.kind == Operation::Kind::ToDevice)
      say_copy("to the device", operation.host, operation.device_address);
    else if (operation.kind == Operation::Kind::ToHost)
      say_copy("to the host", operation.device_address, operation.host);
    else if (operation.kind == Operation::Kind::OnDevice)
      say_copy("between device addresses", operation.host, operation.device_address);
    else if (operation.kind == Operation::Kind::Kernel && wants(kLaunches))
      say(device, formatted("launching %s with %" PRIu64 " teams of %" PRIu64 " threads",
                            operation.construct->region->label, volume(operation.geometry.groups),
                            volume(operation.geometry.group_size)));
  }

  void construct_ends(Construct &construct) override {
    if (construct.kind == Construct::Kind::Target && wants(kTableAfterKernel))
      dump_mapping_table(*construct.device);
  }
};

constinit TextTrace text_trace;

} // namespace

void start_text_trace() {
  if (!flags_set_by_program)
    info_flags = static_cast<uint32_t>(settings::kInfo.number());
  if (info_flags != 0 || debug_level() > 0)
    events::subscribe(text_trace);
}

void set_info_flags(uint32_t flags) {
  flags_set_by_program = true;
  info_flags = flags;
  start_text_trace();
}

void dump_mapping_table(Device &device) {
  std::string rows;
  if (OpenDevice *open = device.opened()) {
    const std::shared_lock lock(open->table.lock);
    open->table.for_each([&](const Mapping &mapping) {
      if (mapping.state != Mapping::State::Ready)
        return;
      const uint64_t counts = mapping.counts;
      const std::string references = mapping.kind == Mapping::Kind::Counted
                                         ? std::to_string(counts % Mapping::kOneHold)
                                         : "INF";
      rows += formatted(
          "\n  %#-16" PRIxPTR " %#-16" PRIxPTR " %12" PRIuPTR " %10s %5" PRIu64 "  %s",
          mapping.begin, mapping.device_begin, mapping.end - mapping.begin, references.c_str(),
          counts / Mapping::kOneHold, std::string(expression_of(mapping.name)).c_str());
    });
  }
  say(device, rows.empty() ? "nothing is mapped"
                           : formatted("mappings:\n  %-16s %-16s %12s %10s %5s  variable", "host",
                                       "device", "bytes", "references", "holds") +
                                 rows);
}

} // namespace davit
