// Follows each mapping from its creation to its removal, and looks at it around each kernel.
#include "common/support/text.h"
#include "libomptarget/device/device.h"
#include "libomptarget/mapping/data_environment.h"
#include "libomptarget/observers/checker.h"
#include "libomptarget/process/loaded_object.h"
#include "libomptarget/support/source_text.h"

#include <algorithm>
#include <cinttypes>
#include <map>
#include <sys/uio.h>
#include <unistd.h>

namespace davit {
namespace {

constexpr char kGuardByte = '\xc7';

struct Watched {
  uintptr_t device_address;
  uint64_t bytes;
  std::string variable;
  std::string mapped_at;
  bool has_guards;
  /// The region that last wrote it, as long as nothing has read it since.
  std::string unread_since;
};

using Address = std::pair<Device *, uintptr_t>;

/// What is known about the `target` construct that this thread is in.
struct RegionState {
  /// Its mappings by host address, each with a hash of its contents before the kernel.
  std::map<uintptr_t, std::optional<uint64_t>> used;
  size_t created = 0;
  bool has_other_effects = false;
};
constinit thread_local RegionState *current_region = nullptr;

/// Tells host memory from another library's device memory, which the host cannot read.
bool host_can_read(uintptr_t address) {
  char byte = 0;
  const iovec local{&byte, 1};
  const iovec remote{reinterpret_cast<void *>(address), 1};
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == 1;
}

/// In the form that addr2line takes, since a routine is not told its source line.
std::string caller_of(const Construct &construct) {
  const std::optional<LoadedObject> object = LoadedObject::containing(construct.return_address);
  if (!object)
    return "an unknown caller";
  return formatted("%s+%#" PRIxPTR, *object->path() ? object->path() : program_invocation_name,
                   reinterpret_cast<uintptr_t>(construct.return_address) - 1 - object->base());
}

class MistakeChecker final : public Observer {
public:
  explicit MistakeChecker(Findings &findings) : findings_(findings) {}

  void construct_begins(Construct &construct) override {
    if (construct.region)
      current_region = new RegionState;
  }
  void construct_ends(Construct &construct) override {
    if (construct.region)
      delete std::exchange(current_region, nullptr);
  }

  void items_mapped(Construct &construct, std::span<const MapItem> items) override {
    if (!construct.region)
      return;
    OpenDevice &device = *construct.device->opened();
    for (const MapItem &item : items) {
      if (item.mapping)
        current_region->used[item.mapping->begin];
      else if (item.is_completed || device.memory.owns(reinterpret_cast<void *>(item.base)))
        current_region->has_other_effects = true;
      else if (!construct.unified_memory && is_stray_pointer(item, device) &&
               host_can_read(item.base))
        findings_.add(Findings::Error,
                      formatted("%s: the region uses the pointer %s, but the host memory that it "
                                "points to is not mapped; add 'map(%s[0:LENGTH])'",
                                place_of(construct.location).c_str(),
                                describe_variable(item.name).c_str(),
                                std::string(expression_of(item.name)).c_str()));
    }
  }

  void mapping_changes(Construct &construct, const MapChange &change) override {
    Device &device = *construct.device;
    if (change.kind == MapChange::Kind::Created) {
      const Watched watched{change.device_address, change.bytes, describe_variable(change.variable),
                            place_of(construct.location), !change.in_room};
      set_guards(device, watched);
      if (construct.region)
        ++current_region->created;
      const std::lock_guard lock(mutex_);
      mappings_.insert_or_assign({&device, change.host}, watched);
    } else if (change.kind == MapChange::Kind::Removed) {
      if (const std::optional<Watched> watched = take(device, change)) {
        check_guards(device, *watched, construct);
        check_result_was_read(*watched, construct);
      }
    }
  }

  void operation_begins(Operation &operation) override {
    if (operation.kind != Operation::Kind::Kernel)
      return;
    Device &device = *operation.construct->device;
    for (auto &[host, hash] : current_region->used)
      if (const std::optional<Watched> watched = find(device, host))
        hash = hash_device_memory(device, watched->device_address, watched->bytes);
  }

  void operation_ends(Operation &operation) override {
    const Construct &construct = *operation.construct;
    if (construct.kind != Construct::Kind::Routine || !operation.device_address)
      return;
    const Address address{construct.device, reinterpret_cast<uintptr_t>(operation.device_address)};
    const std::string origin = operation.kind == Operation::Kind::Allocate
                                   ? caller_of(construct) + ": memory from " + construct.title()
                                   : "";
    const std::lock_guard lock(mutex_);
    if (operation.kind == Operation::Kind::Allocate)
      allocations_[address] = {origin, operation.bytes};
    else if (operation.kind == Operation::Kind::Free)
      allocations_.erase(address);
  }

  void operation_completes(const Operation &operation) override {
    if (operation.kind == Operation::Kind::Kernel)
      return after_kernel(*operation.construct);
    if (operation.kind != Operation::Kind::ToHost)
      return;
    if (operation.construct->region)
      current_region->has_other_effects = true;
    const std::lock_guard lock(mutex_);
    const Address host{operation.construct->device, reinterpret_cast<uintptr_t>(operation.host)};
    if (const auto after = mappings_.upper_bound(host); after != mappings_.begin()) {
      auto &[start, watched] = *std::prev(after);
      if (start.first == host.first && host.second - start.second < watched.bytes)
        watched.unread_since.clear();
    }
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
      count(watched.mapped_at + ": " + watched.variable +
                " is still mapped at exit; add 'target exit data' for it",
            watched.bytes);
    for (const auto &[address, allocation] : allocations_)
      count(allocation.first + " is still allocated at exit; free it", allocation.second);
    for (const auto &[what, total] : live)
      findings_.add(Findings::Warning, formatted("%s (%zu in all, %s)", what.c_str(), total.first,
                                                 readable_bytes(total.second).c_str()));
  }

private:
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

  void after_kernel(const Construct &construct) {
    Device &device = *construct.device;
    for (const auto &[host, before] : current_region->used) {
      const std::optional<Watched> watched = find(device, host);
      if (!watched)
        continue;
      check_guards(device, *watched, construct);
      const bool wrote =
          hash_device_memory(device, watched->device_address, watched->bytes) != before;
      const std::lock_guard lock(mutex_);
      if (const auto found = mappings_.find({&device, host}); found != mappings_.end())
        found->second.unread_since = wrote ? place_of(construct.location) : "";
    }
  }

  // Scratch space looks the same, so it is an error only if the region left nothing else either.
  void check_result_was_read(const Watched &watched, const Construct &construct) {
    if (watched.unread_since.empty())
      return;
    const bool all_lost = construct.region && !current_region->has_other_effects &&
                          current_region->created == current_region->used.size();
    findings_.add(
        all_lost ? Findings::Error : Findings::Warning,
        formatted("%s: the region wrote %s, which was unmapped at %s without being copied "
                  "back; %s, map it 'from' or 'tofrom'",
                  watched.unread_since.c_str(), watched.variable.c_str(),
                  place_of(construct.location).c_str(),
                  all_lost ? "to keep the result" : "unless it is scratch space"));
  }

  Findings &findings_;
  std::mutex mutex_;
  std::map<Address, Watched> mappings_;
  std::map<Address, std::pair<std::string, uint64_t>> allocations_;
};

} // namespace

Observer &make_mistake_checker(Findings &findings) { return *new MistakeChecker(findings); }

} // namespace davit
