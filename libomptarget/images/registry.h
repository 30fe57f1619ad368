// The programs that have registered images, and the regions that they hold.
//
// A program unregisters both at dlclose and at exit, and its code may still offload afterwards. So
// it stays here until its binary is seen to be gone.
#pragma once

#include "libomptarget/images/program.h"
#include "libomptarget/lifecycle/sharded_lock.h"

#include <memory>
#include <unordered_map>
#include <vector>

namespace davit {

using ProgramList = std::vector<std::shared_ptr<Program>>;

class Registry {
public:
  /// No other open program has this one's descriptor.
  void add(std::shared_ptr<Program> program);
  void mark_unregistered(const BinaryDescriptor *binary);
  bool has_unregistered() const { return unregistered_count_.load(std::memory_order_acquire) > 0; }
  /// Closes the programs whose binary is gone, or is replaced by `arriving`, and returns all that
  /// are closed. They stay listed, for a pause or teardown to unload, until they are removed.
  ProgramList close_departed(const BinaryDescriptor *arriving = nullptr);
  void remove(const std::shared_ptr<Program> &closed);

  /// In the order of registration.
  ProgramList programs() const;
  const Region *region(const void *id) const;
  /// Grows with each `add`.
  uint64_t epoch() const { return epoch_.load(std::memory_order_acquire); }
  /// What any program has asked for with `requires`.
  uint64_t requirements() const { return requirements_.load(std::memory_order_relaxed); }

  /// Held for a moment at a time, never during a driver call.
  mutable ShardedLock lock;

private:
  void index(const Program &program);

  ProgramList programs_;
  std::unordered_map<const void *, const Region *> regions_;
  std::atomic<uint64_t> epoch_ = 0;
  std::atomic<uint64_t> requirements_ = 0;
  std::atomic<uint32_t> unregistered_count_ = 0;
};

} // namespace davit
