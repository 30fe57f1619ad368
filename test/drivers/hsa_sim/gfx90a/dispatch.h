// Runs one kernel dispatch.
#pragma once

#include "test/drivers/hsa_sim/gfx90a/wave.h"

#include <hsa/hsa.h>

#include <atomic>

namespace davit::sim {

/// The 64 bytes that a code object's "NAME.kd" symbol points at.
struct KernelDescriptor {
  uint32_t group_segment_size;
  uint32_t private_segment_size;
  uint32_t kernarg_size;
  uint32_t reserved0;
  int64_t entry_offset;
  uint8_t reserved1[20];
  uint32_t resources3;
  uint32_t resources1;
  uint32_t resources2;
  uint16_t properties;
  uint8_t reserved2[6];
};
static_assert(sizeof(KernelDescriptor) == 64);

/// A code object's machine code, decoded as it is first reached.
class Program {
public:
  Program(uint64_t address, std::span<uint8_t> code)
      : address_(address), code_(code), decoded_(code.size() / 4) {}
  ~Program();

  const Instruction &at(uint64_t pc) {
    const uint64_t slot = (pc - address_) / 4;
    const Instruction *known =
        slot < decoded_.size() ? decoded_[slot].load(std::memory_order_acquire) : nullptr;
    return known ? *known : decode_at(pc);
  }

private:
  const Instruction &decode_at(uint64_t pc);

  uint64_t address_;
  std::span<uint8_t> code_;
  std::vector<std::atomic<const Instruction *>> decoded_;
};

struct Dispatch {
  hsa_kernel_dispatch_packet_t packet;
  KernelDescriptor descriptor;
  uint64_t packet_address;
  uint64_t packet_index;
  uint64_t queue_address;
  unsigned agent;
  Program *program;
};

/// The work-group that one compute unit is running.
struct Group {
  std::vector<std::unique_ptr<Wave>> waves;
  std::vector<uint8_t> memory;
  bool active = false;
};

/// Returns when every work-group has ended, or with the fault that stopped them. Register files are
/// large, so the caller keeps `units` from one dispatch to the next.
std::optional<Fault> run(const Dispatch &dispatch, std::span<Group> units);

} // namespace davit::sim
