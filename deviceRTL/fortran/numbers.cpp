// The intrinsics of real numbers that C's library lacks.
#include "deviceRTL/fortran/library.h"
#include "deviceRTL/libc/libm.h"

namespace davit::fortran {
namespace {

template <class T> constexpr bool kIsFloat = sizeof(T) == sizeof(float);
template <class T> constexpr int kDigits = kIsFloat<T> ? 24 : 53;
template <class T> constexpr int kLeastExponent = kIsFloat<T> ? -125 : -1021;
template <class T> constexpr T kNan = __builtin_nanf("");

/// A divisor of zero gives NaN. A check would slow every launch of the kernel.
template <class T> T modulo(T a, T p) {
  const T rest = libm::fmod(a, p);
  return rest != 0 && (rest < 0) != (p < 0) ? rest + p : rest;
}

template <class T> int exponent(T x) { return x == 0 ? 0 : libm::ilogb(x) + 1; }

template <class T> T scale(T x, int64_t power) {
  constexpr int64_t kBeyondAnyRange = 1 << 16;
  return libm::ldexp(x, static_cast<int>(max(min(power, kBeyondAnyRange), -kBeyondAnyRange)));
}

template <class T> T set_exponent(T x, int64_t power) {
  return libm::is_finite(x) ? scale(libm::ldexp(x, -exponent(x)), power) : kNan<T>;
}

template <class T> T spacing(T x) {
  if (!libm::is_finite(x))
    return kNan<T>;
  const int least = kLeastExponent<T> - 1;
  return libm::ldexp(T{1}, x == 0 ? least : max(exponent(x) - kDigits<T>, least));
}

/// exp(x * x), without the error of the rounded square.
template <class T> T exp_of_square(T x) {
  const T square = x * x, power = libm::exp(square);
  return libm::is_finite(power) ? power * (1 + libm::fma(x, x, -square)) : power;
}

template <class T> T erfc_scaled(T x) {
  constexpr int kTerms = 12;
  if (!(x > 8))
    return exp_of_square(x) * libm::erfc(x);
  // The two factors would leave the range. Laplace's continued fraction converges quickly here.
  T denominator = x;
  for (int term = kTerms; term > 0; --term)
    denominator = x + static_cast<T>(term) / 2 / denominator;
  return 1 / (libm::sqrt(libm::kPi<T>) * denominator);
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
// clang-format off
#define DAVIT_FOR_KIND(T, kind)                                                                    \
  T DAVIT_FLANG(ModReal##kind)(T a, T p, const char *, int) { return libm::fmod(a, p); }           \
  T DAVIT_FLANG(ModuloReal##kind)(T a, T p, const char *, int) { return modulo(a, p); }            \
  T DAVIT_FLANG(Fraction##kind)(T x) { return set_exponent(x, 0); }                                \
  T DAVIT_FLANG(SetExponent##kind)(T x, int64_t power) { return set_exponent(x, power); }          \
  T DAVIT_FLANG(Scale##kind)(T x, int64_t power) { return scale(x, power); }                       \
  T DAVIT_FLANG(Spacing##kind)(T x) { return spacing(x); }                                         \
  T DAVIT_FLANG(RRSpacing##kind)(T x) { return set_exponent(libm::fabs(x), kDigits<T>); }          \
  T DAVIT_FLANG(ErfcScaled##kind)(T x) { return erfc_scaled(x); }                                  \
  int32_t DAVIT_FLANG(Exponent##kind##_4)(T x) {                                                   \
    return libm::is_finite(x) ? exponent(x) : INT32_MAX;                                           \
  }                                                                                                \
  int64_t DAVIT_FLANG(Exponent##kind##_8)(T x) {                                                   \
    return libm::is_finite(x) ? exponent(x) : INT64_MAX;                                           \
  }
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
DAVIT_FOR_KIND(float, 4)
DAVIT_FOR_KIND(double, 8)
}

} // namespace davit::fortran
