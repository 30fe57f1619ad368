// The scalar unit: arithmetic, comparisons, the EXEC mask, and control flow.
#include "common/support/text.h"
#include "test/drivers/hsa_sim/clock.h"
#include "test/drivers/hsa_sim/gfx90a/bits.h"
#include "test/drivers/hsa_sim/gfx90a/wave.h"
#include "test/drivers/hsa_sim/model.h"

#include <algorithm>
#include <utility>

namespace davit::sim {
namespace {

/// An operation is a lambda of the wave and the source values. What it returns is the result.
template <class F, class = decltype(&F::operator())> struct Scalar;
template <class F, class R, class... Parameters>
struct Scalar<F, R (F::*)(Wave &, Parameters...) const> {
  static void execute(Wave &wave, const Instruction &instruction) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      if constexpr (std::is_void_v<R>)
        F{}(wave, Parameters(wave.read(instruction.sources[I]))...);
      else
        wave.write(instruction.result, F{}(wave, Parameters(wave.read(instruction.sources[I]))...));
    }(std::index_sequence_for<Parameters...>{});
  }
  static constexpr bool kHasResult = !std::is_void_v<R>;
  static constexpr std::array<Type, 3> kTypes{type_of<Parameters>()...};
};

/// Whether the 16-bit immediate is a source: the last one, or for RegisterField the first.
enum class Form : uint8_t { Plain, SignedImmediate, UnsignedImmediate, RegisterField };

/// The sources are the last operands, so an operation with one more reads its old result too.
Builder builder(decltype(Instruction::execute) execute, bool has_result, std::array<Type, 3> types,
                Form form) {
  return [=](Assembly &assembly, Instruction &instruction) {
    std::vector<Operand> &operands = assembly.operands;
    const auto arity = size_t(3 - std::ranges::count(types, Type::None));
    if (form == Form::SignedImmediate)
      operands.back() = Operand::constant(i64{i16(assembly.immediate)});
    if (form == Form::UnsignedImmediate)
      operands.back() = Operand::constant(assembly.immediate);
    if (form == Form::RegisterField)
      operands.front() = Operand::constant(assembly.immediate);
    if (has_result)
      instruction.result = operands.front();
    for (size_t i = 0; i < arity; ++i)
      instruction.sources[i] = operands.at(operands.size() - arity + i).as(types[i]);
    instruction.execute = execute;
  };
}

struct ScalarTable {
  template <class F> void operator()(const std::string &name, F, Form form = Form::Plain) const {
    table["s_" + name] =
        builder(Scalar<F>::execute, Scalar<F>::kHasResult, Scalar<F>::kTypes, form);
  }
  OpcodeTable &table;
};

/// Most bit operations leave in SCC whether their result is nonzero.
template <class T> T tested(Wave &wave, T value) {
  wave.scc = value != 0;
  return value;
}

u32 with_carry(Wave &wave, u64 wide) {
  wave.scc = wide >> 32 != 0;
  return u32(wide);
}

i32 with_overflow(Wave &wave, i64 wide) {
  wave.scc = wide != i32(wide);
  return i32(wide);
}

template <class F> void add_logic(ScalarTable add, const std::string &name, F) {
  add(name + "_b32", [](Wave &w, u32 a, u32 b) { return tested(w, u32(F{}(a, b))); });
  add(name + "_b64", [](Wave &w, u64 a, u64 b) { return tested(w, F{}(a, b)); });
  add(name + "_saveexec_b64", [](Wave &w, u64 a) {
    const u64 saved = w.exec();
    w.set_pair(kExec, tested(w, F{}(a, saved)));
    return saved;
  });
}

template <class Compare> void add_comparison(ScalarTable add, const std::string &name) {
  const auto as_signed = [](Wave &w, i32 a, i32 b) { w.scc = Compare{}(a, b); };
  const auto as_unsigned = [](Wave &w, u32 a, u32 b) { w.scc = Compare{}(a, b); };
  add("cmp_" + name + "_i32", as_signed);
  add("cmp_" + name + "_u32", as_unsigned);
  add("cmpk_" + name + "_i32", as_signed, Form::SignedImmediate);
  add("cmpk_" + name + "_u32", as_unsigned, Form::UnsignedImmediate);
}

template <class U> void add_bit_operations(ScalarTable add) {
  using S = std::make_signed_t<U>;
  const std::string n = std::to_string(kBits<U>);
  add("mov_b" + n, [](Wave &, U a) { return a; });
  add("cmov_b" + n, [](Wave &w, U old, U a) { return w.scc ? a : old; });
  add("cselect_b" + n, [](Wave &w, U a, U b) { return w.scc ? a : b; });
  add("not_b" + n, [](Wave &w, U a) { return tested(w, ~a); });
  add("lshl_b" + n, [](Wave &w, U a, u32 b) { return tested(w, shift_left(a, b)); });
  add("lshr_b" + n, [](Wave &w, U a, u32 b) { return tested(w, shift_right(a, b)); });
  add("ashr_i" + n, [](Wave &w, S a, u32 b) { return tested(w, shift_right(a, b)); });
  add("bfm_b" + n, [](Wave &, u32 a, u32 b) { return bit_mask<U>(a, b); });
  add("bfe_u" + n, [](Wave &w, U a, u32 b) { return tested(w, bit_field(a, b, b >> 16 & 127)); });
  add("bfe_i" + n, [](Wave &w, S a, u32 b) { return tested(w, bit_field(a, b, b >> 16 & 127)); });
  add("brev_b" + n, [](Wave &, U a) { return __builtin_bitreverse64(a) >> (64 - kBits<U>); });
  add("bcnt0_i32_b" + n, [](Wave &w, U a) { return tested(w, std::popcount(~a)); });
  add("bcnt1_i32_b" + n, [](Wave &w, U a) { return tested(w, std::popcount(a)); });
  add("ff0_i32_b" + n, [](Wave &, U a) { return lowest_one(~a); });
  add("ff1_i32_b" + n, [](Wave &, U a) { return lowest_one(a); });
  add("flbit_i32_b" + n, [](Wave &, U a) { return leading_zeros(a); });
  add(n == "32" ? "flbit_i32" : "flbit_i32_i64", [](Wave &, S a) { return leading_sign_bits(a); });
  add("bitset0_b" + n, [](Wave &, U old, u32 a) { return old & ~shift_left(U{1}, a); });
  add("bitset1_b" + n, [](Wave &, U old, u32 a) { return old | shift_left(U{1}, a); });
  add("bitcmp0_b" + n, [](Wave &w, U a, u32 b) { w.scc = (shift_right(a, b) & 1) == 0; });
  add("bitcmp1_b" + n, [](Wave &w, U a, u32 b) { w.scc = (shift_right(a, b) & 1) == 1; });
}

void add_arithmetic(ScalarTable add) {
  const auto add_signed = [](Wave &w, i32 a, i32 b) { return with_overflow(w, i64{a} + b); };
  const auto multiply = [](Wave &, u32 a, u32 b) { return a * b; };
  add("add_u32", [](Wave &w, u32 a, u32 b) { return with_carry(w, u64{a} + b); });
  add("sub_u32", [](Wave &w, u32 a, u32 b) { return with_carry(w, u64{a} - b); });
  add("addc_u32", [](Wave &w, u32 a, u32 b) { return with_carry(w, u64{a} + b + w.scc); });
  add("subb_u32", [](Wave &w, u32 a, u32 b) { return with_carry(w, u64{a} - b - w.scc); });
  add("add_i32", add_signed);
  add("addk_i32", add_signed, Form::SignedImmediate);
  add("sub_i32", [](Wave &w, i32 a, i32 b) { return with_overflow(w, i64{a} - b); });
  add("mul_i32", multiply);
  add("mulk_i32", multiply, Form::SignedImmediate);
  add("mul_hi_u32", [](Wave &, u32 a, u32 b) { return u64{a} * b >> 32; });
  add("mul_hi_i32", [](Wave &, i32 a, i32 b) { return i64{a} * b >> 32; });
  add("lshl1_add_u32", [](Wave &w, u32 a, u32 b) { return with_carry(w, u64{a} * 2 + b); });
  add("lshl2_add_u32", [](Wave &w, u32 a, u32 b) { return with_carry(w, u64{a} * 4 + b); });
  add("lshl3_add_u32", [](Wave &w, u32 a, u32 b) { return with_carry(w, u64{a} * 8 + b); });
  add("lshl4_add_u32", [](Wave &w, u32 a, u32 b) { return with_carry(w, u64{a} * 16 + b); });
  add("min_i32", [](Wave &w, i32 a, i32 b) { return (w.scc = a < b) ? a : b; });
  add("min_u32", [](Wave &w, u32 a, u32 b) { return (w.scc = a < b) ? a : b; });
  add("max_i32", [](Wave &w, i32 a, i32 b) { return (w.scc = a > b) ? a : b; });
  add("max_u32", [](Wave &w, u32 a, u32 b) { return (w.scc = a > b) ? a : b; });
  add("abs_i32", [](Wave &w, i32 a) { return tested(w, std::abs(i64{a})); });
  add("absdiff_i32", [](Wave &w, u32 a, u32 b) { return tested(w, std::abs(i64{i32(a - b)})); });
  add("movk_i32", [](Wave &, i32 a) { return a; }, Form::SignedImmediate);
  add("cmovk_i32", [](Wave &w, i32 old, i32 a) { return w.scc ? a : old; }, Form::SignedImmediate);
  add("sext_i32_i8", [](Wave &, i32 a) { return bit_field(a, 0, 8); });
  add("sext_i32_i16", [](Wave &, i32 a) { return bit_field(a, 0, 16); });
  add("pack_ll_b32_b16", [](Wave &, u32 a, u32 b) { return (a & 0xffff) | b << 16; });
  add("pack_lh_b32_b16", [](Wave &, u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); });
  add("pack_hh_b32_b16", [](Wave &, u32 a, u32 b) { return a >> 16 | (b & 0xffff0000); });
  add("cmp_eq_u64", [](Wave &w, u64 a, u64 b) { w.scc = a == b; });
  add("cmp_lg_u64", [](Wave &w, u64 a, u64 b) { w.scc = a != b; });
}

template <class Condition> void add_branch(ScalarTable add, const std::string &name, Condition) {
  add(
      name, [](Wave &w, i64 words) { w.pc += Condition{}(w) ? 4 * words : 0; },
      Form::SignedImmediate);
}

void add_control_flow(ScalarTable add) {
  add_branch(add, "branch", [](Wave &) { return true; });
  add_branch(add, "cbranch_scc0", [](Wave &w) { return !w.scc; });
  add_branch(add, "cbranch_scc1", [](Wave &w) { return w.scc; });
  add_branch(add, "cbranch_vccz", [](Wave &w) { return w.pair(kVcc) == 0; });
  add_branch(add, "cbranch_vccnz", [](Wave &w) { return w.pair(kVcc) != 0; });
  add_branch(add, "cbranch_execz", [](Wave &w) { return w.exec() == 0; });
  add_branch(add, "cbranch_execnz", [](Wave &w) { return w.exec() != 0; });
  add("getpc_b64", [](Wave &w) { return w.pc; });
  add("setpc_b64", [](Wave &w, u64 target) { w.pc = target; });
  add("swappc_b64", [](Wave &w, u64 target) { return std::exchange(w.pc, target); });
  add(
      "call_b64", [](Wave &w, i64 words) { return std::exchange(w.pc, w.pc + 4 * words); },
      Form::SignedImmediate);
  add("endpgm", [](Wave &w) { w.state = Wave::State::Ended; });
  add("barrier", [](Wave &w) { w.state = Wave::State::AtBarrier; });
  add("sleep", [](Wave &w) { w.state = Wave::State::Yielded; });
  add("trap", [](Wave &, u32 id) {
    // Trap 3 is a breakpoint, which does nothing without a debugger.
    if (id != 3)
      throw Fault{Fault::Kind::Trap, formatted("trap %u", id)};
  });
}

/// A hardware register's field is named by id (6 bits), offset (5 bits) and width - 1 (5 bits).
u32 hardware_register(const Wave &wave, u32 field) {
  constexpr u32 kMode = 1;
  constexpr u32 kMemoryBases = 15;
  if (field % 64 == kMode)
    return wave.mode;
  if (field % 64 == kMemoryBases)
    return kGroupAperture >> 48 << 16 | kPrivateAperture >> 48;
  throw Fault{Fault::Kind::Trap, formatted("hardware register %u is not simulated", field % 64)};
}

void add_machine_state(ScalarTable add) {
  const auto get = [](Wave &w, u32 field) {
    return bit_field(hardware_register(w, field), field >> 6, (field >> 11) + 1);
  };
  const auto set = [](Wave &w, u32 field, u32 value) {
    const u32 offset = field >> 6 & 31;
    const auto mask = u32(bit_mask<u64>((field >> 11) + 1, offset));
    w.mode = (hardware_register(w, field) & ~mask) | (value << offset & mask);
  };
  add("getreg_b32", get, Form::UnsignedImmediate);
  add("setreg_b32", set, Form::RegisterField);
  add("setreg_imm32_b32", set, Form::RegisterField);
  add("memtime", [](Wave &) { return ticks_now(); });
  add("memrealtime", [](Wave &) {
    const u64 megahertz = model().clock_megahertz ? model().clock_megahertz : 25;
    return ticks_now() * megahertz / (kTicksPerSecond / 1'000'000);
  });
  add("set_gpr_idx_off", [](Wave &w) { w.indexed_operands = 0; });
  add("set_gpr_idx_idx", [](Wave &w, u32 index) { w.sgpr[kM0] = index & 0xff; });
  add.table["s_set_gpr_idx_on"] = [](Assembly &assembly, Instruction &instruction) {
    instruction.sources[0] = assembly.operands.at(0);
    instruction.offset = assembly.immediate >> 8;
    instruction.execute = [](Wave &w, const Instruction &self) {
      w.sgpr[kM0] = w.read(self.sources[0]) & 0xff;
      w.indexed_operands = self.offset;
    };
  };
  for (const char *name : {"s_movrels_b32", "s_movrels_b64", "s_movreld_b32", "s_movreld_b64"})
    add.table[name] = [](Assembly &assembly, Instruction &instruction) {
      instruction.result = assembly.operands.at(0);
      instruction.sources[0] = assembly.operands.at(1).as(Type::B32);
      instruction.offset = assembly.mnemonic.starts_with("s_movreld");
      instruction.execute = [](Wave &w, const Instruction &self) {
        Operand to = self.result;
        Operand from = self.sources[0];
        uint16_t &moved = self.offset ? to.index : from.index;
        moved = (moved + w.sgpr[kM0]) % kVcc;
        w.write(to, w.read(from));
      };
    };
  // Every access completes at once and there are no caches, so these have nothing to do.
  for (const char *name :
       {"s_nop", "v_nop", "s_waitcnt", "s_setprio", "s_icache_inv", "s_dcache_inv", "s_dcache_wb",
        "s_dcache_inv_vol", "buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_wbl2", "buffer_invl2"})
    add.table[name] = [](Assembly &assembly, Instruction &instruction) {
      assembly.modifiers.clear();
      instruction.execute = [](Wave &, const Instruction &) {};
    };
}

} // namespace

void add_scalar_opcodes(OpcodeTable &table) {
  const ScalarTable add{table};
  add_logic(add, "and", [](u64 a, u64 b) { return a & b; });
  add_logic(add, "or", [](u64 a, u64 b) { return a | b; });
  add_logic(add, "xor", [](u64 a, u64 b) { return a ^ b; });
  add_logic(add, "andn1", [](u64 a, u64 b) { return ~a & b; });
  add_logic(add, "andn2", [](u64 a, u64 b) { return a & ~b; });
  add_logic(add, "orn1", [](u64 a, u64 b) { return ~a | b; });
  add_logic(add, "orn2", [](u64 a, u64 b) { return a | ~b; });
  add_logic(add, "nand", [](u64 a, u64 b) { return ~(a & b); });
  add_logic(add, "nor", [](u64 a, u64 b) { return ~(a | b); });
  add_logic(add, "xnor", [](u64 a, u64 b) { return ~(a ^ b); });
  add_comparison<std::equal_to<>>(add, "eq");
  add_comparison<std::not_equal_to<>>(add, "lg");
  add_comparison<std::greater<>>(add, "gt");
  add_comparison<std::greater_equal<>>(add, "ge");
  add_comparison<std::less<>>(add, "lt");
  add_comparison<std::less_equal<>>(add, "le");
  add_bit_operations<u32>(add);
  add_bit_operations<u64>(add);
  add_arithmetic(add);
  add_control_flow(add);
  add_machine_state(add);
}

} // namespace davit::sim
