#include "test/drivers/hsa_sim/gfx90a/vector_unit.h"

#include <algorithm>
#include <cfenv>
#include <utility>

namespace davit::sim {
namespace {

using Kind = Operand::Kind;

constexpr Row kLaneIds = [] {
  Row ids{};
  for (unsigned lane = 0; lane < kLanes; ++lane)
    ids[lane] = lane;
  return ids;
}();

/// Executes one instruction for all lanes: gathers the sources, computes, stores.
class Execution {
public:
  Execution(Wave &wave, const Instruction &instruction)
      : wave_(wave), instruction_(instruction), operation_(*instruction.operation),
        active_(wave.exec()) {
    in_.first = std::countr_zero(active_);
    in_.end = kLanes - std::countl_zero(active_);
  }

  void compute(const std::array<Operand, 3> &sources, LaneOutputs &out) {
    for (unsigned i = 0; i < 3 && operation_.sources[i] != Type::None; ++i)
      gather(i, sources[i], operation_.sources[i]);
    if (wave_.mode % 16 == 0) [[likely]]
      operation_.compute(in_, out);
    else
      compute_rounded(out);
    if (instruction_.clamp)
      clamp(out);
  }

  void store(const Operand &to, const LaneOutputs &out) {
    const unsigned index = register_of(to, 3);
    if (to.width == 32) {
      blend(wave_.vgpr[index], out.low);
      if (is_wide(operation_.result))
        blend(wave_.vgpr[index + 1], out.high);
      return;
    }
    const u32 field = bit_mask<u32>(to.width, to.shift);
    for_each_lane(active_, [&](unsigned lane) {
      u32 &value = wave_.vgpr[index][lane];
      if (to.rest == Operand::Rest::SignExtend)
        value = bit_field(i32(out.low[lane]), 0, to.width) << to.shift;
      else
        value = (out.low[lane] << to.shift & field) |
                (to.rest == Operand::Rest::Preserve ? value & ~field : 0);
    });
  }

  void store_flags(const Operand &to, const LaneOutputs &out) {
    u64 mask = 0;
    for (size_t lane = in_.first; lane < in_.end; ++lane)
      mask |= u64{out.flag[lane]} << lane;
    wave_.write(to, mask & active_);
    if (instruction_.writes_exec)
      wave_.set_pair(kExec, mask & active_);
  }

private:
  unsigned register_of(const Operand &operand, unsigned position) const {
    if ((wave_.indexed_operands >> position & 1) == 0) [[likely]]
      return operand.index;
    return (operand.index + wave_.sgpr[kM0] % 256) % (wave_.vgpr.size() - 1);
  }

  template <class Value> const u32 *generate(Row &row, Value value) {
    for (size_t lane = in_.first, end = in_.end; lane < end; ++lane)
      row[lane] = value(lane);
    return row.data();
  }

  const u32 *broadcast(Row &row, u32 value) {
    row.fill(value);
    return row.data();
  }

  void gather(unsigned i, const Operand &source, Type type) {
    if (type == Type::Lane) {
      in_.low[i] = kLaneIds.data();
    } else if (type == Type::Mask) {
      const u64 mask = wave_.read(source);
      in_.low[i] = generate(low_[i], [=](size_t lane) { return mask >> lane & 1; });
    } else if (source.kind == Kind::Vector) {
      const unsigned index = register_of(source, i);
      in_.low[i] = wave_.vgpr[index].data();
      in_.high[i] = wave_.vgpr[index + is_wide(type)].data();
    } else {
      in_.low[i] = broadcast(low_[i], wave_.read(source));
      if (is_wide(type))
        in_.high[i] = broadcast(high_[i], wave_.read(source) >> 32);
    }
    if (i == 0 && instruction_.shuffle)
      shuffle(*instruction_.shuffle, type);
    if (source.width != 32 || source.negate || source.absolute)
      modify(i, source, type);
  }

  void shuffle(const LaneShuffle &shuffle, Type type) {
    u64 present = 0;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const int8_t from = shuffle.from[lane];
      const bool exists = from >= 0 && (wave_.exec() >> from & 1) != 0;
      present |= u64{exists} << lane;
      low_[0][lane] = exists ? in_.low[0][from] : 0;
      high_[0][lane] = exists && is_wide(type) ? in_.high[0][from] : 0;
    }
    in_.low[0] = low_[0].data();
    in_.high[0] = high_[0].data();
    active_ &= shuffle.writable & (shuffle.missing_reads_zero ? ~u64{0} : present);
  }

  void modify(unsigned i, const Operand &source, Type type) {
    const u32 sign = is_narrow(type) ? 0x8000 : 0x80000000;
    const u32 *&words = is_wide(type) ? in_.high[i] : in_.low[i];
    words = generate(is_wide(type) ? high_[i] : low_[i], [=](size_t lane) {
      u32 value = source.sign_extend ? bit_field(i32(words[lane]), source.shift, source.width)
                                     : bit_field(words[lane], source.shift, source.width);
      if (source.from_half)
        value = to_bits(float(from_bits<Half>(value)));
      return (source.absolute ? value & ~sign : value) ^ (source.negate ? sign : 0);
    });
  }

  /// MODE has two bits of rounding for f32, then two for f64 and f16.
  void compute_rounded(LaneOutputs &out) {
    constexpr int kRoundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    std::fesetround(kRoundings[wave_.mode >> (operation_.result == Type::F32 ? 0 : 2) & 3]);
    operation_.compute(in_, out);
    std::fesetround(FE_TONEAREST);
  }

  void clamp(LaneOutputs &out) const {
    const auto unit = []<class T>(T x) { return to_bits(x > T(1) ? T(1) : x > T(0) ? x : T(0)); };
    for_each_lane(active_, [&](unsigned lane) {
      const u32 low = out.low[lane];
      const u64 bits = operation_.result == Type::F16 ? unit(from_bits<Half>(low))
                       : operation_.result == Type::F32
                           ? unit(from_bits<float>(low))
                           : unit(from_bits<double>(low | u64{out.high[lane]} << 32));
      out.low[lane] = u32(bits);
      out.high[lane] = bits >> 32;
    });
  }

  void blend(Row &to, const Row &from) const {
    if (active_ == ~u64{0})
      to = from;
    else
      for_each_lane(active_, [&](unsigned lane) { to[lane] = from[lane]; });
  }

  Wave &wave_;
  const Instruction &instruction_;
  const VectorOperation &operation_;
  u64 active_;
  LaneInputs in_;
  std::array<Row, 3> low_;
  std::array<Row, 3> high_;
};

void execute_plain(Wave &wave, const Instruction &instruction) {
  Execution execution(wave, instruction);
  LaneOutputs out;
  execution.compute(instruction.sources, out);
  if (instruction.result.kind == Kind::Vector)
    execution.store(instruction.result, out);
  if (instruction.second_result.kind == Kind::Scalar)
    execution.store_flags(instruction.second_result, out);
}

void execute_packed(Wave &wave, const Instruction &instruction) {
  Execution execution(wave, instruction);
  LaneOutputs lower;
  LaneOutputs upper;
  execution.compute(instruction.sources, lower);
  execution.compute(instruction.second_sources, upper);
  execution.store(instruction.result, lower);
  execution.store(instruction.second_result, upper);
}

/// One of the two elements of a packed operand.
Operand element(Operand whole, bool narrow, bool upper) {
  if (narrow) {
    whole.width = 16;
    whole.shift = upper ? 16 : 0;
    whole.rest = Operand::Rest::Preserve;
  } else {
    whole.count = 1;
    whole.index += upper;
    whole.value >>= upper ? 32 : 0;
  }
  return whole;
}

void apply_packing(Assembly &assembly, Instruction &instruction) {
  const bool narrow = is_narrow(instruction.operation->result);
  const unsigned lower = assembly.take_bits("op_sel");
  const unsigned upper = assembly.take_bits("op_sel_hi", 7);
  const unsigned negate_lower = assembly.take_bits("neg_lo");
  const unsigned negate_upper = assembly.take_bits("neg_hi");
  for (unsigned i = 0; i < 3; ++i) {
    const Operand whole = instruction.sources[i];
    instruction.sources[i] = element(whole, narrow, lower >> i & 1);
    instruction.sources[i].negate = negate_lower >> i & 1;
    instruction.second_sources[i] = element(whole, narrow, upper >> i & 1);
    instruction.second_sources[i].negate = negate_upper >> i & 1;
  }
  // A packed move takes its upper element from its second operand.
  if (assembly.mnemonic == "v_pk_mov_b32")
    instruction.second_sources[0] =
        element(assembly.operands.at(2).as(Type::B32), false, lower >> 1 & 1);
  instruction.second_result = element(instruction.result, narrow, true);
  instruction.result = element(instruction.result, narrow, false);
  instruction.execute = execute_packed;
}

/// SDWA's BYTE_0 to BYTE_3, WORD_0, WORD_1 and DWORD.
void select_field(Operand &operand, const std::optional<std::string> &name) {
  if (!name || *name == "DWORD")
    return;
  operand.width = name->starts_with("BYTE") ? 8 : 16;
  operand.shift = operand.width * (name->back() - '0');
}

void apply_selections(Assembly &assembly, Instruction &instruction, const VectorTraits &traits,
                      size_t source_count) {
  const unsigned upper = assembly.take_bits("op_sel");
  for (unsigned i = 0; i < source_count; ++i)
    if (upper >> i & 1 || instruction.sources[i].from_half)
      instruction.sources[i] = element(instruction.sources[i], true, upper >> i & 1);
  const bool to_upper = upper >> source_count & 1 || traits.writes_upper_half;
  if (is_narrow(instruction.operation->result) && (to_upper || traits.keeps_other_half))
    instruction.result = element(instruction.result, true, to_upper);

  select_field(instruction.sources[0], assembly.take("src0_sel"));
  select_field(instruction.sources[1], assembly.take("src1_sel"));
  select_field(instruction.result, assembly.take("dst_sel"));
  if (const std::optional<std::string> rest = assembly.take("dst_unused"))
    instruction.result.rest = *rest == "UNUSED_PAD"    ? Operand::Rest::Zero
                              : *rest == "UNUSED_SEXT" ? Operand::Rest::SignExtend
                                                       : Operand::Rest::Preserve;
}

void build(Assembly &assembly, Instruction &instruction, const VectorOperation &operation,
           const VectorTraits &traits) {
  std::span<const Operand> operands = assembly.operands;
  const auto next = [&] { return std::exchange(operands, operands.subspan(1)).front(); };
  if (operation.result != Type::Mask)
    instruction.result = next();
  if (operation.result == Type::Mask || operation.has_flag)
    instruction.second_result = next();
  const size_t source_count = operands.size();
  const unsigned halves = traits.mixed_precision ? assembly.take_bits("op_sel_hi") : 0;
  for (unsigned i = 0; i < 3 && operation.sources[i] != Type::None; ++i) {
    // Multiply-accumulate names its last source only as its result.
    const Operand source = !operands.empty() ? next()
                           : traits.implied  ? Operand::constant(*traits.implied)
                                             : instruction.result;
    instruction.sources[i] = source.as(halves >> i & 1 ? Type::F16 : operation.sources[i]);
    instruction.sources[i].from_half = halves >> i & 1;
  }
  const Type result = operation.result;
  if (result == Type::F16 || result == Type::F32 || result == Type::F64)
    instruction.clamp = assembly.take("clamp").has_value();
  instruction.operation = &operation;
  instruction.writes_exec = traits.writes_exec;
  instruction.shuffle = take_shuffle(assembly);
  instruction.execute = execute_plain;
  if (assembly.mnemonic.starts_with("v_pk_"))
    apply_packing(assembly, instruction);
  else
    apply_selections(assembly, instruction, traits, source_count);
}

} // namespace

void VectorTable::add(const std::string &name, const VectorOperation &operation,
                      VectorTraits traits) const {
  table["v_" + name] = [&operation, traits](Assembly &assembly, Instruction &instruction) {
    build(assembly, instruction, operation, traits);
  };
}

} // namespace davit::sim
