// The vector unit's floating-point opcodes. Where the hardware approximates (reciprocals, roots,
// exp, log, sin, cos), these give the nearest value, which is within its documented error.
#include "test/drivers/hsa_sim/gfx90a/vector_unit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace davit::sim {
namespace {

constexpr VectorTraits kKeepsHalf{.keeps_other_half = true};

/// The binary digits of 2/pi after the point.
constexpr u64 kTwoOverPi[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

template <class T>
inline constexpr unsigned kFractionBits = sizeof(T) == 2   ? 10
                                          : sizeof(T) == 4 ? 23
                                                           : 52;

/// v_cmp_class's numbering: signalling and quiet NaN, then from -infinity up to +infinity.
template <class T> unsigned class_of(T x) {
  const u64 bits = to_bits(x);
  const u64 fraction = bit_field(bits, 0, kFractionBits<T>);
  const i64 exponent = bit_field(i64(bits), kFractionBits<T>, kBits<T> - 1 - kFractionBits<T>);
  if (exponent == -1 && fraction != 0)
    return fraction >> (kFractionBits<T> - 1);
  const unsigned magnitude = exponent == -1 ? 3 : exponent != 0 ? 2 : fraction != 0;
  return bits >> (kBits<T> - 1) ? 5 - magnitude : 6 + magnitude;
}

/// Some f32 opcodes have no subnormals, whatever the mode.
template <class T> T flushed(T x) {
  if constexpr (std::is_same_v<T, float>)
    return std::abs(x) < std::numeric_limits<float>::min() ? std::copysign(0.0F, x) : x;
  else
    return x;
}

template <class T> T fused(T a, T b, T c) {
  if constexpr (std::is_same_v<T, Half>)
    return Half(std::fma(double(a), double(b), double(c)));
  else
    return std::fma(a, b, c);
}

/// A quiet NaN loses to a number, a signalling one wins, and -0 is less than +0.
template <class T> T extreme(T a, T b, bool greatest) {
  if (class_of(a) < 2 || class_of(b) < 2)
    return class_of(a) == 0 || class_of(b) == 0 ? T(a + b) : class_of(a) == 1 ? b : a;
  const bool a_is_less = a == b ? class_of(a) < class_of(b) : a < b;
  return a_is_less == greatest ? b : a;
}
template <class T> T least(T a, T b) { return extreme(a, b, false); }
template <class T> T greatest(T a, T b) { return extreme(a, b, true); }

template <class T> T median(T a, T b, T c) {
  if (std::isunordered(double(a), double(b)) || std::isnan(double(c)))
    return least(least(a, b), c);
  return greatest(least(a, b), least(greatest(a, b), c));
}

template <class Integer> Integer to_integer(double x) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(x) ? 0 : Integer(std::clamp<double>(x, Limits::min(), Limits::max()));
}

/// The argument of v_sin and v_cos is in turns. Reducing it first keeps the zeros exact.
double sine_of_turns(double turns) {
  const double near = turns - std::rint(turns);
  const double folded = std::abs(near) > 0.25 ? std::copysign(0.5, near) - near : near;
  return turns == 0 ? turns : std::sin(2 * std::numbers::pi * folded);
}

/// 53 digits of 2/pi, scaled, for reducing a large angle.
double digits_of_two_over_pi(double angle, u32 segment) {
  const auto exponent = int(to_bits(angle) >> 52 & 0x7ff);
  const int skipped = int(segment % 32) * 53 + std::max(exponent - 1077, 0);
  u64 digits = 0;
  for (int at = skipped; at < skipped + 53; ++at)
    digits = digits << 1 | (at <= 1200 ? kTwoOverPi[at / 64] >> (63 - at % 64) & 1 : 0);
  return std::ldexp(double(digits), -53 - skipped + (exponent >= 1968 ? 128 : 0));
}

u32 half_toward_zero(float x) {
  const auto nearest = Half(x);
  return to_bits(nearest) - (std::abs(float(nearest)) > std::abs(x));
}

template <class T, class F> void add_unary(VectorTable add, const std::string &name, F) {
  add(name, [](T a) { return T(F{}(double(a))); });
}

template <class T, class F> void add_approximation(VectorTable add, const std::string &name, F) {
  add(name, [](T a) { return flushed(T(F{}(double(flushed(a))))); });
}

template <class T> void add_for_all_widths(VectorTable add, const std::string &type) {
  using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
  const auto fma = [](T a, T b, T c) { return fused(a, b, c); };
  add("add" + type, [](T a, T b) { return T(a + b); });
  add("mul" + type, [](T a, T b) { return T(a * b); });
  add("fma" + type, fma, kKeepsHalf);
  add("fma_legacy" + type, fma);
  add("fmac" + type, fma);
  add("min" + type, [](T a, T b) { return least(a, b); });
  add("max" + type, [](T a, T b) { return greatest(a, b); });
  add("ldexp" + type, [](T a, Exponent n) { return T(std::ldexp(double(a), n)); });
  add_unary<T>(add, "trunc" + type, [](double a) { return std::trunc(a); });
  add_unary<T>(add, "ceil" + type, [](double a) { return std::ceil(a); });
  add_unary<T>(add, "floor" + type, [](double a) { return std::floor(a); });
  add_unary<T>(add, "rndne" + type, [](double a) { return __builtin_roundeven(a); });
  add_unary<T>(add, "fract" + type, [](double a) {
    return std::min(a - std::floor(a), double(from_bits<T>(to_bits(T(1)) - 1)));
  });
  add_unary<T>(add, "frexp_mant" + type, [](double a) {
    int exponent = 0;
    return std::frexp(a, &exponent);
  });
  add((sizeof(T) == 2 ? "frexp_exp_i16" : "frexp_exp_i32") + type, [](T a) {
    return Exponent(std::isfinite(double(a)) && a != 0 ? std::ilogb(double(a)) + 1 : 0);
  });
  add_approximation<T>(add, "rcp" + type, [](double a) { return 1 / a; });
  add_approximation<T>(add, "sqrt" + type, [](double a) { return std::sqrt(a); });
  add_approximation<T>(add, "rsq" + type, [](double a) { return 1 / std::sqrt(a); });

  // Division is a sequence that scales, refines a reciprocal and fixes up, to give the correctly
  // rounded quotient. The last step sees both operands, so here it simply divides them.
  const auto quotient = [](T, T denominator, T numerator) { return T(numerator / denominator); };
  add("div_scale" + type, [](T a, T, T) { return Flagged<T>{a, false}; });
  add("div_fmas" + type, fma);
  add("div_fixup" + type, quotient, kKeepsHalf);
  add("div_fixup_legacy" + type, quotient);

  const auto is_of_class = [](T a, u32 classes) { return (classes >> class_of(a) & 1) != 0; };
  add("cmp_class" + type, is_of_class);
  add("cmpx_class" + type, is_of_class, {.writes_exec = true});
  add.comparisons<T>(type, {"f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt",
                            "nle", "neq", "nlt", "tru"});
}

template <class T> void add_for_narrow_widths(VectorTable add, const std::string &type) {
  const auto mad = [](T a, T b, T c) {
    return flushed(T(flushed(T(flushed(a) * flushed(b))) + flushed(c)));
  };
  for (const char *name : {"mad", "mac", "madak", "madmk"})
    add(name + type, mad, kKeepsHalf);
  add("mad_legacy" + type, mad);
  add("sub" + type, [](T a, T b) { return T(a - b); });
  add("subrev" + type, [](T a, T b) { return T(b - a); });
  add("min3" + type, [](T a, T b, T c) { return least(least(a, b), c); }, kKeepsHalf);
  add("max3" + type, [](T a, T b, T c) { return greatest(greatest(a, b), c); }, kKeepsHalf);
  add("med3" + type, [](T a, T b, T c) { return median(a, b, c); }, kKeepsHalf);
  add_approximation<T>(add, "exp" + type, [](double a) { return std::exp2(a); });
  add_approximation<T>(add, "log" + type, [](double a) { return std::log2(a); });
  add_unary<T>(add, "sin" + type, [](double a) { return sine_of_turns(a); });
  add_unary<T>(add, "cos" + type, [](double a) { return sine_of_turns(a - std::rint(a) + 0.25); });
}

template <class To, class From> void add_conversion(VectorTable add, const std::string &types) {
  add("cvt_" + types, [](From a) {
    if constexpr (std::is_integral_v<To>)
      return to_integer<To>(double(a));
    else
      return To(a);
  });
}

void add_conversions(VectorTable add) {
  add_conversion<float, Half>(add, "f32_f16");
  add_conversion<float, double>(add, "f32_f64");
  add_conversion<float, i32>(add, "f32_i32");
  add_conversion<float, u32>(add, "f32_u32");
  add_conversion<double, float>(add, "f64_f32");
  add_conversion<double, i32>(add, "f64_i32");
  add_conversion<double, u32>(add, "f64_u32");
  add_conversion<Half, float>(add, "f16_f32");
  add_conversion<Half, i16>(add, "f16_i16");
  add_conversion<Half, u16>(add, "f16_u16");
  add_conversion<i32, float>(add, "i32_f32");
  add_conversion<u32, float>(add, "u32_f32");
  add_conversion<i32, double>(add, "i32_f64");
  add_conversion<u32, double>(add, "u32_f64");
  add_conversion<i16, Half>(add, "i16_f16");
  add_conversion<u16, Half>(add, "u16_f16");
  for (u32 byte = 0; byte < 4; ++byte)
    add("cvt_f32_ubyte" + std::to_string(byte),
        [](u32 a, u32 which) { return float(a >> 8 * which & 0xff); }, {.implied = byte});
  add("cvt_flr_i32_f32", [](float a) { return to_integer<i32>(std::floor(a)); });
  add("cvt_rpi_i32_f32", [](float a) { return to_integer<i32>(std::floor(a + 0.5)); });
  add("cvt_pkrtz_f16_f32",
      [](float a, float b) { return half_toward_zero(a) | half_toward_zero(b) << 16; });
  add("pack_b32_f16", [](Half a, Half b) { return u32(to_bits(a) | to_bits(b) << 16); });
}

} // namespace

void add_float_opcodes(OpcodeTable &table) {
  const VectorTable add{table};
  add_for_all_widths<Half>(add, "_f16");
  add_for_all_widths<float>(add, "_f32");
  add_for_all_widths<double>(add, "_f64");
  add_for_narrow_widths<Half>(add, "_f16");
  add_for_narrow_widths<float>(add, "_f32");
  add_conversions(add);
  table["v_rcp_iflag_f32"] = table.at("v_rcp_f32");
  // Unlike its f16 namesake, this one makes zero times anything zero, so it is left unknown.
  table.erase("v_mad_legacy_f32");
  add("trig_preop_f64", [](double a, u32 segment) { return digits_of_two_over_pi(a, segment); });
  const auto fma_to_half = [](float a, float b, float c) { return Half(fused(a, b, c)); };
  add("fma_mix_f32", [](float a, float b, float c) { return fused(a, b, c); },
      {.mixed_precision = true});
  add("fma_mixlo_f16", fma_to_half, {.keeps_other_half = true, .mixed_precision = true});
  add("fma_mixhi_f16", fma_to_half, {.mixed_precision = true, .writes_upper_half = true});
}

} // namespace davit::sim
