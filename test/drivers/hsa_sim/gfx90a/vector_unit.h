// The vector unit. An opcode is a lambda for one lane; its signature tells the rest. Encodings,
// modifiers, SDWA, DPP and packing are handled once, in vector_unit.cpp.
#pragma once

#include "test/drivers/hsa_sim/gfx90a/bits.h"
#include "test/drivers/hsa_sim/gfx90a/wave.h"

#include <initializer_list>

namespace davit::sim {

/// A result that comes with one bit of a mask, such as a carry.
template <class T> struct Flagged {
  T value;
  bool flag;
};

struct LaneInputs {
  std::array<const u32 *, 3> low;
  std::array<const u32 *, 3> high;
  unsigned first; ///< The active lanes lie in [first, end).
  unsigned end;
};

struct LaneOutputs {
  Row low;
  Row high;
  Row flag;
};

struct VectorOperation {
  void (*compute)(const LaneInputs &, LaneOutputs &);
  std::array<Type, 3> sources;
  Type result;
  bool has_flag;
};

template <class T> struct ResultOf {
  using Value = T;
  static constexpr bool kFlagged = false;
};
template <class T> struct ResultOf<Flagged<T>> {
  using Value = T;
  static constexpr bool kFlagged = true;
};

template <class F, class = decltype(&F::operator())> struct Vector;
template <class F, class R, class... Parameters> struct Vector<F, R (F::*)(Parameters...) const> {
  using Value = ResultOf<R>::Value;

  template <class T> static T get(const LaneInputs &in, size_t source, unsigned lane) {
    if constexpr (sizeof(T) == 8)
      return from_bits<T>(in.low[source][lane] | u64{in.high[source][lane]} << 32);
    else
      return from_bits<T>(in.low[source][lane]);
  }

  static void put(LaneOutputs &out, unsigned lane, Value value) {
    (std::is_same_v<Value, bool> ? out.flag : out.low)[lane] = u32(to_bits(value));
    if constexpr (sizeof value == 8)
      out.high[lane] = to_bits(value) >> 32;
  }
  static void put(LaneOutputs &out, unsigned lane, Flagged<Value> result) {
    put(out, lane, result.value);
    out.flag[lane] = result.flag;
  }

  template <size_t... I>
  static void compute(const LaneInputs &__restrict in, LaneOutputs &__restrict out) {
    for (size_t lane = in.first; lane < in.end; ++lane)
      put(out, lane, F{}(get<Parameters>(in, I, lane)...));
  }

  static constexpr VectorOperation kOperation{[]<size_t... I>(std::index_sequence<I...>) {
                                                return &compute<I...>;
                                              }(std::index_sequence_for<Parameters...>{}),
                                              {type_of<Parameters>()...},
                                              type_of<Value>(),
                                              ResultOf<R>::kFlagged};
};

struct VectorTraits {
  /// A 16-bit result leaves the other half of its register alone instead of clearing it.
  bool keeps_other_half = false;
  /// op_sel_hi marks the sources that are f16.
  bool mixed_precision = false;
  bool writes_upper_half = false;
  bool writes_exec = false;
  /// A last source that the opcode itself implies.
  std::optional<u32> implied;
};

/// Adds opcodes, named without their "v_".
struct VectorTable {
  template <class F> void operator()(const std::string &name, F, VectorTraits traits = {}) const {
    add(name, Vector<F>::kOperation, traits);
  }
  void add(const std::string &name, const VectorOperation &operation, VectorTraits traits) const;

  /// v_cmp_* and v_cmpx_*. A predicate's position in `predicates` is the set of outcomes that it
  /// accepts: 1 less, 2 equal, 4 greater, 8 unordered.
  template <class T>
  void comparisons(const std::string &type, std::initializer_list<const char *> predicates) const {
    const auto compare = [](T a, T b, u32 accepted) {
      return (accepted & (a < b ? 1 : a == b ? 2 : a > b ? 4 : 8)) != 0;
    };
    u32 accepted = 0;
    for (const std::string predicate : predicates) {
      (*this)("cmp_" + predicate + type, compare, {.implied = accepted});
      (*this)("cmpx_" + predicate + type, compare, {.writes_exec = true, .implied = accepted});
      ++accepted;
    }
  }

  OpcodeTable &table;
};

/// Reads the DPP modifiers, if there are any.
std::unique_ptr<LaneShuffle> take_shuffle(Assembly &assembly);

} // namespace davit::sim
