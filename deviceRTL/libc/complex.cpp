// <complex.h>, and the helpers that Clang calls to multiply and divide complex numbers.
// The sign of a zero chooses the side of a branch cut, as in C's Annex G.
#include "deviceRTL/libc/libm.h"

// Fusing one of two products that should cancel would give z / z an imaginary part.
#pragma clang fp contract(off)

namespace davit::libm {
namespace {

template <class T> struct Complex {
  T re, im;
};

/// Beyond this, 1 is lost beside z squared, and squaring may overflow.
template <class T> constexpr T kHuge = sizeof(T) == sizeof(float) ? 0x1p15F : 0x1p30F;
template <class T> constexpr T kLn2 = static_cast<T>(0.69314718055994530942);

template <class T> Complex<T> times_i(Complex<T> z) { return {-z.im, z.re}; }
template <class T> Complex<T> over_i(Complex<T> z) { return {z.im, -z.re}; }
template <class T> bool is_infinite(Complex<T> z) {
  return libm::is_infinite(z.re) || libm::is_infinite(z.im);
}
template <class T> bool is_finite(Complex<T> z) {
  return libm::is_finite(z.re) && libm::is_finite(z.im);
}
template <class T> T larger_part(Complex<T> z) { return fmax(fabs(z.re), fabs(z.im)); }
template <class T> Complex<T> scaled(Complex<T> z, int exponent) {
  return {ldexp(z.re, exponent), ldexp(z.im, exponent)};
}

/// Where an infinite z points; a finite one loses its NaNs.
template <class T> Complex<T> direction(Complex<T> z) {
  const auto part = [infinite = is_infinite(z)](T x) {
    return infinite || is_nan(x) ? copysign(static_cast<T>(libm::is_infinite(x)), x) : x;
  };
  return {part(z.re), part(z.im)};
}

template <class T> Complex<T> plain_product(Complex<T> a, Complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class T> Complex<T> product(Complex<T> a, Complex<T> b) {
  const Complex<T> z = plain_product(a, b);
  if (!is_nan(z.re) || !is_nan(z.im) || !(is_infinite(a) || is_infinite(b)))
    return z;
  const Complex<T> way = plain_product(direction(a), direction(b));
  return {kInfinity<T> * way.re, kInfinity<T> * way.im};
}

template <class T> Complex<T> quotient(Complex<T> a, Complex<T> b) {
  const auto over = [](Complex<T> top, Complex<T> bottom, T factor) -> Complex<T> {
    const Complex<T> z = plain_product(top, {bottom.re, -bottom.im});
    return {z.re * factor, z.im * factor};
  };
  if (b.re == 0 && b.im == 0)
    return {a.re * copysign(kInfinity<T>, b.re), a.im * copysign(kInfinity<T>, b.re)};
  if (is_infinite(a) && is_finite(b))
    return over(direction(a), b, kInfinity<T>);
  if (is_infinite(b) && is_finite(a))
    return over(a, direction(b), 0);
  // With both near 1, nothing overflows or underflows on the way.
  const auto exponent = [](Complex<T> z) {
    return is_finite(z) && larger_part(z) != 0 ? ilogb(larger_part(z)) : 0;
  };
  const int top_exponent = exponent(a), bottom_exponent = exponent(b);
  const Complex<T> bottom = scaled(b, -bottom_exponent);
  const Complex<T> z = over(scaled(a, -top_exponent), bottom, 1);
  const T norm = bottom.re * bottom.re + bottom.im * bottom.im;
  return scaled<T>({z.re / norm, z.im / norm}, top_exponent - bottom_exponent);
}

/// A product in which an exact zero beats an overflowed factor.
template <class T> T vanishing_product(T large, T small) {
  return small == 0 ? copysign(T{1}, large) * small : large * small;
}

template <class T> Complex<T> conj(Complex<T> z) { return {z.re, -z.im}; }

template <class T> Complex<T> cproj(Complex<T> z) {
  return is_infinite(z) ? Complex<T>{kInfinity<T>, copysign(T{0}, z.im)} : z;
}

template <class T> Complex<T> cexp(Complex<T> z) {
  const T size = exp(z.re);
  if (size == 0 && !libm::is_finite(z.im))
    return {0, 0};
  return {size * cos(z.im), vanishing_product(size, sin(z.im))};
}

template <class T> Complex<T> clog(Complex<T> z) {
  const T large = larger_part(z), small = fmin(fabs(z.re), fabs(z.im));
  const T angle = atan2(z.im, z.re);
  if (is_finite(z) && large > T{0.5} && large < 2)
    return {log1p(fma(large - 1, large + 1, small * small)) / 2, angle};
  if (large > kHuge<T>)
    return {log(hypot(z.re / 2, z.im / 2)) + kLn2<T>, angle};
  return {log(hypot(z.re, z.im)), angle};
}

template <class T> Complex<T> cpow(Complex<T> base, Complex<T> exponent) {
  return cexp(product(exponent, clog(base)));
}

template <class T> Complex<T> csqrt(Complex<T> z) {
  if (libm::is_infinite(z.im))
    return {kInfinity<T>, z.im};
  if (z.re == 0 && z.im == 0)
    return {0, z.im};
  const T scale = larger_part(z) > 1 ? T{0.5} : kHuge<T>;
  const T re = z.re * scale * scale, im = z.im * scale * scale;
  const T major = sqrt((fabs(re) + hypot(re, im)) / 2) / scale;
  const T minor = fabs(z.im) / (2 * major);
  return z.re < 0 ? Complex<T>{minor, copysign(major, z.im)}
                  : Complex<T>{major, copysign(minor, z.im)};
}

template <class T> Complex<T> csinh(Complex<T> z) {
  return {vanishing_product(cos(z.im), sinh(z.re)), vanishing_product(cosh(z.re), sin(z.im))};
}

template <class T> Complex<T> ccosh(Complex<T> z) {
  return {cosh(z.re) * cos(z.im), vanishing_product(sinh(z.re), sin(z.im))};
}

template <class T> Complex<T> ctanh(Complex<T> z) {
  const T sine = sin(z.im), cosine = cos(z.im);
  if (fabs(z.re) > 22)
    return {copysign(T{1}, z.re), 4 * sine * cosine * exp(-2 * fabs(z.re))};
  const T growth = sinh(z.re), norm = growth * growth + cosine * cosine;
  return {growth * cosh(z.re) / norm, sine * cosine / norm};
}

/// The arcsine and arccosine by Kahan's square roots, which cancel nothing.
template <class T> struct Arc {
  explicit Arc(Complex<T> z) {
    if (larger_part(z) > kHuge<T>) {
      sine = atan2(z.re, fabs(z.im));
      cosine = atan2(fabs(z.im), z.re);
      height = copysign(clog(z).re + kLn2<T>, z.im);
      return;
    }
    const Complex<T> below = csqrt<T>({1 - z.re, -z.im}), above = csqrt<T>({1 + z.re, z.im});
    sine = atan2(z.re, below.re * above.re - below.im * above.im);
    cosine = 2 * atan2(below.re, above.re);
    height = asinh(below.re * above.im - below.im * above.re);
  }
  T sine, cosine; ///< The real parts.
  T height;       ///< The arcsine's imaginary part.
};

template <class T> Complex<T> casin(Complex<T> z) {
  const Arc<T> arc(z);
  return {arc.sine, arc.height};
}

template <class T> Complex<T> cacos(Complex<T> z) {
  const Arc<T> arc(z);
  return {arc.cosine, -arc.height};
}

template <class T> Complex<T> cacosh(Complex<T> z) {
  const Arc<T> arc(z);
  return {fabs(arc.height), copysign(arc.cosine, z.im)};
}

template <class T> Complex<T> catanh(Complex<T> z) {
  if (larger_part(z) > kHuge<T>) {
    const Complex<T> inverse = quotient<T>({1, 0}, z);
    return {inverse.re, inverse.im + copysign(kPi<T> / 2, z.im)};
  }
  const T x = fabs(z.re), gap = 1 - x, squared = z.im * z.im;
  const T re = gap == 0 && squared < 1 ? (log(hypot(T{2}, z.im)) - log(fabs(z.im))) / 2
                                       : log1p(4 * x / (gap * gap + squared)) / 4;
  return {copysign(re, z.re), atan2(2 * z.im, gap * (1 + x) - squared) / 2};
}

template <class T> Complex<T> csin(Complex<T> z) { return over_i(csinh(times_i(z))); }
template <class T> Complex<T> ccos(Complex<T> z) { return ccosh(times_i(z)); }
template <class T> Complex<T> ctan(Complex<T> z) { return over_i(ctanh(times_i(z))); }
template <class T> Complex<T> casinh(Complex<T> z) { return over_i(casin(times_i(z))); }
template <class T> Complex<T> catan(Complex<T> z) { return over_i(catanh(times_i(z))); }

} // namespace
} // namespace davit::libm

namespace libm = davit::libm;

// The exported functions take and return C's types, whose calling convention is their own.
// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
// clang-format off
#define DAVIT_CONVERSIONS(T, f)                                                                    \
  static libm::Complex<T> parts(_Complex T z) { return {__real__ z, __imag__ z}; }                 \
  static _Complex T joined(libm::Complex<T> z) { return __builtin_complex(z.re, z.im); }
#define DAVIT_EXPORT_UNARY(T, f, name)                                                             \
  _Complex T name##f(_Complex T z) { return joined(libm::name(parts(z))); }
#define DAVIT_EXPORT_COMPLEX(T, f)                                                                 \
  T creal##f(_Complex T z) { return __real__ z; }                                                  \
  T cimag##f(_Complex T z) { return __imag__ z; }                                                  \
  T cabs##f(_Complex T z) { return libm::hypot(__real__ z, __imag__ z); }                          \
  T carg##f(_Complex T z) { return libm::atan2(__imag__ z, __real__ z); }                          \
  _Complex T cpow##f(_Complex T a, _Complex T b) { return joined(libm::cpow(parts(a), parts(b))); }\
  DAVIT_EXPORT_UNARY(T, f, cacos) DAVIT_EXPORT_UNARY(T, f, cacosh) DAVIT_EXPORT_UNARY(T, f, casin) \
  DAVIT_EXPORT_UNARY(T, f, casinh) DAVIT_EXPORT_UNARY(T, f, catan) DAVIT_EXPORT_UNARY(T, f, catanh)\
  DAVIT_EXPORT_UNARY(T, f, ccos) DAVIT_EXPORT_UNARY(T, f, ccosh) DAVIT_EXPORT_UNARY(T, f, cexp)    \
  DAVIT_EXPORT_UNARY(T, f, clog) DAVIT_EXPORT_UNARY(T, f, conj) DAVIT_EXPORT_UNARY(T, f, cproj)    \
  DAVIT_EXPORT_UNARY(T, f, csin) DAVIT_EXPORT_UNARY(T, f, csinh) DAVIT_EXPORT_UNARY(T, f, csqrt)   \
  DAVIT_EXPORT_UNARY(T, f, ctan) DAVIT_EXPORT_UNARY(T, f, ctanh)
#define DAVIT_EXPORT_HELPER(T, symbol, name)                                                       \
  _Complex T symbol(T a, T b, T c, T d) { return joined(libm::name<T>({a, b}, {c, d})); }
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

DAVIT_FOR_REAL_TYPES(DAVIT_CONVERSIONS)

extern "C" {
DAVIT_FOR_REAL_TYPES(DAVIT_EXPORT_COMPLEX)
DAVIT_EXPORT_HELPER(float, __mulsc3, product)
DAVIT_EXPORT_HELPER(double, __muldc3, product)
DAVIT_EXPORT_HELPER(float, __divsc3, quotient)
DAVIT_EXPORT_HELPER(double, __divdc3, quotient)
}
