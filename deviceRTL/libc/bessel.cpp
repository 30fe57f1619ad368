// POSIX's Bessel functions, which OpenCL.std lacks. The error is absolute near a zero.
#include "deviceRTL/libc/libm.h"

namespace davit::libm {
namespace {

/// From here on, Hankel's expansion of orders 0 and 1 reaches double precision.
constexpr int kLargeArgument = 25;

template <class T> struct FirstOrders {
  T j0, j1, y0, y1;
};

template <class T> void hankel(int order, T x, T &j, T &y) {
  T p = 0, q = 0, term = 1;
  for (int k = 0; k < 24; ++k) {
    (k & 1 ? q : p) += k & 2 ? -term : term;
    term *= static_cast<T>(4 * order * order - (2 * k + 1) * (2 * k + 1)) / (8 * (k + 1)) / x;
  }
  // The phase is x - pi/4 - order * pi/2; adding angles keeps x exact.
  const T sum = sin(x) + cos(x), difference = sin(x) - cos(x);
  const T cosine = order == 0 ? sum : difference, sine = order == 0 ? difference : -sum;
  const T scale = 1 / (sqrt(kPi<T>) * sqrt(x));
  j = scale * (p * cosine - q * sine);
  y = scale * (p * sine + q * cosine);
}

/// An order from which the downward recurrence has forgotten its start when it reaches `order`.
template <class T> int64_t recurrence_start(T order) {
  return static_cast<int64_t>(order + 24 + 8 * cbrt(order)) & ~int64_t{1};
}

/// Miller's downward recurrence for J, and Neumann's series in J for Y.
template <class T> FirstOrders<T> first_orders(T x) {
  FirstOrders<T> result;
  if (x >= kLargeArgument) {
    hankel(0, x, result.j0, result.y0);
    hankel(1, x, result.j1, result.y1);
    return result;
  }
  T above = x / 2, current = 1, norm = 1, even_sum = 0, odd_sum = 0;
  if (x > static_cast<T>(1e-9)) {
    above = norm = 0;
    for (int n = static_cast<int>(recurrence_start(x)); n > 0; --n) {
      const int k = n / 2;
      const T signed_j = k & 1 ? -current : current;
      if (n % 2 == 0) {
        norm += 2 * current;
        even_sum += signed_j / k;
      } else if (k > 0) {
        odd_sum += signed_j * n / (k * (k + 1));
      }
      const T below = 2 * n / x * current - above;
      const T scale = fabs(below) > 1 ? ldexp(T{1}, -ilogb(below)) : 1;
      above = current * scale;
      current = below * scale;
      norm *= scale;
      even_sum *= scale;
      odd_sum *= scale;
    }
    norm += current;
  }
  const T logarithm = log(x / 2) + static_cast<T>(0.57721566490153286061); // Euler's constant
  result.j0 = current / norm;
  result.j1 = above / norm;
  result.y0 = 2 / kPi<T> * (logarithm * result.j0 - 2 * even_sum / norm);
  result.y1 = 2 / kPi<T> * ((logarithm - 1) * result.j1 - result.j0 / x - odd_sum / norm);
  return result;
}

template <class T> T recur_upward(int64_t order, T x, T zeroth, T first) {
  for (int64_t n = 1; n <= order && is_finite(zeroth); ++n) {
    const T next = static_cast<T>(2 * n) / x * first - zeroth;
    zeroth = first;
    first = next;
  }
  return zeroth;
}

template <class T> T bessel_j(int64_t order, T x) {
  const T sign = order & 1 && (order < 0) != is_negative(x) ? -1 : 1;
  order = order < 0 ? -order : order;
  x = fabs(x);
  if (!is_finite(x))
    return is_nan(x) ? x : 0;
  // Upward is stable while the order is below x. From there on, multiply ratios found downward.
  const int64_t stable = static_cast<int64_t>(fmin(static_cast<T>(order), x));
  T factor = sign, ratio = 0;
  if (stable < order)
    for (int64_t n = recurrence_start(static_cast<T>(order)); n > stable && factor != 0; --n) {
      ratio = x / (static_cast<T>(2 * n) - x * ratio);
      factor *= n <= order ? ratio : 1;
    }
  const FirstOrders<T> first = first_orders(x);
  return factor * recur_upward(stable, x, first.j0, first.j1);
}

template <class T> T bessel_y(int64_t order, T x) {
  const T sign = order & 1 && order < 0 ? -1 : 1;
  if (!(x > 0))
    return x == 0 ? -sign * kInfinity<T> : __builtin_nanf("");
  if (is_infinite(x))
    return 0;
  const FirstOrders<T> first = first_orders(x);
  return sign * recur_upward(order < 0 ? -order : order, x, first.y0, first.y1);
}

} // namespace
} // namespace davit::libm

#define DAVIT_EXPORT_BESSEL(T, f, kind)                                                            \
  T kind##n##f(int order, T x) { return davit::libm::bessel_##kind(order, x); }                    \
  T kind##0##f(T x) { return kind##n##f(0, x); }                                                   \
  T kind##1##f(T x) { return kind##n##f(1, x); }

extern "C" {
DAVIT_FOR_REAL_TYPES(DAVIT_EXPORT_BESSEL, j)
DAVIT_FOR_REAL_TYPES(DAVIT_EXPORT_BESSEL, y)
}
