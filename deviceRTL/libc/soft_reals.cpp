// The real types that a device has no instructions for: the x86's 80-bit long double, and on SPIR-V
// _Float16 and __bf16. davit-link calls these in the place of their operations. Results are rounded
// to nearest, so they have the bits that the host's have, but for the payload of a NaN.
#include <stdint.h>

namespace {

using Wide = unsigned _BitInt(128);
/// The significand, and then a word whose low 16 bits are the sign and the exponent.
using Extended = uint64_t __attribute__((ext_vector_type(2)));

enum Kind : uint8_t { kFinite, kInfinite, kNotANumber };

/// `digits` times 2 to the `exponent`. The lowest digit may stand for any that were lost.
struct Real {
  Kind kind;
  bool negative;
  int exponent;
  Wide digits;

  bool is_zero() const { return kind == kFinite && digits == 0; }

  /// Makes the digits, which are not zero, exactly `width` long.
  void widen_to(int width) {
    const auto high = static_cast<uint64_t>(digits >> 64);
    const int length =
        high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll(static_cast<uint64_t>(digits));
    digits <<= width - length;
    exponent -= width - length;
  }
};

constexpr Real kInvalid{kNotANumber, true};

template <int kDigits, int kExponentBits> struct Format {
  static constexpr int kTop = (1 << kExponentBits) - 1;
  static constexpr int kBias = kTop / 2;
  static constexpr uint64_t kLeading = uint64_t{1} << (kDigits - 1);

  uint64_t significand; ///< With its leading digit.
  uint64_t field;       ///< The sign and the biased exponent.

  Real real() const {
    const int biased = static_cast<int>(field) & kTop;
    const Kind kind = biased < kTop ? kFinite : significand % kLeading ? kNotANumber : kInfinite;
    return {kind, (field >> kExponentBits & 1) != 0, (biased ? biased : 1) - kBias - (kDigits - 1),
            significand};
  }

  static Format rounded(Real x) {
    const uint64_t sign = uint64_t{x.negative} << kExponentBits;
    if (x.kind != kFinite)
      return {kLeading | (x.kind == kNotANumber ? kLeading / 2 : 0), sign | kTop};
    if (x.digits == 0)
      return {0, sign};
    x.widen_to(128);
    int biased = x.exponent + 127 + kBias;
    const int dropped = 128 - kDigits + (biased < 1 ? 1 - biased : 0);
    if (dropped > 128)
      return {0, sign};
    Wide kept = x.digits >> 1 >> (dropped - 1);
    kept += (x.digits << (128 - dropped) | (kept & 1)) > Wide{1} << 127;
    biased = biased < 1 ? 1 : biased;
    if (kept >> kDigits) {
      kept >>= 1;
      ++biased;
    }
    if (biased >= kTop)
      return {kLeading, sign | kTop};
    return {static_cast<uint64_t>(kept), sign | (kept >= kLeading ? biased : 0)};
  }

  // IEEE's formats leave the leading digit out.
  static Real from_bits(uint64_t bits) {
    const uint64_t field = bits / kLeading;
    return Format{bits % kLeading | (field & kTop ? kLeading : 0), field}.real();
  }

  static uint64_t to_bits(Real x) {
    const Format result = rounded(x);
    return result.field * kLeading | result.significand % kLeading;
  }
};

using Long = Format<64, 15>;
using Double = Format<53, 11>;
using Float = Format<24, 8>;
using Half = Format<11, 5>;
using Brain = Format<8, 8>;

Real real(Extended x) { return Long{x[0], x[1]}.real(); }

Extended extended(Real x) {
  const Long result = Long::rounded(x);
  return {result.significand, result.field};
}

Real sum(Real a, Real b) {
  if (a.kind == kInfinite && b.kind == kInfinite && a.negative != b.negative)
    return kInvalid;
  if (a.kind != kFinite || b.kind != kFinite)
    return a.kind >= b.kind ? a : b;
  const bool is_first_larger =
      a.exponent != b.exponent ? a.exponent > b.exponent : a.digits >= b.digits;
  const Real large = is_first_larger ? a : b;
  const Real small = is_first_larger ? b : a;
  const int distance =
      large.exponent - small.exponent < 127 ? large.exponent - small.exponent : 127;
  Wide part = small.digits << 63 >> distance;
  part |= part << distance != small.digits << 63;
  const Wide digits = (large.digits << 63) + (a.negative == b.negative ? part : -part);
  return {kFinite, digits ? large.negative : a.negative && b.negative, large.exponent - 63, digits};
}

Real product(Real a, Real b) {
  const Kind kind = a.kind > b.kind ? a.kind : b.kind;
  if (kind == kInfinite && (a.is_zero() || b.is_zero()))
    return kInvalid;
  return {kind, a.negative != b.negative, a.exponent + b.exponent, a.digits * b.digits};
}

Real quotient(Real a, Real b) {
  constexpr int kSteps = 67; // The result's digits, two for rounding, and one that may be zero.
  const bool negative = a.negative != b.negative;
  if (a.kind == kNotANumber || b.kind == kNotANumber)
    return a.kind == kNotANumber ? a : b;
  if ((a.kind == kInfinite && b.kind == kInfinite) || (a.is_zero() && b.is_zero()))
    return kInvalid;
  if (a.kind == kInfinite || b.is_zero())
    return {kInfinite, negative};
  if (b.kind == kInfinite || a.is_zero())
    return {kFinite, negative};
  a.widen_to(64);
  b.widen_to(64);
  Wide digits = 0;
#pragma nounroll
  for (int step = 0; step < kSteps; ++step) {
    const bool fits = a.digits >= b.digits;
    digits = digits << 1 | fits;
    a.digits = (a.digits - (fits ? b.digits : 0)) << 1;
  }
  return {kFinite, negative, a.exponent - b.exponent - (kSteps - 1), digits | (a.digits != 0)};
}

Real negated(Real x) { return {x.kind, !x.negative, x.exponent, x.digits}; }

uint32_t bits_of(float x) { return __builtin_bit_cast(uint32_t, x); }
float float_of(uint32_t bits) { return __builtin_bit_cast(float, bits); }

constexpr uint32_t kFloatSign = 0x80000000;
constexpr uint32_t kFloatInfinity = 0x7f800000;
constexpr uint64_t kLongSign = 0x8000;

} // namespace

extern "C" {

Extended __davit_long_fadd(Extended a, Extended b) { return extended(sum(real(a), real(b))); }
Extended __davit_long_fsub(Extended a, Extended b) {
  return extended(sum(real(a), negated(real(b))));
}
Extended __davit_long_fmul(Extended a, Extended b) { return extended(product(real(a), real(b))); }
Extended __davit_long_fdiv(Extended a, Extended b) { return extended(quotient(real(a), real(b))); }
Extended __davit_long_fmuladd(Extended a, Extended b, Extended c) {
  return __davit_long_fadd(__davit_long_fmul(a, b), c);
}
Extended __davit_long_fneg(Extended x) { return {x[0], x[1] ^ kLongSign}; }
Extended __davit_long_fabs(Extended x) { return {x[0], x[1] & ~kLongSign}; }
Extended __davit_long_copysign(Extended x, Extended sign) {
  return {x[0], (x[1] & ~kLongSign) | (sign[1] & kLongSign)};
}

/// One of the bits of which LLVM's predicates are made.
uint32_t __davit_long_compare(Extended a, Extended b) {
  enum : uint8_t { kEqual = 1, kGreater = 2, kLess = 4, kUnordered = 8 };
  if (real(a).kind == kNotANumber || real(b).kind == kNotANumber)
    return kUnordered;
  const Real difference = sum(real(a), negated(real(b)));
  return difference.is_zero() || difference.kind == kNotANumber ? kEqual
         : difference.negative                                  ? kLess
                                                                : kGreater;
}

Extended __davit_long_from_unsigned(uint64_t x) { return extended({kFinite, false, 0, x}); }
Extended __davit_long_from_signed(int64_t x) {
  const auto bits = static_cast<uint64_t>(x);
  return extended({kFinite, x < 0, 0, x < 0 ? -bits : bits});
}
Extended __davit_long_from_float(float x) { return extended(Float::from_bits(bits_of(x))); }
Extended __davit_long_from_double(double x) {
  return extended(Double::from_bits(__builtin_bit_cast(uint64_t, x)));
}

uint64_t __davit_long_to_integer(Extended x) {
  const Real value = real(x);
  const uint64_t whole = value.exponent > 0 || value.exponent <= -64 ? 0 : x[0] >> -value.exponent;
  return value.negative ? -whole : whole;
}
double __davit_long_to_double(Extended x) {
  return __builtin_bit_cast(double, Double::to_bits(real(x)));
}
float __davit_long_to_float(Extended x) { return float_of(Float::to_bits(real(x))); }
uint16_t __davit_long_to_half(Extended x) { return Half::to_bits(real(x)); }
uint16_t __davit_long_to_bfloat(Extended x) { return Brain::to_bits(real(x)); }

// Each of these two gives a float of the same sign and class, for `isnormal` and the like.
float __davit_long_class(Extended x) {
  const Real value = real(x);
  const uint32_t magnitude = value.kind == kNotANumber ? kFloatInfinity | 0x400000
                             : value.kind == kInfinite ? kFloatInfinity
                             : x[0] >= Long::kLeading  ? bits_of(1)
                                                       : x[0] != 0;
  return float_of((value.negative ? kFloatSign : 0) | magnitude);
}

[[gnu::always_inline]] float __davit_half_class(uint16_t x) {
  const uint32_t magnitude = (x & 0x7fff) << 13;
  return float_of((x & 0x8000U) << 16 | magnitude | (x % 0x8000 >= 0x7c00 ? kFloatInfinity : 0));
}

// The conversions that loops make all the time have no branches, so that they can be vectorised.

[[gnu::always_inline]] float __davit_bfloat_to_float(uint16_t x) {
  return float_of(uint32_t{x} << 16);
}

[[gnu::always_inline]] uint16_t __davit_bfloat_from_float(float x) {
  const uint32_t bits = bits_of(x);
  return ((bits & ~kFloatSign) > kFloatInfinity ? bits | 0x400000
                                                : bits + 0x7fff + (bits >> 16 & 1)) >>
         16;
}

constexpr uint32_t kBiasGap = (Float::kBias - Half::kBias) << 23;

[[gnu::always_inline]] float __davit_half_to_float(uint16_t x) {
  const uint32_t magnitude = x & 0x7fff;
  const uint32_t subnormal = bits_of(static_cast<float>(magnitude) * 0x1p-24F);
  const uint32_t other = (magnitude << 13) + (magnitude >= 0x7c00 ? 2 * kBiasGap : kBiasGap);
  return float_of((x & 0x8000U) << 16 | (magnitude < 0x400 ? subnormal : other));
}

[[gnu::always_inline]] uint16_t __davit_half_from_float(float x) {
  const uint32_t magnitude = bits_of(x) & ~kFloatSign;
  // Beside a half, a float's last digit is worth as much as a subnormal _Float16's.
  const uint32_t subnormal = bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F);
  const uint32_t normal = (magnitude - kBiasGap + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint32_t beyond = magnitude > kFloatInfinity ? 0x7e00 : 0x7c00;
  return (bits_of(x) >> 16 & 0x8000) | (magnitude < bits_of(0x1p-14F)   ? subnormal
                                        : magnitude < bits_of(65520.0F) ? normal
                                                                        : beyond);
}
}
