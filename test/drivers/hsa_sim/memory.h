// Memory as the agents see it. A device address is a range that the host has reserved but cannot
// touch; its bytes are kept elsewhere, where only the simulator looks. With a large BAR the two
// are the same.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace davit::sim {

struct Allocation {
  enum class Kind : uint8_t {
    Pool,    ///< From hsa_amd_memory_pool_allocate.
    Kernarg, ///< The same, from the pool that may hold kernel arguments.
    Locked,  ///< Memory of the process, which GPUs see at another address.
    Internal ///< Code and queues.
  };

  /// `locked` is the memory of a Locked allocation.
  Allocation(Kind kind, unsigned owner, size_t size, void *locked = nullptr);
  Allocation(const Allocation &) = delete;
  ~Allocation();

  Kind kind;
  unsigned owner;
  unsigned agents; ///< One bit for each agent that may use it.
  uint64_t address = 0;
  size_t size;
  uint8_t *bytes = nullptr;
};

// These need the runtime's lock.
std::shared_ptr<Allocation> allocate(Allocation::Kind kind, unsigned owner, size_t size,
                                     void *locked = nullptr);
void release(const Allocation &allocation);
std::shared_ptr<Allocation> allocation_at(uint64_t address);

/// A stretch of addresses that one agent can use.
struct Window {
  uint64_t address = 0;
  size_t size = 0;
  uint8_t *bytes = nullptr;
  std::shared_ptr<Allocation> keep_alive;

  uint8_t *find(uint64_t start, size_t length) const {
    const uint64_t offset = start - address;
    return offset < size && length <= size - offset ? bytes + offset : nullptr;
  }
};

/// The window that holds the given bytes; empty if `agent` may not use them. Needs the lock.
Window window_for(unsigned agent, uint64_t address, size_t size);

/// One GPU's translations, cached so that a running kernel seldom takes the lock.
class AddressSpace {
public:
  explicit AddressSpace(unsigned agent) : agent_(agent) {}

  /// Null where the GPU would fault.
  uint8_t *find(uint64_t address, size_t size) {
    uint8_t *bytes = windows_[latest_].find(address, size);
    return bytes ? bytes : search(address, size);
  }
  /// Whether what `find` last found is this GPU's own memory, and not across a bus.
  bool found_own_memory() const {
    const Allocation *allocation = windows_[latest_].keep_alive.get();
    return allocation && allocation->owner == agent_;
  }
  /// Notices memory that was freed or withdrawn since the last call.
  void forget_if_changed();

private:
  uint8_t *search(uint64_t address, size_t size);

  unsigned agent_;
  unsigned latest_ = 0;
  unsigned oldest_ = 0;
  uint64_t generation_ = 0;
  std::array<Window, 16> windows_;
};

} // namespace davit::sim
