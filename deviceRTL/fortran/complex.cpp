// The complex functions, in a form that is the same on every target: they take the parts, and give
// a vector. Each target passes C's complex types in its own way, and Flang's calls are the host's.
#include <stdint.h>

namespace {

template <class T> using Parts [[clang::ext_vector_type(2)]] = T;

template <class T> Parts<T> parts(auto z) { return {__real__ z, __imag__ z}; }

template <class T> Parts<T> times(Parts<T> a, Parts<T> b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

template <class T> Parts<T> integer_power(Parts<T> base, int64_t exponent) {
  Parts<T> result = {1, 0};
  for (int64_t rest = exponent; rest != 0; rest /= 2, base = times<T>(base, base))
    if (rest & 1)
      result = times<T>(result, base);
  if (exponent >= 0)
    return result;
  return parts<T>(__builtin_complex(T{1}, T{0}) / __builtin_complex(result.x, result.y));
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
// clang-format off
#define DAVIT_UNARY(T, name)                                                                       \
  _Complex T name(_Complex T);                                                                     \
  Parts<T> __davit_fortran_##name(T re, T im) { return parts<T>(name(__builtin_complex(re, im))); }
#define DAVIT_FOR_KIND(T, f, divide, power)                                                        \
  DAVIT_UNARY(T, cacos##f) DAVIT_UNARY(T, cacosh##f) DAVIT_UNARY(T, casin##f)                      \
  DAVIT_UNARY(T, casinh##f) DAVIT_UNARY(T, catan##f) DAVIT_UNARY(T, catanh##f)                     \
  DAVIT_UNARY(T, ccos##f) DAVIT_UNARY(T, ccosh##f) DAVIT_UNARY(T, cexp##f)                         \
  DAVIT_UNARY(T, clog##f) DAVIT_UNARY(T, csin##f) DAVIT_UNARY(T, csinh##f)                         \
  DAVIT_UNARY(T, csqrt##f) DAVIT_UNARY(T, ctan##f) DAVIT_UNARY(T, ctanh##f)                        \
  T cabs##f(_Complex T);                                                                           \
  T __davit_fortran_cabs##f(T re, T im) { return cabs##f(__builtin_complex(re, im)); }             \
  _Complex T cpow##f(_Complex T, _Complex T);                                                      \
  Parts<T> __davit_fortran_cpow##f(T a, T b, T c, T d) {                                           \
    return parts<T>(cpow##f(__builtin_complex(a, b), __builtin_complex(c, d)));                    \
  }                                                                                                \
  Parts<T> __davit_fortran_##divide(T a, T b, T c, T d) {                                          \
    return parts<T>(__builtin_complex(a, b) / __builtin_complex(c, d));                            \
  }                                                                                                \
  Parts<T> __davit_fortran_##power##i(T re, T im, int32_t exponent) {                              \
    return integer_power<T>(Parts<T>{re, im}, exponent);                                           \
  }                                                                                                \
  Parts<T> __davit_fortran_##power##k(T re, T im, int64_t exponent) {                              \
    return integer_power<T>(Parts<T>{re, im}, exponent);                                           \
  }
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
DAVIT_FOR_KIND(float, f, divsc3, FortranAcpow)
DAVIT_FOR_KIND(double, , divdc3, FortranAzpow)
}
