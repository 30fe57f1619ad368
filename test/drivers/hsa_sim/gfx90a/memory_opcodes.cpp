// Loads, stores and atomics. Each family (flat, global, scratch, buffer, ds) has its own way to
// form addresses; all of them yield flat addresses, and from there on they share one path.
#include "common/support/text.h"
#include "test/drivers/hsa_sim/gfx90a/bits.h"
#include "test/drivers/hsa_sim/gfx90a/wave.h"

#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cmath>

namespace davit::sim {
namespace {

using Kind = Operand::Kind;
using Execute = decltype(Instruction::execute);

[[noreturn]] void beyond(const char *segment, u64 offset, size_t size, size_t limit) {
  throw Fault{Fault::Kind::Aperture,
              formatted("%zu bytes at offset %" PRIu64 " of a %s segment of %zu bytes", size,
                        offset, segment, limit)};
}

[[noreturn]] void unreachable_memory(u64 address, size_t size) {
  throw Fault{Fault::Kind::Memory,
              formatted("%zu bytes at %#" PRIx64 " are not mapped for this GPU", size, address),
              address};
}

uint8_t *global_bytes(Wave &wave, u64 address, size_t size) {
  uint8_t *bytes = wave.global->find(address, size);
  if (!bytes) [[unlikely]]
    unreachable_memory(address, size);
  return bytes;
}

[[gnu::always_inline]] inline uint8_t *bytes_at(Wave &wave, unsigned lane, u64 address,
                                                size_t size) {
  const u64 offset = u32(address);
  if (address - offset == kPrivateAperture) {
    if (offset + size > wave.private_size) [[unlikely]]
      beyond("private", offset, size, wave.private_size);
    return &wave.private_memory[size_t{lane} * wave.private_size + offset];
  }
  if (address - offset == kGroupAperture) {
    if (offset + size > wave.group_memory.size()) [[unlikely]]
      beyond("group", offset, size, wave.group_memory.size());
    return &wave.group_memory[offset];
  }
  return global_bytes(wave, address, size);
}

// An instruction's second_sources hold its address: a vector part, a scalar part, a descriptor.

/// `window` is the aperture in which a 32-bit address wraps around, or 0 for a 64-bit one.
void add_parts(const Wave &wave, const Operand &vector, u64 uniform, u64 window, u64 *addresses) {
  for_each_lane(wave.exec(), [&](unsigned lane) {
    const u64 sum = wave.read(vector, lane) + uniform;
    addresses[lane] = window ? window + u32(sum) : sum;
  });
}

template <u64 Window> void plain_addresses(const Wave &wave, const Instruction &self, u64 *out) {
  const u64 uniform = wave.read(self.second_sources[1]) + self.offset;
  add_parts(wave, self.second_sources[0], uniform, Window, out);
}

/// Compiled code uses buffer instructions only for its stack. The descriptor's base and the scalar
/// offset count bytes of the whole wave, the other parts bytes of one lane.
void buffer_addresses(const Wave &wave, const Instruction &self, u64 *out) {
  const u64 base = bit_field(wave.pair(self.second_sources[2].index), 0, 48);
  const u64 wave_offset = base + u32(wave.read(self.second_sources[1])) - wave.scratch_base;
  if (wave_offset >> 32 != 0 || wave_offset % (u64{4} * kLanes) != 0)
    throw Fault{Fault::Kind::Aperture, "a buffer that is not this wave's scratch"};
  add_parts(wave, self.second_sources[0], wave_offset / kLanes + self.offset, kPrivateAperture,
            out);
}

template <class Body> void for_each_access(Wave &wave, const Instruction &self, Body body) {
  u64 addresses[kLanes];
  self.addresses(wave, self, addresses);
  for_each_lane(wave.exec(), [&](unsigned lane) { body(lane, addresses[lane]); });
}

template <size_t Words> void load_into(Wave &wave, unsigned index, unsigned lane, u64 address) {
  u32 words[Words];
  std::memcpy(words, bytes_at(wave, lane, address, sizeof words), sizeof words);
  for (size_t i = 0; i < Words; ++i)
    wave.vgpr[index + i][lane] = words[i];
}

template <size_t Words> void store_from(Wave &wave, unsigned index, unsigned lane, u64 address) {
  u32 words[Words];
  for (size_t i = 0; i < Words; ++i)
    words[i] = wave.vgpr[index + i][lane];
  std::memcpy(bytes_at(wave, lane, address, sizeof words), words, sizeof words);
}

template <size_t Words> void load(Wave &wave, const Instruction &self) {
  for_each_access(wave, self, [&](unsigned lane, u64 address) {
    load_into<Words>(wave, self.result.index, lane, address);
  });
}

template <size_t Words> void store(Wave &wave, const Instruction &self) {
  for_each_access(wave, self, [&](unsigned lane, u64 address) {
    store_from<Words>(wave, self.sources[0].index, lane, address);
  });
}

/// LDS can access two places at once; the second is `second_offset` after the first.
template <size_t Words> void load_two(Wave &wave, const Instruction &self) {
  for_each_access(wave, self, [&](unsigned lane, u64 address) {
    load_into<Words>(wave, self.result.index, lane, address);
    load_into<Words>(wave, self.result.index + Words, lane, address + self.second_offset);
  });
}

template <size_t Words> void store_two(Wave &wave, const Instruction &self) {
  for_each_access(wave, self, [&](unsigned lane, u64 address) {
    store_from<Words>(wave, self.sources[0].index, lane, address);
    store_from<Words>(wave, self.sources[1].index, lane, address + self.second_offset);
  });
}

/// With ECC on, as here, a load into half a register clears the other half.
template <class T> void load_small(Wave &wave, const Instruction &self) {
  for_each_access(wave, self, [&](unsigned lane, u64 address) {
    T value;
    std::memcpy(&value, bytes_at(wave, lane, address, sizeof value), sizeof value);
    wave.vgpr[self.result.index][lane] = bit_field(u32(i64{value}), 0, self.result.width)
                                         << self.result.shift;
  });
}

template <class T> void store_small(Wave &wave, const Instruction &self) {
  for_each_access(wave, self, [&](unsigned lane, u64 address) {
    const auto value = T(wave.read(self.sources[0], lane) >> self.sources[0].shift);
    std::memcpy(bytes_at(wave, lane, address, sizeof value), &value, sizeof value);
  });
}

float without_subnormal(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
}

/// Outside LDS, whatever the wave's mode.
struct FlushingAdd {
  float operator()(float old, float data, float) const {
    return without_subnormal(without_subnormal(old) + without_subnormal(data));
  }
};

/// F gives the new value from the old one, the data, and what a compare-and-swap expects. Beyond
/// the GPU's own memory, an operation that PCIe lacks silently does nothing.
template <class T, class F, bool IsOnPcie> void atomic(Wave &wave, const Instruction &self) {
  for_each_access(wave, self, [&](unsigned lane, u64 address) {
    if (address % sizeof(T) != 0)
      throw Fault{Fault::Kind::Aperture, "a misaligned atomic", address};
    const std::atomic_ref place(*reinterpret_cast<T *>(bytes_at(wave, lane, address, sizeof(T))));
    const T data = from_bits<T>(wave.read(self.sources[0], lane));
    const T expected = from_bits<T>(wave.read(self.sources[1], lane));
    T old = place.load();
    const bool is_lost = !IsOnPcie && address < kGroupAperture && !wave.global->found_own_memory();
    while (!is_lost && !place.compare_exchange_weak(old, F{}(old, data, expected))) {
    }
    if (self.result.kind == Kind::Vector)
      for (unsigned i = 0; i < sizeof(T) / 4; ++i)
        wave.vgpr[self.result.index + i][lane] = u32(to_bits(old) >> 32 * i);
  });
}

void scalar_load(Wave &wave, const Instruction &self) {
  const u64 address = wave.read(self.sources[0]) + wave.read(self.sources[1]) + self.offset;
  const size_t size = size_t{4} * self.result.count;
  std::memcpy(&wave.sgpr[self.result.index], global_bytes(wave, address & ~u64{3}, size), size);
}

enum class Access : uint8_t { Load, Store, Atomic };

void select_half(const std::string &mnemonic, Instruction &instruction) {
  if (mnemonic.find("_d16") == std::string::npos)
    return;
  instruction.result.width = 16;
  instruction.result.shift = instruction.sources[0].shift = mnemonic.ends_with("_hi") ? 16 : 0;
}

/// flat, global and scratch: [result,] vector address, [data,] [scalar address]
/// buffer: result or data, vector address, descriptor, scalar offset
Builder vector_memory(Access access, Execute execute) {
  return [=](Assembly &assembly, Instruction &instruction) {
    const std::string &name = assembly.mnemonic;
    const std::vector<Operand> &operands = assembly.operands;
    const bool returns = assembly.take("glc") ? access != Access::Store : access == Access::Load;
    assembly.take("slc");
    if (returns)
      instruction.result = operands.at(0);
    if (name.starts_with("buffer")) {
      assembly.take("offen");
      instruction.sources[0] = operands.at(0);
      instruction.second_sources = {operands.at(1), operands.at(3), operands.at(2)};
      instruction.addresses = buffer_addresses;
    } else {
      instruction.second_sources[0] = operands.at(returns);
      if (access != Access::Load)
        instruction.sources[0] = operands.at(returns + 1);
      if (!name.starts_with("flat"))
        instruction.second_sources[1] = operands.back();
      instruction.addresses =
          name.starts_with("scratch") ? plain_addresses<kPrivateAperture> : plain_addresses<0>;
    }
    if (name.find("cmpswap") != std::string::npos) {
      instruction.sources[0].count /= 2;
      instruction.sources[1] = instruction.sources[0];
      instruction.sources[1].index += instruction.sources[0].count;
    }
    instruction.offset = assembly.take_number("offset");
    select_half(name, instruction);
    instruction.execute = execute;
  };
}

/// [result,] address, data... `stride` is the unit of the two offsets, where there are two.
Builder group_memory(bool returns, Execute execute, int stride = 0) {
  return [=](Assembly &assembly, Instruction &instruction) {
    const std::span<const Operand> operands = assembly.operands;
    if (returns)
      instruction.result = operands[0];
    instruction.second_sources[0] = operands[returns];
    std::ranges::copy(operands.subspan(returns + 1), instruction.sources.begin());
    if (assembly.mnemonic.starts_with("ds_cmpst"))
      std::swap(instruction.sources[0], instruction.sources[1]);
    instruction.offset = assembly.take_number("offset") + stride * assembly.take_number("offset0");
    instruction.second_offset = stride * assembly.take_number("offset1") - instruction.offset;
    instruction.addresses = plain_addresses<kGroupAperture>;
    select_half(assembly.mnemonic, instruction);
    instruction.execute = execute;
  };
}

struct MemoryTable {
  void vector(const std::string &name, Access access, Execute execute) const {
    for (const char *family : {"flat_", "global_", "scratch_", "buffer_"})
      table[family + name] = vector_memory(access, execute);
  }

  template <size_t Words> void words(const std::string &name) const {
    const std::string bits = "_b" + std::to_string(32 * Words);
    vector("load_" + name, Access::Load, load<Words>);
    vector("store_" + name, Access::Store, store<Words>);
    table["ds_read" + bits] = group_memory(true, load<Words>);
    table["ds_write" + bits] = group_memory(false, store<Words>);
    if constexpr (Words <= 2) {
      table["ds_read2" + bits] = group_memory(true, load_two<Words>, 4 * Words);
      table["ds_write2" + bits] = group_memory(false, store_two<Words>, 4 * Words);
      table["ds_read2st64" + bits] = group_memory(true, load_two<Words>, 256 * Words);
      table["ds_write2st64" + bits] = group_memory(false, store_two<Words>, 256 * Words);
    }
  }

  template <class T> void small(const std::string &name, const std::string &group_name) const {
    for (const char *half : {"", "_d16", "_d16_hi"}) {
      vector("load_" + name + half, Access::Load, load_small<T>);
      vector("store_" + name + half, Access::Store, store_small<T>);
      table["ds_read_" + group_name + half] = group_memory(true, load_small<T>);
      table["ds_write_" + group_name + half] = group_memory(false, store_small<T>);
    }
  }

  /// `group_name` is the ds opcode up to its width, with a space where "rtn" may go.
  template <class T, bool IsOnPcie = false, class F>
  void atomic_of(const std::string &name, const std::string &group_name, F) const {
    const std::string bits = std::to_string(kBits<T>);
    const std::string width = !std::is_integral_v<T> ? "_f" + bits : sizeof(T) == 8 ? "_x2" : "";
    vector("atomic_" + name + width, Access::Atomic, atomic<T, F, IsOnPcie>);
    const size_t gap = group_name.find(' ');
    for (const bool returns : {false, true})
      table["ds_" + std::string(group_name).replace(gap, 1, returns ? "_rtn_" : "_") + bits] =
          group_memory(returns, atomic<T, F, IsOnPcie>);
  }

  template <class U, class Real> void atomics() const {
    using S = std::make_signed_t<U>;
    atomic_of<U, true>("swap", "wrxchg b", [](U, U a, U) { return a; });
    atomic_of<U, true>("cmpswap", "cmpst b", [](U old, U a, U b) { return old == b ? a : old; });
    atomic_of<U, true>("add", "add u", [](U old, U a, U) { return old + a; });
    atomic_of<U>("sub", "sub u", [](U old, U a, U) { return old - a; });
    atomic_of<S>("smin", "min i", [](S old, S a, S) { return std::min(old, a); });
    atomic_of<S>("smax", "max i", [](S old, S a, S) { return std::max(old, a); });
    atomic_of<U>("umin", "min u", [](U old, U a, U) { return std::min(old, a); });
    atomic_of<U>("umax", "max u", [](U old, U a, U) { return std::max(old, a); });
    atomic_of<U>("and", "and b", [](U old, U a, U) { return old & a; });
    atomic_of<U>("or", "or b", [](U old, U a, U) { return old | a; });
    atomic_of<U>("xor", "xor b", [](U old, U a, U) { return old ^ a; });
    atomic_of<U>("inc", "inc u", [](U old, U a, U) { return old >= a ? 0 : old + 1; });
    atomic_of<U>("dec", "dec u", [](U old, U a, U) { return old == 0 || old > a ? a : old - 1; });
    atomic_of<Real>("add", "add f", [](Real old, Real a, Real) { return old + a; });
    atomic_of<Real>("min", "min f", [](Real old, Real a, Real) { return std::fmin(old, a); });
    atomic_of<Real>("max", "max f", [](Real old, Real a, Real) { return std::fmax(old, a); });
  }

  OpcodeTable &table;
};

} // namespace

void add_memory_opcodes(OpcodeTable &table) {
  const MemoryTable add{table};
  add.words<1>("dword");
  add.words<2>("dwordx2");
  add.words<3>("dwordx3");
  add.words<4>("dwordx4");
  add.small<uint8_t>("ubyte", "u8");
  add.small<int8_t>("sbyte", "i8");
  add.small<uint8_t>("byte", "b8");
  add.small<u16>("ushort", "u16");
  add.small<i16>("sshort", "i16");
  add.small<u16>("short", "b16");
  add.atomics<u32, float>();
  add.atomics<u64, double>();
  add.vector("atomic_add_f32", Access::Atomic, atomic<float, FlushingAdd, false>);
  for (const std::string words : {"", "x2", "x4", "x8", "x16"})
    table["s_load_dword" + words] = [](Assembly &assembly, Instruction &instruction) {
      assembly.take("glc");
      instruction.result = assembly.operands.at(0);
      instruction.sources = {assembly.operands.at(1), assembly.operands.at(2)};
      instruction.offset = assembly.take_number("offset");
      instruction.execute = scalar_load;
    };
}

} // namespace davit::sim
