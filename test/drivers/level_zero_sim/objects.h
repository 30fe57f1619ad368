// The test driver's one lock, its register of live handles, and how it reports a misuse.
//
// Where the specification says that the application "must" do something, a real driver assumes
// it. This one checks, and ends the program with a message that starts "level-zero-sim:".
#pragma once

#include <level_zero/ze_ddi.h>

#include <memory>
#include <mutex>
#include <vector>

#define ZE_SIM_EXPORT extern "C" [[gnu::visibility("default")]]

namespace ze_sim {

class Timeline;

/// A command, by its list and its number there.
struct Position {
  std::shared_ptr<Timeline> timeline;
  uint64_t number = 0;
};

[[gnu::format(printf, 2, 3)]] void require(bool condition, const char *format, ...);

/// Every entry point holds this, except while it executes a command or asks the executor.
using Lock = std::unique_lock<std::mutex>;
Lock lock_driver();

/// From now on, a forked child may not call the driver.
void watch_for_forks();
bool is_forked_child();

/// Anything with a handle. It must be destroyed before its parent.
class Object {
public:
  Object(const char *kind, const Object *parent);
  ~Object();
  Object(const Object &) = delete;
  Object &operator=(const Object &) = delete;

  /// The context that it was made in.
  const Object *root() const { return parent_ ? parent_->root() : this; }
  const Object *parent() const { return parent_; }

private:
  const char *kind_;
  const Object *parent_;
};

void require_live(const void *handle, const char *kind);

template <class T> T &live(T *handle) {
  require_live(static_cast<const Object *>(handle), T::kKind);
  return *handle;
}

template <class Description>
void require_type(const Description *description, ze_structure_type_t type) {
  require(description->stype == type, "a structure has stype %#x in place of %#x",
          description->stype, type);
}

/// Answers a query by the convention of two calls. `write(index, item)` fills in one item.
template <class Item, class Write>
ze_result_t answer_list(size_t available, uint32_t *count, Item *items, Write write) {
  const bool wants_count = *count == 0;
  if (wants_count || *count > available)
    *count = static_cast<uint32_t>(available);
  for (uint32_t index = 0; items && !wants_count && index < *count; ++index)
    write(index, items[index]);
  return ZE_RESULT_SUCCESS;
}

/// What the model of GPU has and allows.
inline constexpr uint64_t kMemoryBytes = uint64_t{8} << 30;
inline constexpr uint64_t kMaxAllocationBytes = uint64_t{2} << 30;
inline constexpr uint32_t kMaxGroupSize = 256;
inline constexpr uint32_t kGroupMemoryBytes = 64 << 10;
inline constexpr uint64_t kTicksPerSecond = 19'200'000;
/// The copy engines come first, to catch whoever assumes that group 0 computes.
inline constexpr uint32_t kCopyEngines = 0;
inline constexpr uint32_t kComputeEngines = 1;

/// Whether this variable of the environment is 1. devices.cpp lists them.
bool is_switched_on(const char *name);
bool has_fp64();
bool has_in_order_lists();

/// What costs time on a real GPU.
struct Costs {
  size_t events = 0;
  size_t host_flushes = 0; ///< Commands whose event has the host's scope.
  size_t migrations = 0;   ///< Of a shared allocation to the device.
};
Costs &costs();

} // namespace ze_sim

struct _ze_context_handle_t : ze_sim::Object {
  static constexpr const char *kKind = "context";
  _ze_context_handle_t() : Object(kKind, nullptr) {}
};

struct _ze_device_handle_t : ze_sim::Object {
  static constexpr const char *kKind = "device";
  explicit _ze_device_handle_t(const _ze_device_handle_t *card, uint32_t tile = 0)
      : Object(kKind, card), tile(tile) {}

  uint32_t tile;
  std::vector<ze_device_handle_t> tiles;
  uint64_t allocated_bytes = 0;
  ze_sim::Position last_on_copy_engine;
};
