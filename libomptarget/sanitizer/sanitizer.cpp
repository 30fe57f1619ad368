// Follows the runtime's events and the host's accesses, under one lock.
#include "libomptarget/sanitizer/sanitizer.h"

#include "libomptarget/lifecycle/lifecycle.h"
#include "libomptarget/process/host_memory.h"
#include "libomptarget/sanitizer/checked_device.h"
#include "libomptarget/support/source_text.h"

namespace davit::sanitizer {
namespace {

using host_shadow::kAsk;
using host_shadow::Reason;

/// Ended mappings are remembered while the host's copy has bad bytes, but not without bound.
constexpr size_t kMostEnded = 4096;

/// A tool's callback or a signal's handler may be checked code too.
constinit thread_local bool holds_lock = false;

uintptr_t number(const void *address) { return reinterpret_cast<uintptr_t>(address); }

const char *place_of_construct(const Construct &construct) {
  return interned(construct.kind == Construct::Kind::Routine
                      ? construct.title() + (" from " + caller_of(construct.return_address))
                      : place_of(construct.location));
}

/// The bytes that an operation moves, as offsets into the block.
BlockCopy runs_of(const Operation &operation, const Block &block) {
  BlockCopy runs{reinterpret_cast<char *>(number(operation.device_address) - block.address),
                 nullptr, operation.bytes};
  if (const davit_block *gaps = operation.block) {
    const bool is_source = operation.kind == Operation::Kind::ToHost;
    runs.run_bytes = gaps->row_bytes;
    runs.dimensions = {{gaps->rows, is_source ? gaps->from_row_stride : gaps->to_row_stride},
                       {gaps->planes, is_source ? gaps->from_plane_stride : gaps->to_plane_stride}};
  }
  return runs;
}

class Sanitizer final : public Observer {
public:
  class Lock {
  public:
    explicit Lock(Sanitizer &owner)
        : lock_(lifecycle::lock_without_loader<std::unique_lock<std::mutex>>(owner.mutex_)) {
      holds_lock = true;
    }
    Lock(const Lock &) = delete;
    ~Lock() { holds_lock = false; }

  private:
    std::unique_lock<std::mutex> lock_;
  };

  void mapping_changes(Construct &construct, const MapChange &change) override {
    if (change.kind != MapChange::Kind::Created)
      return;
    const Lock lock(*this);
    warn_if_failed(
        of(*construct.device)
            .add({Block::Kind::Mapping, change.host, change.device_address, change.bytes,
                  interned(expression_of(change.variable)), place_of_construct(construct)},
                 change.in_room ? Extent::kOpenEnded : Extent::kGuarded));
  }

  void variable_changes(Device &device, const MapChange &change) override {
    const Lock lock(*this);
    if (change.kind == MapChange::Kind::Created && !is_finished_)
      warn_if_failed(
          of(device).add({Block::Kind::Variable, change.host, change.device_address, change.bytes,
                          interned(expression_of(change.variable)), nullptr},
                         0));
    else if (devices_.contains(&device) && of(device).at(change.device_address))
      warn_if_failed(of(device).end(change.device_address, "", false).status());
  }

  void operation_begins(Operation &operation) override {
    if (operation.kind == Operation::Kind::Kernel || holds_lock)
      return;
    const Lock lock(*this);
    CheckedDevice &device = of(*operation.construct->device);
    if (operation.kind == Operation::Kind::Allocate)
      device.make_room();
    else if (operation.kind == Operation::Kind::Free)
      warn_if_failed(note_free(device, operation));
    else if (operation.kind >= Operation::Kind::ToDevice)
      warn_if_failed(note_copy(device, operation));
  }

  void operation_ends(Operation &operation) override {
    if (operation.kind != Operation::Kind::Allocate || operation.host || !operation.device_address)
      return;
    const Lock lock(*this);
    warn_if_failed(of(*operation.construct->device)
                       .add({operation.memory == DAVIT_MEMORY_DEVICE ? Block::Kind::Allocation
                                                                     : Block::Kind::HostAllocation,
                             0, number(operation.device_address), operation.bytes, "",
                             place_of_construct(*operation.construct)},
                            0));
  }

  void construct_ends(Construct &construct) override {
    const Lock lock(*this);
    of(*construct.device).watch_host();
    for (const Unawaited &copy : unawaited_)
      if (copy.construct == &construct)
        for (uint8_t &flags : host_shadow::of(copy.begin, copy.bytes))
          flags |= kAsk;
    for (Unawaited &copy : unawaited_)
      copy.construct = copy.construct == &construct ? nullptr : copy.construct;
  }

  void device_closes(Device &device) override {
    const Lock lock(*this);
    devices_.erase(&device);
  }

  void finish() override {
    const Lock lock(*this);
    devices_.clear();
    is_finished_ = true;
    reports_.conclude();
  }

  Status run_kernel(const Construct &region, std::span<const MapItem> items, Queue &queue,
                    absl::FunctionRef<Status(uint64_t)> launch) {
    const Lock lock(*this);
    if (const bool has_lent = std::exchange(has_lent_, false);
        host_shadow::take_writes() || has_lent) {
      for (const auto &[key, device] : devices_)
        for (const auto &[address, block] : device.blocks())
          if (!block->ended_at)
            DAVIT_TRY(block->take_host_writes(device));
      for (const auto &[key, device] : devices_)
        for (const auto &[address, block] : device.blocks())
          host_shadow::forget_writes(block->host, block->host ? block->bytes : 0);
    }
    return of(*region.device).run(region, items, queue, launch, reports_);
  }

  Result<uint64_t> idle_launch(Device &device) {
    const Lock lock(*this);
    return of(device).idle_launch();
  }

  bool check(const HostAccess &access) {
    const Lock lock(*this);
    for (const auto &[key, device] : devices_)
      if (const Block *block = device.at(access.address);
          block && host_shadow::of(access.address, 1).front() & kAsk &&
          block->kind != Block::Kind::HostAllocation) {
        reports_.add_device_pointer(access, *block);
        access.site.is_reported = true;
        return !read_host_memory(access.address, 1).empty();
      }
    if (access.site.access & kReads)
      for (const Unawaited &copy : unawaited_)
        if (access.address < copy.begin + copy.bytes &&
            copy.begin < access.address + access.bytes) {
          reports_.add_early_read(access, *copy.block);
          access.site.is_reported = true;
          return true;
        }
    check_granules(access);
    return true;
  }

  void lend(uintptr_t pointer) {
    const Lock lock(*this);
    for (const auto &[key, device] : devices_)
      if (Block *block = device.with_host_copy_at(pointer)) {
        block->lend_host_copy(pointer);
        has_lent_ = true;
      } else if ((block = device.at(pointer)) && !block->ended_at) {
        warn_if_failed(block->lend_device_copy(device));
      }
    if (Block *ended = ended_at(pointer))
      ended->lend_host_copy(pointer);
  }

  void synchronise() {
    if (!has_unawaited_.load(std::memory_order_acquire))
      return;
    const Lock lock(*this);
    std::erase_if(unawaited_, [](const Unawaited &copy) {
      if (!copy.construct)
        for (uint8_t &flags : host_shadow::of(copy.begin, copy.bytes))
          flags &= ~kAsk;
      return !copy.construct;
    });
    has_unawaited_ = !unawaited_.empty();
  }

private:
  /// A copy to the host by a `nowait` construct, for which no thread has waited yet.
  struct Unawaited {
    uintptr_t begin;
    uint64_t bytes;
    std::shared_ptr<Block> block;
    const Construct *construct; ///< Until that has ended.
  };

  CheckedDevice &of(Device &device) { return devices_.try_emplace(&device, device).first->second; }

  Block *ended_at(uintptr_t host) const {
    const auto after = ended_.upper_bound(host);
    Block *block = after == ended_.begin() ? nullptr : std::prev(after)->second.get();
    return block && host - block->host < block->bytes ? block : nullptr;
  }

  /// The first of `ended_` that may overlap a range which begins here.
  Blocks::iterator ended_from(uintptr_t host) {
    const Block *holder = ended_at(host);
    return ended_.lower_bound(holder ? holder->host : host);
  }

  Status note_free(CheckedDevice &device, Operation &operation) {
    const Block *block = device.at(number(operation.device_address));
    if (!block || block->ended_at || block->address != number(operation.device_address) ||
        (block->kind == Block::Kind::Mapping) != (operation.host != nullptr))
      return {};
    operation.is_memory_kept =
        block->kind == Block::Kind::Allocation || block->extent().flags & Extent::kGuarded;
    const std::shared_ptr<Block> ended = DAVIT_UNWRAP(device.end(
        block->address, place_of_construct(*operation.construct), operation.is_memory_kept));
    if (!ended)
      return {};
    ended_.erase(ended_from(ended->host), ended_.lower_bound(ended->host + ended->bytes));
    if (ended_.size() >= kMostEnded)
      ended_.clear();
    ended_[ended->host] = ended;
    return {};
  }

  Status note_copy(CheckedDevice &device, const Operation &operation) {
    if (Block *source = operation.kind == Operation::Kind::OnDevice
                            ? device.at(number(operation.host))
                            : nullptr)
      source->is_result_used = true;
    CheckedDevice &owner = operation.peer ? of(const_cast<Device &>(*operation.peer)) : device;
    Block *block = owner.at(number(operation.device_address));
    if (!block || block->ended_at || operation.bytes == 0)
      return {};
    const BlockCopy runs = runs_of(operation, *block);
    // A routine copies what it is told to.
    if (!block->holds(runs))
      return {};
    const bool is_own = block->is_followed_on_host() &&
                        operation.kind != Operation::Kind::OnDevice &&
                        number(operation.host) == block->host + number(runs.to) &&
                        (!operation.block || operation.construct->kind != Construct::Kind::Routine);
    if (operation.kind != Operation::Kind::ToHost) {
      DAVIT_TRY(block->note_upload(runs, is_own, owner));
      for (auto earlier = ended_from(block->host);
           is_own && earlier != ended_.end() && earlier->first < block->host + block->bytes;
           ++earlier)
        DAVIT_TRY(block->inherit_dropped(*earlier->second, runs));
      return {};
    }
    if (!is_own) {
      block->is_result_used = true;
      forget_host_flags(number(operation.host), operation.block ? 0 : operation.bytes);
      return {};
    }
    block->last_copy = place_of_construct(*operation.construct);
    device.watch_later(*block);
    if (operation.construct->deferred && !operation.block && unawaited_.size() < kMostEnded) {
      unawaited_.push_back({number(operation.host), operation.bytes,
                            device.blocks().at(block->address), operation.construct});
      has_unawaited_ = true;
    }
    return block->note_download(runs, device);
  }

  /// A routine writes there.
  void forget_host_flags(uintptr_t begin, uint64_t bytes) {
    for (const auto &[key, device] : devices_)
      if (Block *block = bytes ? device.with_host_copy_at(begin) : nullptr) {
        block->lend_host_copy(begin);
        has_lent_ = true;
      }
    if (Block *ended = ended_at(begin))
      ended->lend_host_copy(begin);
  }

  /// The block for which a granule's flags are right, if they still are.
  const Block *blame(uintptr_t granule, uint8_t flags, const Block *live) const {
    const Reason reason = host_shadow::reason_of(flags);
    const Block *block = reason == Reason::Dropped ? nullptr : live;
    if (reason != Reason::DeviceIsAhead && (!block || !block->last_copy))
      block = ended_at(granule);
    if (!block || reason != Reason::NeverWritten)
      return block && block->is_untouched_at(granule) ? block : nullptr;
    const std::vector<char> bytes = read_host_memory(granule, kGranuleBytes);
    for (size_t byte = 0; byte < bytes.size(); ++byte)
      if (host_shadow::bad_bytes(flags) >> byte & 1 &&
          bytes[byte] != static_cast<char>(kPoisonByte))
        return nullptr;
    return block;
  }

  void check_granules(const HostAccess &access) {
    const uintptr_t end = access.address + access.bytes;
    uintptr_t granule = access.address - access.address % kGranuleBytes - kGranuleBytes;
    const Block *unwritten = nullptr;
    bool has_value = access.site.access & kOnlyCopies;
    for (uint8_t &flags : host_shadow::of(access.address, access.bytes)) {
      granule += kGranuleBytes;
      Block *live = nullptr;
      if (flags & kCallOnRead)
        for (const auto &[key, device] : devices_)
          if (Block *block = device.with_host_copy_at(granule))
            warn_if_failed((live = block)->settle_at(granule, device));
      if (unawaited_.empty() && flags & kAsk)
        flags &= ~kAsk;
      const bool is_bad =
          access.site.access & kReads &&
          host_shadow::bad_bytes(flags) & host_shadow::bytes_within(granule, access.address, end);
      const Reason reason = host_shadow::reason_of(flags);
      // Padding was never written either, so one byte with a value makes the whole read right.
      const bool matters = is_bad && !(reason == Reason::NeverWritten && (has_value || unwritten));
      const Block *block = matters ? blame(granule, flags, live) : nullptr;
      if (matters && !block)
        flags &= host_shadow::kWatched;
      has_value |= !is_bad || (matters && !block);
      if (block && reason == Reason::NeverWritten) {
        unwritten = block;
      } else if (block) {
        access.site.is_reported = true;
        return reports_.add_bad_read(access, *block, reason);
      }
    }
    if (unwritten && !has_value) {
      access.site.is_reported = true;
      reports_.add_bad_read(access, *unwritten, Reason::NeverWritten);
    }
  }

  std::mutex mutex_;
  std::map<Device *, CheckedDevice> devices_;
  Blocks ended_; ///< By host address.
  std::vector<Unawaited> unawaited_;
  std::atomic<bool> has_unawaited_ = false;
  bool has_lent_ = false;
  bool is_finished_ = false;
  Reports reports_;
};

constinit Sanitizer *instance = nullptr;
/// The host's flags of each. Only constructors use this, under the loader's lock.
constinit std::vector<std::span<uint8_t>> *variables = nullptr;

} // namespace

Result<uint8_t *> start() {
  static constinit uint8_t *shadow = nullptr;
  if (shadow)
    return shadow;
  shadow = DAVIT_UNWRAP(host_shadow::start());
  variables = new std::vector<std::span<uint8_t>>;
  events::require({.synchronous = true, .guard_bytes = kGuardBytes, .sanitizes = true});
  events::subscribe(*(instance = new Sanitizer));
  return shadow;
}

void watch_variable(const void *address, uint64_t bytes) {
  for (uint8_t &flags : host_shadow::of(number(address), bytes))
    flags = flags ? flags : host_shadow::kWatched;
  variables->push_back(host_shadow::of(number(address), bytes));
}

void forget_writes_to_variables() {
  if (host_shadow::has_writes())
    for (const std::span<uint8_t> variable : *variables)
      for (uint8_t &flags : variable)
        flags = host_shadow::writes_in(flags) ? host_shadow::kWatched : flags;
}

Status run_kernel(const Construct &region, std::span<const MapItem> items, Queue &queue,
                  absl::FunctionRef<Status(uint64_t)> launch) {
  return instance->run_kernel(region, items, queue, launch);
}

Result<uint64_t> idle_launch(Device &device) {
  if (!instance)
    return failure("its device code was built with -fsanitize=offload, but its host code was not");
  return instance->idle_launch(device);
}

bool check_access(uintptr_t address, uint64_t bytes, HostSite &site) {
  return holds_lock || instance->check({address, bytes, site});
}

void lend(uintptr_t pointer) {
  if (!holds_lock)
    instance->lend(pointer);
}

void synchronise() {
  if (!holds_lock)
    instance->synchronise();
}

} // namespace davit::sanitizer
