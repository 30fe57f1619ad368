// Finds copies whose destination had those bytes already, or had them when it was last unmapped.
#include "common/support/text.h"
#include "libomptarget/device/device.h"
#include "libomptarget/observers/checker.h"
#include "libomptarget/support/source_text.h"

#include <algorithm>
#include <cinttypes>
#include <map>
#include <shared_mutex>

namespace davit {
namespace {

/// Fewer could be chance.
constexpr uint64_t kRepeatsWorthTelling = 3;
/// Bounds the checker's memory in a program that maps ever new addresses.
constexpr size_t kMostRemembered = 1 << 20;

/// Copies are synchronous under the checker, so a thread has one at a time.
constinit thread_local bool copy_is_needless = false;

class CopyChecker final : public Observer {
public:
  explicit CopyChecker(Findings &findings) : findings_(findings) {}

  void mapping_changes(Construct &construct, const MapChange &change) override {
    if (change.kind != MapChange::Kind::Removed)
      return;
    const std::optional<uint64_t> hash =
        hash_device_memory(*construct.device, change.device_address, change.bytes);
    const std::lock_guard lock(mutex_);
    if (left_behind_.size() >= kMostRemembered)
      left_behind_.clear();
    left_behind_[{construct.device, change.host, change.bytes}] = hash;
  }

  void operation_begins(Operation &operation) override {
    copy_is_needless = false;
    const bool upload = operation.kind == Operation::Kind::ToDevice;
    if (!upload && operation.kind != Operation::Kind::ToHost)
      return;
    Device &device = *operation.construct->device;
    const uint64_t on_host = hash_host_memory(operation.host, operation.bytes);
    if (upload && is_being_created(device, operation.host)) {
      const std::lock_guard lock(mutex_);
      const auto found = left_behind_.find(
          {&device, reinterpret_cast<uintptr_t>(operation.host), operation.bytes});
      copy_is_needless = found != left_behind_.end() && found->second == on_host;
    } else {
      const auto address = reinterpret_cast<uintptr_t>(operation.device_address);
      copy_is_needless = hash_device_memory(device, address, operation.bytes) == on_host;
    }
  }

  void operation_completes(const Operation &operation) override {
    if (operation.kind != Operation::Kind::ToDevice && operation.kind != Operation::Kind::ToHost)
      return;
    const Construct &construct = *operation.construct;
    const std::string where = construct.location ? place_of(construct.location) : construct.title();
    const std::lock_guard lock(mutex_);
    Waste &waste = wastes_[{where, std::string(expression_of(operation.variable)), operation.kind}];
    if (!std::exchange(copy_is_needless, false)) {
      ++waste.needed_copies;
      return;
    }
    ++waste.copies;
    waste.bytes += operation.bytes;
    waste.nanoseconds += operation.end_ns - operation.start_ns;
  }

  void finish() override {
    std::vector<std::pair<Site, Waste>> sorted(wastes_.begin(), wastes_.end());
    std::ranges::sort(sorted, std::greater(),
                      [](const auto &entry) { return entry.second.nanoseconds; });
    for (const auto &[site, waste] : sorted)
      // The device must get the data once.
      if (waste.copies >= kRepeatsWorthTelling &&
          waste.needed_copies <= (std::get<Operation::Kind>(site) == Operation::Kind::ToDevice))
        findings_.add(Findings::Advice, advice(site, waste));
  }

private:
  using Site = std::tuple<std::string, std::string, Operation::Kind>;
  struct Waste {
    uint64_t copies = 0;
    uint64_t bytes = 0;
    uint64_t nanoseconds = 0;
    uint64_t needed_copies = 0;
  };

  static bool is_being_created(Device &device, const void *host) {
    const MappingTable &table = device.opened()->table;
    const std::shared_lock lock(table.lock);
    const Mapping *mapping = table.overlapping(reinterpret_cast<uintptr_t>(host), 1);
    return mapping && mapping->state == Mapping::State::Filling;
  }

  static std::string advice(const Site &site, const Waste &waste) {
    const auto &[where, expression, kind] = site;
    const bool upload = kind == Operation::Kind::ToDevice;
    const std::string name = expression.empty() ? "the data" : expression;
    // Another input might need them, so no directive is proposed.
    return formatted("%s: in this run, '%s' was copied to the %s unchanged %" PRIu64
                     " times (%s, %s)",
                     where.c_str(), name.c_str(), upload ? "device" : "host", waste.copies,
                     readable_bytes(waste.bytes).c_str(), readable_time(waste.nanoseconds).c_str());
  }

  Findings &findings_;
  std::mutex mutex_;
  std::map<std::tuple<Device *, uintptr_t, uint64_t>, std::optional<uint64_t>> left_behind_;
  std::map<Site, Waste> wastes_;
};

} // namespace

Observer &make_copy_checker(Findings &findings) { return *new CopyChecker(findings); }

} // namespace davit
