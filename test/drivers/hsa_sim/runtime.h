// What every part of the simulated HSA runtime shares: the lock, the agents, handles, failure.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cinttypes>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace davit::sim {

/// Agents are numbered: the CPU, then the GPUs.
inline constexpr unsigned kCpu = 0;
inline constexpr unsigned kAgents = 3;
inline constexpr unsigned kComputeUnits = 2;
inline constexpr uint32_t kMaxGroupSize = 1024;
inline constexpr uint32_t kGroupMemoryBytes = 65536;
/// The least that ROCr allows, so that queues do fill up.
inline constexpr uint32_t kQueueSize = 64;

hsa_agent_t agent_handle(unsigned agent);
unsigned agent_number(hsa_agent_t handle);
/// The register through which the host makes its writes to a GPU's memory arrive.
uint32_t &host_write_flush(unsigned agent);
/// The value of an environment variable, or 0.
uint64_t number_from(const char *variable);
/// Whether GPUs retry page faults, and so reach all memory of the process: HSA_XNACK=1.
bool xnack_enabled();

/// Reports a misuse of the runtime and aborts.
[[noreturn, gnu::format(printf, 1, 2)]] void fatal(const char *format, ...);
/// A line on stderr, if HSA_SIM_TRACE is set.
[[gnu::format(printf, 1, 2)]] void note(const char *format, ...);

/// One lock guards all state. It is not held while kernels, copies or callbacks run.
using Lock = std::unique_lock<std::mutex>;
Lock lock_runtime();
/// Starts an API call: takes the lock, and fails unless calls are allowed now.
Lock enter(const char *call = __builtin_FUNCTION());
/// Whether this call is the one that HSA_SIM_FAIL_CALL picks. Calls that acquire something ask.
bool told_to_fail(const char *call = __builtin_FUNCTION());

/// State that must outlive exit handlers and ELF destructors.
template <class T> T &immortal() {
  static T &object = *new T;
  return object;
}

uint64_t fresh_handle();

/// The live objects of one kind. Handles are never used twice, so a dead one is always noticed.
template <class T> class Handles {
public:
  uint64_t add(std::shared_ptr<T> object) {
    return objects_.emplace(fresh_handle(), std::move(object)).first->first;
  }
  std::shared_ptr<T> at(uint64_t handle, const char *user = __builtin_FUNCTION()) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end())
      fatal("%s uses the dead or invalid %s handle %#" PRIx64, user, T::kKind, handle);
    return found->second;
  }
  std::shared_ptr<T> remove(uint64_t handle, const char *user = __builtin_FUNCTION()) {
    std::shared_ptr<T> object = at(handle, user);
    objects_.erase(handle);
    return object;
  }
  const auto &all() const { return objects_; }

private:
  std::unordered_map<uint64_t, std::shared_ptr<T>> objects_;
};

template <class T> Handles<T> &live() { return immortal<Handles<T>>(); }

/// What hsa_shut_down found still alive.
struct Leaks {
  void add(size_t count, const char *kind);
  template <class T> void add() { add(live<T>().all().size(), T::kKind); }
  std::vector<std::string> lines;
};

// Each part stops its threads and counts its leaks.
void shut_down_queues(Leaks &leaks);
void shut_down_copies(Lock &lock, Leaks &leaks);
void shut_down_signals(Lock &lock, Leaks &leaks);
void shut_down_loader(Leaks &leaks);
void shut_down_memory(Leaks &leaks);

/// Answers a get_info call.
template <class T> hsa_status_t answer(void *out, const T &value) {
  std::memcpy(out, static_cast<const void *>(&value), sizeof(T));
  return HSA_STATUS_SUCCESS;
}

/// Calls `callback` for each item until it returns anything but success.
template <class Items, class Callback> hsa_status_t iterate(const Items &items, Callback callback) {
  for (const auto &item : items)
    if (const hsa_status_t status = callback(item); status != HSA_STATUS_SUCCESS)
      return status;
  return HSA_STATUS_SUCCESS;
}

constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

} // namespace davit::sim
