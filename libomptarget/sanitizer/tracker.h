// All that the sanitizer knows, under one lock. events.cpp follows the runtime,
// host_accesses.cpp the host's code, and waits.cpp its tasks.
#pragma once

#include "libomptarget/sanitizer/checked_device.h"
#include "libomptarget/sanitizer/pending_tasks.h"

namespace davit::sanitizer {

class Tracker final : public Observer {
public:
  class Lock {
  public:
    explicit Lock(Tracker &tracker);
    Lock(const Lock &) = delete;
    ~Lock();
    /// By this thread. A tool's callback or a signal's handler may be checked code too.
    static bool is_held();

  private:
    std::unique_lock<std::mutex> lock_;
  };

  void mapping_changes(Construct &construct, const MapChange &change) override;
  void variable_changes(Device &device, const MapChange &change) override;
  void operation_begins(Operation &operation) override;
  void operation_ends(Operation &operation) override;
  void construct_ends(Construct &construct) override;
  void device_closes(Device &device) override;
  void finish() override;

  // As in sanitizer.h.
  Status run_kernel(const Construct &region, std::span<const MapItem> items, Queue &queue,
                    absl::FunctionRef<Status(uint64_t)> launch);
  Result<uint64_t> idle_launch(Device &device);
  bool check(const HostAccess &access);
  void lend(uintptr_t pointer);
  void synchronise();
  void await(std::span<const Dependence> dependences);
  void note_target_task(const HostTask *closure, std::span<const Dependence> dependences,
                        bool sees_host_tasks);
  void note_host_task(std::span<const Dependence> dependences);

private:
  /// Bounds the ended mappings, and the tasks and copies that are not waited for.
  static constexpr size_t kMostRemembered = 4096;

  /// A copy to the host that a `nowait` construct makes, or that has not waited for one.
  struct Unawaited {
    uintptr_t begin;
    uint64_t bytes;
    std::shared_ptr<Block> block;
    const char *nowait_at;
    bool is_premature;          ///< The latter. No later wait mends it.
    const Construct *construct; ///< Until that has ended.
    PendingTasks::Number task;
  };

  /// What a `nowait` region has written of a block.
  struct UnawaitedResult {
    const char *nowait_at;
    PendingTasks::Number task;
    uint32_t launch;
    bool has_outlasted_wait = false; ///< Which may have been for another part of the block.
  };

  CheckedDevice &of(Device &device) { return devices_.try_emplace(&device, device).first->second; }
  Block *ended_at(uintptr_t host) const;
  /// The first of `ended_` that may overlap a range which begins here.
  Blocks::iterator ended_from(uintptr_t host);
  void lend_host_copy(uintptr_t pointer);

  Status note_free(CheckedDevice &device, Operation &operation);
  Status note_copy(CheckedDevice &device, const Operation &operation);
  Status note_unawaited(CheckedDevice &device, const Operation &download, const Block &block);
  /// After a wait, only the work of pending tasks is left unawaited.
  void forget_awaited();

  /// The block for which a granule's flags are right, if they still are.
  const Block *blame(uintptr_t granule, uint8_t flags, const Block *live) const;
  void check_granules(const HostAccess &access);

  std::mutex mutex_;
  std::map<Device *, CheckedDevice> devices_;
  Blocks ended_; ///< By host address: the mappings that have left bad bytes there.
  std::vector<Unawaited> unawaited_;
  std::map<std::shared_ptr<Block>, UnawaitedResult> unawaited_results_;
  PendingTasks pending_;
  std::atomic<bool> has_unawaited_ = false;
  bool has_lent_ = false;
  bool is_finished_ = false;
  Reports reports_;
};

/// Set by checked code while it calls one of OpenMP's routines, which are not told their line.
inline constinit thread_local const char *routine_site = nullptr;

} // namespace davit::sanitizer
