// The real functions of <math.h> under their C names. None sets errno.
#include "deviceRTL/libc/libm.h"

namespace davit::libm {
namespace {

template <class T> T frexp(T x, int *exponent) {
  *exponent = x != 0 && is_finite(x) ? ilogb(x) + 1 : 0;
  return ldexp(x, -*exponent);
}

template <class T> T modf(T x, T *whole) {
  *whole = trunc(x);
  return copysign(is_infinite(x) ? T{0} : x - *whole, x);
}

/// Gives three bits of the quotient, as C asks.
template <class T> T remquo(T x, T y, int *quotient) {
  const T result = remainder(x, y);
  const T step = fabs(y);
  const T rest = is_negative(x) ? -result : result;
  // Divided one by one, since the difference of the two may overflow.
  const T steps = fmod(fabs(x), 8 * step) / step - rest / step;
  const int count = is_nan(steps) ? 0 : static_cast<int>(rint(steps)) & 7;
  *quotient = is_negative(x) == is_negative(y) ? count : -count;
  return result;
}

template <class T> T lgamma_r(T x, int *sign) {
  const T below = floor(x);
  const bool odd_interval = x < 0 && below != x && fmod(below, T{2}) != 0;
  *sign = odd_interval || (x == 0 && is_negative(x)) ? -1 : 1;
  return lgamma(x);
}

/// Libraries differ on zero and NaN; the program was compiled with glibc's values.
template <class T> int glibc_ilogb(T x) {
  if (x == 0 || is_nan(x))
    return INT32_MIN;
  return is_infinite(x) ? INT32_MAX : ilogb(x);
}

template <class T> T scalbln(T x, long exponent) {
  constexpr long kBeyondAnyRange = 1 << 16;
  const long least = exponent < -kBeyondAnyRange ? -kBeyondAnyRange : exponent;
  return ldexp(x, static_cast<int>(least > kBeyondAnyRange ? kBeyondAnyRange : least));
}

template <class T> T integer_power(T base, int exponent) {
  T result = 1;
  for (int rest = exponent; rest != 0; rest /= 2, base *= base)
    if (rest & 1)
      result *= base;
  return exponent < 0 ? 1 / result : result;
}

} // namespace
} // namespace davit::libm

namespace libm = davit::libm;

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DAVIT_EXPORT_1(T, f, name)                                                                 \
  T name##f(T x) { return libm::name(x); }
#define DAVIT_EXPORT_2(T, f, name)                                                                 \
  T name##f(T x, T y) { return libm::name(x, y); }
#define DAVIT_EXPORT_3(T, f, name)                                                                 \
  T name##f(T x, T y, T z) { return libm::name(x, y, z); }
#define DAVIT_EXPORT_UNARY(name) DAVIT_FOR_REAL_TYPES(DAVIT_EXPORT_1, name)
#define DAVIT_EXPORT_BINARY(name) DAVIT_FOR_REAL_TYPES(DAVIT_EXPORT_2, name)
#define DAVIT_EXPORT_TERNARY(name) DAVIT_FOR_REAL_TYPES(DAVIT_EXPORT_3, name)

// clang-format off
#define DAVIT_EXPORT_OTHERS(T, f)                                                                  \
  T frexp##f(T x, int *exponent) { return libm::frexp(x, exponent); }                              \
  T modf##f(T x, T *whole) { return libm::modf(x, whole); }                                        \
  T remquo##f(T x, T y, int *quotient) { return libm::remquo(x, y, quotient); }                    \
  T lgamma##f##_r(T x, int *sign) { return libm::lgamma_r(x, sign); }                              \
  T ldexp##f(T x, int exponent) { return libm::ldexp(x, exponent); }                               \
  T scalbn##f(T x, int exponent) { return libm::ldexp(x, exponent); }                              \
  T scalbln##f(T x, long exponent) { return libm::scalbln(x, exponent); }                          \
  T roundeven##f(T x) { return libm::rint(x); }                                                    \
  T nan##f(const char *) { return __builtin_nanf(""); }                                            \
  T __davit_pow##f(T x, T y) { return libm::pow(x, y); }                                           \
  T __davit_powi##f(T x, int exponent) { return libm::integer_power(x, exponent); }                \
  int ilogb##f(T x) { return libm::glibc_ilogb(x); }                                               \
  int isnan##f(T x) { return libm::is_nan(x); }                                                    \
  int isinf##f(T x) { return libm::is_infinite(x) ? (x < 0 ? -1 : 1) : 0; }                        \
  int finite##f(T x) { return libm::is_finite(x); }                                                \
  long lrint##f(T x) { return static_cast<long>(libm::rint(x)); }                                  \
  long lround##f(T x) { return static_cast<long>(libm::round(x)); }                                \
  long long llrint##f(T x) { return lrint##f(x); }                                                 \
  long long llround##f(T x) { return lround##f(x); }                                               \
  void sincos##f(T x, T *sine, T *cosine) { *sine = libm::sin(x); *cosine = libm::cos(x); }
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
DAVIT_VENDOR_FUNCTIONS(DAVIT_EXPORT_UNARY, DAVIT_EXPORT_BINARY)
DAVIT_EXACT_FUNCTIONS(DAVIT_EXPORT_UNARY, DAVIT_EXPORT_BINARY, DAVIT_EXPORT_TERNARY)
DAVIT_FOR_REAL_TYPES(DAVIT_EXPORT_OTHERS)
}
