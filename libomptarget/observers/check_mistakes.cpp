// Follows each mapping from its creation to its removal, and looks at its guards after each kernel.
#include "common/support/text.h"
#include "libomptarget/device/device.h"
#include "libomptarget/mapping/data_environment.h"
#include "libomptarget/observers/checker.h"
#include "libomptarget/process/host_memory.h"
#include "libomptarget/support/source_text.h"

#include <algorithm>
#include <cinttypes>
#include <map>

namespace davit {
namespace {

constexpr char kGuardByte = '\xc7';

struct Watched {
  uintptr_t device_address;
  uint64_t bytes;
  std::string variable;
  std::string mapped_at;
  bool has_guards;
};

using Address = std::pair<Device *, uintptr_t>;

/// The host addresses of the mappings of the `target` construct that this thread is in.
constinit thread_local std::set<uintptr_t> *used_mappings = nullptr;

class MistakeChecker final : public Observer {
public:
  explicit MistakeChecker(Findings &findings) : findings_(findings) {}

  void construct_begins(Construct &construct) override {
    if (construct.region)
      used_mappings = new std::set<uintptr_t>;
  }
  void construct_ends(Construct &construct) override {
    if (construct.region)
      delete std::exchange(used_mappings, nullptr);
  }

  void items_mapped(Construct &construct, std::span<const MapItem> items) override {
    if (!construct.region)
      return;
    OpenDevice &device = *construct.device->opened();
    for (const MapItem &item : items) {
      if (item.mapping)
        used_mappings->insert(item.mapping->begin);
      else if (!construct.unified_memory && !events::needs().sanitizes && !item.is_completed &&
               is_stray_pointer(item, device) && is_ordinary(item.base))
        findings_.add(
            Findings::Advice,
            formatted("%s: the region is given the pointer %s, to host memory that is not "
                      "mapped; a build with -fsanitize=offload shows whether it follows it",
                      place_of(construct.location).c_str(), describe_variable(item.name).c_str()));
    }
  }

  void mapping_changes(Construct &construct, const MapChange &change) override {
    Device &device = *construct.device;
    if (change.kind == MapChange::Kind::Created) {
      const Watched watched{change.device_address, change.bytes, describe_variable(change.variable),
                            place_of(construct.location), !change.in_room};
      set_guards(device, watched);
      const std::lock_guard lock(mutex_);
      mappings_.insert_or_assign({&device, change.host}, watched);
    } else if (change.kind == MapChange::Kind::Removed) {
      if (const std::optional<Watched> watched = take(device, change))
        check_guards(device, *watched, construct);
    }
  }

  void operation_ends(Operation &operation) override {
    const Construct &construct = *operation.construct;
    if (construct.kind != Construct::Kind::Routine || !operation.device_address)
      return;
    const Address address{construct.device, reinterpret_cast<uintptr_t>(operation.device_address)};
    const std::string origin =
        operation.kind == Operation::Kind::Allocate
            ? caller_of(construct.return_address) + ": memory from " + construct.title()
            : "";
    const std::lock_guard lock(mutex_);
    if (operation.kind == Operation::Kind::Allocate)
      allocations_[address] = {origin, operation.bytes};
    else if (operation.kind == Operation::Kind::Free)
      allocations_.erase(address);
  }

  void operation_completes(const Operation &operation) override {
    if (operation.kind != Operation::Kind::Kernel || !used_mappings)
      return;
    const Construct &construct = *operation.construct;
    for (const uintptr_t host : *used_mappings)
      if (const std::optional<Watched> watched = find(*construct.device, host))
        check_guards(*construct.device, *watched, construct);
  }

  void device_closes(Device &device) override {
    const std::lock_guard lock(mutex_);
    const auto is_its = [&](const auto &entry) { return entry.first.first == &device; };
    std::erase_if(mappings_, is_its);
    std::erase_if(allocations_, is_its);
  }

  void finish() override {
    std::map<std::string, std::pair<size_t, uint64_t>> live;
    const auto count = [&](const std::string &what, uint64_t bytes) {
      ++live[what].first;
      live[what].second += bytes;
    };
    for (const auto &[address, watched] : mappings_)
      count(watched.mapped_at + ": " + watched.variable + " is still mapped at exit",
            watched.bytes);
    for (const auto &[address, allocation] : allocations_)
      count(allocation.first + " is still allocated at exit", allocation.second);
    for (const auto &[what, total] : live)
      findings_.add(Findings::Advice, formatted("%s (%zu in all, %s)", what.c_str(), total.first,
                                                readable_bytes(total.second).c_str()));
  }

private:
  bool is_ordinary(uintptr_t address) {
    const std::lock_guard lock(mutex_);
    return areas_.is_ordinary(address);
  }

  std::optional<Watched> find(Device &device, uintptr_t host) {
    const std::lock_guard lock(mutex_);
    const auto found = mappings_.find({&device, host});
    return found == mappings_.end() ? std::nullopt : std::optional(found->second);
  }

  // Another thread may have mapped the same host memory again already.
  std::optional<Watched> take(Device &device, const MapChange &removed) {
    const std::lock_guard lock(mutex_);
    const auto found = mappings_.find({&device, removed.host});
    if (found == mappings_.end() || found->second.device_address != removed.device_address)
      return std::nullopt;
    return std::move(mappings_.extract(found).mapped());
  }

  static std::array<char *, 2> guards_of(const Watched &watched) {
    char *begin = reinterpret_cast<char *>(watched.device_address);
    return {begin - events::needs().guard_bytes, begin + watched.bytes};
  }

  static void set_guards(Device &device, const Watched &watched) {
    if (!watched.has_guards)
      return;
    const std::string pattern(events::needs().guard_bytes, kGuardByte);
    for (char *guard : guards_of(watched))
      warn_if_failed(write_device(*device.opened(), guard, pattern.data(), pattern.size()));
  }

  void check_guards(Device &device, const Watched &watched, const Construct &construct) {
    if (!watched.has_guards)
      return;
    std::string seen(events::needs().guard_bytes, kGuardByte);
    bool damaged = false;
    for (char *guard : guards_of(watched)) {
      if (!read_device(*device.opened(), seen.data(), guard, seen.size()).ok())
        return;
      const size_t first = seen.find_first_not_of(kGuardByte);
      if (first == std::string::npos)
        continue;
      damaged = true;
      const bool before = guard == guards_of(watched).front();
      findings_.add(Findings::Error,
                    formatted("%s: %s wrote up to %zu bytes %s of %s (%" PRIu64 " bytes, mapped at "
                              "%s); map all that it writes, or correct its bounds",
                              place_of(construct.location).c_str(),
                              construct.region ? "the region" : "an earlier region",
                              before ? seen.size() - first : seen.find_last_not_of(kGuardByte) + 1,
                              before ? "before the start" : "past the end",
                              watched.variable.c_str(), watched.bytes, watched.mapped_at.c_str()));
    }
    if (damaged)
      set_guards(device, watched);
  }

  Findings &findings_;
  std::mutex mutex_;
  KnownAreas areas_;
  std::map<Address, Watched> mappings_;
  std::map<Address, std::pair<std::string, uint64_t>> allocations_;
};

} // namespace

Observer &make_mistake_checker(Findings &findings) { return *new MistakeChecker(findings); }

} // namespace davit
