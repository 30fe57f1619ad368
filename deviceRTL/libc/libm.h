// The real functions of <math.h>, overloaded for float and double, for the rest of this folder.
// Float code never touches a double, which some devices lack.
#pragma once

#include <stdint.h>

// clang-format off
/// One operation on every device, and exact.
#define DAVIT_EXACT_FUNCTIONS(UNARY, BINARY, TERNARY)                                              \
  UNARY(ceil) UNARY(fabs) UNARY(floor) UNARY(nearbyint) UNARY(rint) UNARY(round) UNARY(sqrt)       \
  UNARY(trunc) BINARY(copysign) BINARY(fmax) BINARY(fmin) TERNARY(fma)

/// OpenCL.std, libdevice and ROCm's OCML all have these, under the same stem.
#define DAVIT_VENDOR_FUNCTIONS(UNARY, BINARY)                                                      \
  UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt)           \
  UNARY(cos) UNARY(cosh) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp10) UNARY(exp2) UNARY(expm1)   \
  UNARY(lgamma) UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(logb) UNARY(sin)            \
  UNARY(sinh) UNARY(tan) UNARY(tanh) UNARY(tgamma) BINARY(atan2) BINARY(fdim) BINARY(fmod)         \
  BINARY(hypot) BINARY(nextafter) BINARY(pow) BINARY(remainder)
// clang-format on

/// Applies `DEFINE(type, suffix of the C name, ...)` to both types.
#define DAVIT_FOR_REAL_TYPES(DEFINE, ...)                                                          \
  DEFINE(float, f __VA_OPT__(, ) __VA_ARGS__) DEFINE(double, __VA_OPT__(, ) __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists.
#if defined(__SPIRV__)
#define DAVIT_VENDOR_NAME(T, f, name) __spirv_ocl_##name
#define DAVIT_VENDOR_LINKAGE "C++"
#elif defined(__AMDGCN__)
#define DAVIT_VENDOR_NAME(T, f, name) DAVIT_OCML_##T(name)
#define DAVIT_OCML_float(name) __ocml_##name##_f32
#define DAVIT_OCML_double(name) __ocml_##name##_f64
#define DAVIT_VENDOR_LINKAGE "C"
#else
#define DAVIT_VENDOR_NAME(T, f, name) __nv_##name##f
#define DAVIT_VENDOR_LINKAGE "C"
#endif

#define DAVIT_FROM_VENDOR(T, f, Result, name, parameters, arguments)                               \
  extern DAVIT_VENDOR_LINKAGE [[gnu::const]] Result DAVIT_VENDOR_NAME(T, f, name) parameters;      \
  namespace davit::libm {                                                                          \
  inline Result name parameters { return DAVIT_VENDOR_NAME(T, f, name) arguments; }                \
  }
#define DAVIT_FROM_COMPILER(T, f, name, parameters, arguments)                                     \
  namespace davit::libm {                                                                          \
  inline T name parameters { return __builtin_##name##f arguments; }                               \
  }

#define DAVIT_VENDOR_1(T, f, name) DAVIT_FROM_VENDOR(T, f, T, name, (T x), (x))
#define DAVIT_VENDOR_2(T, f, name) DAVIT_FROM_VENDOR(T, f, T, name, (T x, T y), (x, y))
#define DAVIT_EXACT_1(T, f, name) DAVIT_FROM_COMPILER(T, f, name, (T x), (x))
#define DAVIT_EXACT_2(T, f, name) DAVIT_FROM_COMPILER(T, f, name, (T x, T y), (x, y))
#define DAVIT_EXACT_3(T, f, name) DAVIT_FROM_COMPILER(T, f, name, (T x, T y, T z), (x, y, z))
#define DAVIT_EXPONENT_FUNCTIONS(T, f)                                                             \
  DAVIT_FROM_VENDOR(T, f, int, ilogb, (T x), (x))                                                  \
  DAVIT_FROM_VENDOR(T, f, T, ldexp, (T x, int n), (x, n))
// NOLINTEND(bugprone-macro-parentheses)

#define DAVIT_VENDOR_UNARY(name) DAVIT_FOR_REAL_TYPES(DAVIT_VENDOR_1, name)
#define DAVIT_VENDOR_BINARY(name) DAVIT_FOR_REAL_TYPES(DAVIT_VENDOR_2, name)
#define DAVIT_EXACT_UNARY(name) DAVIT_FOR_REAL_TYPES(DAVIT_EXACT_1, name)
#define DAVIT_EXACT_BINARY(name) DAVIT_FOR_REAL_TYPES(DAVIT_EXACT_2, name)
#define DAVIT_EXACT_TERNARY(name) DAVIT_FOR_REAL_TYPES(DAVIT_EXACT_3, name)
DAVIT_VENDOR_FUNCTIONS(DAVIT_VENDOR_UNARY, DAVIT_VENDOR_BINARY)
DAVIT_EXACT_FUNCTIONS(DAVIT_EXACT_UNARY, DAVIT_EXACT_BINARY, DAVIT_EXACT_TERNARY)
DAVIT_FOR_REAL_TYPES(DAVIT_EXPONENT_FUNCTIONS)

namespace davit::libm {

template <class T> inline constexpr T kInfinity = __builtin_inff();
template <class T> inline constexpr T kPi = static_cast<T>(3.14159265358979323846);

template <class T> bool is_nan(T x) { return x != x; }
template <class T> bool is_infinite(T x) { return fabs(x) == kInfinity<T>; }
template <class T> bool is_finite(T x) { return fabs(x) < kInfinity<T>; }
template <class T> bool is_negative(T x) { return __builtin_signbit(x); }

} // namespace davit::libm
