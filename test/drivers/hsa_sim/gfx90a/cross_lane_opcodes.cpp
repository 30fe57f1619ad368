// Everything that moves values between lanes.
#include "test/drivers/hsa_sim/gfx90a/vector_unit.h"

namespace davit::sim {
namespace {

/// A DPP control gives each lane's source from the lane and the control's argument, or -1.
struct Control {
  const char *name;
  int (*source)(int lane, int n);
};

constexpr Control kControls[] = {
    {"quad_perm", [](int lane, int n) { return (lane & ~3) + (n >> lane % 4 * 2 & 3); }},
    {"row_shl", [](int lane, int n) { return lane % 16 + n < 16 ? lane + n : -1; }},
    {"row_shr", [](int lane, int n) { return lane % 16 >= n ? lane - n : -1; }},
    {"row_ror", [](int lane, int n) { return (lane & ~15) + ((lane - n) & 15); }},
    {"wave_shl", [](int lane, int) { return lane < 63 ? lane + 1 : -1; }},
    {"wave_shr", [](int lane, int) { return lane - 1; }},
    {"wave_rol", [](int lane, int) { return (lane + 1) & 63; }},
    {"wave_ror", [](int lane, int) { return (lane - 1) & 63; }},
    {"row_mirror", [](int lane, int) { return lane ^ 15; }},
    {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
    {"row_bcast", [](int lane, int n) { return (lane & ~n) - 1; }},
    {"row_newbcast", [](int lane, int n) { return (lane & ~15) + n; }}};

/// A number, or quad_perm's "[a,b,c,d]" as four 2-bit fields.
int control_argument(const std::string &text) {
  if (!text.starts_with('['))
    return int(std::strtol(text.c_str(), nullptr, 0));
  int fields = 0;
  for (int i = 0; i < 4; ++i)
    fields |= (text.at(1 + 2 * i) - '0') << 2 * i;
  return fields;
}

/// Each active lane reads `data` from the lane that `source` names; an inactive one gives 0.
template <class Source>
void pull(Wave &wave, const Operand &to, const Operand &data, Source source) {
  Row pulled;
  const u64 exec = wave.exec();
  for_each_lane(exec, [&](unsigned lane) {
    const unsigned from = source(lane) % kLanes;
    pulled[lane] = exec >> from & 1 ? wave.read(data, from) : 0;
  });
  for_each_lane(exec, [&](unsigned lane) { wave.vgpr[to.index][lane] = pulled[lane]; });
}

void backward_permute(Wave &wave, const Instruction &self) {
  pull(wave, self.result, self.sources[1],
       [&](unsigned lane) { return (wave.read(self.sources[0], lane) + self.offset) / 4; });
}

void forward_permute(Wave &wave, const Instruction &self) {
  Row pushed{};
  for_each_lane(wave.exec(), [&](unsigned lane) {
    pushed[(wave.read(self.sources[0], lane) + self.offset) / 4 % kLanes] =
        wave.read(self.sources[1], lane);
  });
  for_each_lane(wave.exec(),
                [&](unsigned lane) { wave.vgpr[self.result.index][lane] = pushed[lane]; });
}

void swizzle(Wave &wave, const Instruction &self) {
  const unsigned pattern = self.offset;
  pull(wave, self.result, self.sources[0], [=](unsigned lane) {
    if (pattern & 0x8000)
      return (lane & ~3U) + (pattern >> lane % 4 * 2 & 3);
    return (lane & 32) + ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
  });
}

void read_lane(Wave &wave, const Instruction &self) {
  wave.write(self.result, wave.read(self.sources[0], wave.read(self.sources[1]) % kLanes));
}

void read_first_lane(Wave &wave, const Instruction &self) {
  wave.write(self.result, wave.read(self.sources[0], std::countr_zero(wave.exec()) % kLanes));
}

void write_lane(Wave &wave, const Instruction &self) {
  wave.vgpr[self.result.index][wave.read(self.sources[1]) % kLanes] = wave.read(self.sources[0]);
}

void swap_registers(Wave &wave, const Instruction &self) {
  for_each_lane(wave.exec(), [&](unsigned lane) {
    std::swap(wave.vgpr[self.result.index][lane], wave.vgpr[self.sources[0].index][lane]);
  });
}

Builder builder(decltype(Instruction::execute) execute) {
  return [=](Assembly &assembly, Instruction &instruction) {
    instruction.result = assembly.operands.at(0);
    for (size_t i = 1; i < assembly.operands.size(); ++i)
      instruction.sources.at(i - 1) = assembly.operands[i].as(Type::B32);
    instruction.offset = assembly.take("offset") ? assembly.immediate : 0;
    instruction.execute = execute;
  };
}

} // namespace

std::unique_ptr<LaneShuffle> take_shuffle(Assembly &assembly) {
  if (!assembly.modifiers.contains("row_mask"))
    return nullptr;
  for (const Control &control : kControls) {
    const std::optional<std::string> argument = assembly.take(control.name);
    if (!argument)
      continue;
    auto shuffle = std::make_unique<LaneShuffle>();
    const int rows = assembly.take_number("row_mask");
    const int banks = assembly.take_number("bank_mask");
    shuffle->missing_reads_zero = assembly.take("bound_ctrl").has_value();
    for (int lane = 0; lane < int{kLanes}; ++lane) {
      shuffle->from[lane] = int8_t(control.source(lane, control_argument(*argument)));
      shuffle->writable |= u64(rows >> lane / 16 & banks >> lane / 4 % 4 & 1) << lane;
    }
    return shuffle;
  }
  return nullptr;
}

void add_cross_lane_opcodes(OpcodeTable &table) {
  table["ds_bpermute_b32"] = builder(backward_permute);
  table["ds_permute_b32"] = builder(forward_permute);
  table["ds_swizzle_b32"] = builder(swizzle);
  table["v_readlane_b32"] = builder(read_lane);
  table["v_readfirstlane_b32"] = builder(read_first_lane);
  table["v_writelane_b32"] = builder(write_lane);
  table["v_swap_b32"] = builder(swap_registers);
  const VectorTable add{table};
  add("mbcnt_lo_u32_b32", [](u32 mask, u32 sum, LaneId lane) {
    return sum + std::popcount(mask & bit_mask<u64>(u32(lane), 0));
  });
  add("mbcnt_hi_u32_b32", [](u32 mask, u32 sum, LaneId lane) {
    return sum + std::popcount(mask & bit_mask<u64>(u32(lane), 0) >> 32);
  });
}

} // namespace davit::sim
