// Every function of <cmath> and the main ones of <complex>, in both precisions, against the host's.
//
// For AMD GPUs, Clang's own header defines jn by a recurrence that is unstable at high orders.
// BUILD: %cxx -O2 %if amdgcn %{ -DORDER=2 %} %s -o %exe
#include "davit_test.h"

#include <cmath>
#include <complex>
#include <cstring>
#include <limits>

#ifndef ORDER
#define ORDER 5
#endif

// x is of any size and sign, y is another such, and u lies between 0 and 1.
// clang-format off
#define FUNCTIONS(F)                                                                               \
  F(acos(u)) F(acosh(1 / u)) F(asin(u)) F(asinh(x)) F(atan(x)) F(atan2(x, y)) F(atanh(u))          \
  F(cbrt(x)) F(ceil(x)) F(copysign(x, y)) F(cos(x)) F(cosh(x)) F(erf(x)) F(erfc(u)) F(exp(x))      \
  F(exp2(x)) F(expm1(x)) F(fabs(x)) F(fdim(x, y)) F(floor(x)) F(fma(x, y, u)) F(fmax(x, y))        \
  F(fmin(x, y)) F(fmod(x, y)) F(frexp(x, &n)) F(n) F(hypot(x, y)) F(ilogb(y)) F(ldexp(y, n))       \
  F(lgamma(u)) F(llrint(x)) F(llround(x)) F(log(u)) F(log10(u)) F(log1p(u)) F(log2(u)) F(logb(y))  \
  F(lrint(x)) F(lround(x)) F(modf(x, &whole)) F(whole) F(nearbyint(x))                             \
  F((nextafter(y, x) - y) / epsilon) F(pow(u, y)) F(pow(y, 3)) F(remainder(x, y))                  \
  F(remquo(x, y, &n)) F(n % 8) F(rint(x)) F(round(x)) F(scalbn(x, 3)) F(scalbln(x, -2L)) F(sin(x)) \
  F(sinh(x)) F(sqrt(u)) F(tan(x)) F(tanh(x)) F(tgamma(3 * u)) F(trunc(x)) F(isnan(sqrt(y)))        \
  F(isinf(y / x)) F(isfinite(y / x)) F(signbit(x)) F(isnormal(x)) F(fpclassify(y / x))             \
  F(EITHER(exp10, u)) F(EITHER(j0, y)) F(EITHER(j1, y)) F(EITHER(y0, fabs(y)))                     \
  F(EITHER(jn, ORDER, y))                                                                          \
  F(EITHER(y1, fabs(y))) F(EITHER(yn, 2, fabs(y))) F(EITHER(__builtin_powi, y, n % 8))             \
  F(EITHER(__builtin_sin, y)) F(EITHER(__builtin_pow, u, y)) F(EITHER(__builtin_fmod, 1e6F, y))    \
  F(abs(z)) F(arg(z)) F(norm(z * z / complex<T>(u, x))) F(exp(z).imag()) F(log(z).real())          \
  F(sqrt(z).imag()) F(sin(z * u).real()) F(pow(z, 2).imag()) F(polar(u, y).real())
// clang-format on
#define EITHER(name, ...) (sizeof(T) == sizeof(float) ? name##f(__VA_ARGS__) : name(__VA_ARGS__))
#define NAME(call) #call,
#define STORE(call) *out++ = static_cast<T>(call);

static const char *const kNames[] = {FUNCTIONS(NAME)};
constexpr int kFunctions = sizeof kNames / sizeof *kNames;
constexpr int kPoints = 6;

template <class T> static void evaluate(T x, T y, T u, T *out) {
  using namespace std;
  const T epsilon = numeric_limits<T>::epsilon();
  const complex<T> z(u, y);
  T whole = 0;
  int n = 0;
  FUNCTIONS(STORE)
}

template <class T> static int compare() {
  T x[kPoints] = {0.75, -2.5, 3.5, -0.0, 11.125, -7.25};
  T y[kPoints] = {2, 0.375, -1.25, 4.5, -27.5, 9};
  T u[kPoints] = {0.5, 0.125, 0.875, 0.25, 0.0625, 0.625};
  T results[kPoints][kFunctions], expected[kFunctions];
  int on_device = 0;
#pragma omp target teams distribute parallel for reduction(max : on_device)
  for (int i = 0; i < kPoints; ++i) {
    on_device = ON_DEVICE;
    evaluate(x[i], y[i], u[i], results[i]);
  }
  for (int i = 0; i < kPoints; ++i) {
    evaluate(x[i], y[i], u[i], expected);
    for (int f = 0; f < kFunctions; ++f) {
      // OpenCL allows 16 units in the last place. For Bessel functions past 8, NVIDIA's library
      // promises only an absolute error of 5e-12.
      const double usual = 32 * std::numeric_limits<T>::epsilon();
      const bool is_bessel =
          !strncmp(kNames[f], "EITHER(j", 8) || !strncmp(kNames[f], "EITHER(y", 8);
      test_check_near(results[i][f], expected[f], is_bessel ? std::fmax(usual, 5e-12) : usual, i,
                      kNames[f]);
    }
  }
  return on_device;
}

int main() { return test_result(compare<float>() & compare<double>()); }
