// The state of one wavefront, and its view of memory.
#pragma once

#include "test/drivers/hsa_sim/gfx90a/instruction.h"
#include "test/drivers/hsa_sim/memory.h"

#include <bit>
#include <cstring>

namespace davit::sim {

inline constexpr uint16_t kFlatScratch = 102;
inline constexpr uint16_t kVcc = 106;
inline constexpr uint16_t kM0 = 124;
inline constexpr uint16_t kExec = 126;
inline constexpr uint16_t kFirstAccumulator = 256;

/// The 4 GiB windows through which flat addresses reach LDS and scratch, where Linux puts them.
inline constexpr uint64_t kGroupAperture = uint64_t{1} << 48;
inline constexpr uint64_t kPrivateAperture = uint64_t{2} << 48;

/// Thrown to stop a dispatch, as the hardware would.
struct Fault {
  enum class Kind : uint8_t { Memory, Aperture, Trap };
  Kind kind;
  std::string reason;
  uint64_t address = 0;
};

struct Wave {
  enum class State : uint8_t { Running, Yielded, AtBarrier, Ended };

  State state = State::Ended;
  bool scc = false;
  uint8_t indexed_operands = 0; ///< Set by s_set_gpr_idx_on: sources 0 to 2, then the result.
  uint32_t mode = 0;
  uint64_t pc = 0; ///< While an instruction executes, the address of the next.
  AddressSpace *global = nullptr;
  std::span<uint8_t> group_memory;
  /// The address that the hardware would give this wave's scratch. The code never sees the
  /// interleaving of lanes there, so each lane's bytes are simply kept together.
  uint64_t scratch_base = 0;
  uint32_t private_size = 0;
  std::unique_ptr<uint8_t[]> private_memory;
  std::array<uint32_t, 128> sgpr;
  alignas(64) std::array<Row, 512> vgpr;

  uint64_t pair(unsigned index) const { return sgpr[index] | uint64_t{sgpr[index + 1]} << 32; }
  void set_pair(unsigned index, uint64_t value) { std::memcpy(&sgpr[index], &value, 8); }
  uint64_t exec() const { return pair(kExec); }

  /// The value of a scalar register, a pair of them, or a constant.
  uint64_t read(const Operand &operand) const {
    if (operand.kind != Operand::Kind::Scalar)
      return operand.value;
    return operand.count == 1 ? sgpr[operand.index] : pair(operand.index);
  }
  /// The same for any operand, in one lane.
  uint64_t read(const Operand &operand, unsigned lane) const {
    if (operand.kind != Operand::Kind::Vector)
      return read(operand);
    const uint64_t low = vgpr[operand.index][lane];
    return operand.count == 1 ? low : low | uint64_t{vgpr[operand.index + 1][lane]} << 32;
  }
  void write(const Operand &scalar, uint64_t value) {
    if (scalar.count == 1)
      sgpr[scalar.index] = uint32_t(value);
    else
      set_pair(scalar.index, value);
  }
};

template <class Body> void for_each_lane(uint64_t mask, Body body) {
  for (; mask != 0; mask &= mask - 1)
    body(unsigned(std::countr_zero(mask)));
}

/// The value of type T in the low bits of `bits`.
template <class T> T from_bits(uint64_t bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T> uint64_t to_bits(T value) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

} // namespace davit::sim
