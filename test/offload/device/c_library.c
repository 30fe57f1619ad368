// What only C reaches: <complex.h>, the macros of <ctype.h> and <math.h>, and variadic functions.
// BUILD: %cc -O2 %s -o %exe -lm
#include "device_test.h"

#include <complex.h>
#include <ctype.h>
#include <math.h>
#include <stdarg.h>

enum { kPoints = 12, kFunctions = 22 };

// clang-format off
#define EVALUATE(f, z, w, out)                                                                     \
  out[0] = cexp##f(z), out[1] = clog##f(z), out[2] = csqrt##f(z), out[3] = cpow##f(w, z / 64),     \
  out[4] = csin##f(z), out[5] = ccos##f(z), out[6] = ctan##f(z), out[7] = csinh##f(z),             \
  out[8] = ccosh##f(z), out[9] = ctanh##f(z), out[10] = casin##f(z), out[11] = cacos##f(z),        \
  out[12] = catan##f(z), out[13] = casinh##f(z), out[14] = cacosh##f(z), out[15] = catanh##f(z),   \
  out[16] = cabs##f(z), out[17] = carg##f(z), out[18] = conj##f(z), out[19] = cproj##f(z),         \
  out[20] = z * w, out[21] = w / z
// clang-format on

struct Results {
  double complex doubles[kFunctions];
  float complex floats[kFunctions];
};

static void evaluate(double complex z, struct Results *results) {
  const float complex narrow = z;
  EVALUATE(, z, (2 - 3 * I), results->doubles);
  EVALUATE(f, narrow, (2.0F - 3.0F * I), results->floats);
}

static void compare(int point, int function, double complex actual, double complex expected,
                    double tolerance) {
  if (!(cabs(actual - expected) <= tolerance * cabs(expected)) && test_fail())
    fprintf(stderr, "function %d at point %d is %.17g%+.17gi, not %.17g%+.17gi\n", function, point,
            creal(actual), cimag(actual), creal(expected), cimag(expected));
}

#ifndef __NVPTX__ // Clang refuses va_arg there.
static double weighted(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  double sum = 0;
  while (count-- > 0) {
    const int weight = va_arg(arguments, int);
    sum += weight * va_arg(arguments, double);
  }
  sum += *va_arg(arguments, const char *);
  va_end(arguments);
  return sum;
}
#endif

int main(void) {
  // All quadrants, both sides of each branch cut, and the very small.
  double parts[kPoints][2] = {{0.5, 0.25}, {-1.5, 2},     {-0.25, -3},  {4, -0.5},
                              {2, 0.0},    {2, -0.0},     {-2, 0.0},    {-2, -0.0},
                              {0.0, 2},    {-0.0, -2.25}, {1e-9, 1e-8}, {30, 40}};
  static struct Results results[kPoints];
  double infinity = INFINITY, large = 1e300;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < kPoints; ++i) {
    evaluate(__builtin_complex(parts[i][0], parts[i][1]), &results[i]);
    if (i > 0)
      continue;
    NOTE_DEVICE();
    const double complex far = __builtin_complex(large, large);
    const double complex endless = __builtin_complex(infinity, infinity - infinity);
    EXPECT(far / far == 1 && isinf(creal(endless * far)) && far / endless == 0);
    EXPECT(fabs(creal(casin(far)) - M_PI_4) < 1e-15 && isfinite(creal(csqrt(far * 1e8))));
    EXPECT(fpclassify(1 / large / 1e15) == FP_SUBNORMAL && signbit(parts[5][1]) && !isnan(large));
    EXPECT(isdigit('0' + (int)parts[3][0]) && toupper('a' + (int)parts[3][0]) == 'E');
#ifndef __NVPTX__
    EXPECT(weighted(2, 3, parts[0][0], 2, 0.25F, "A") == 67);
#endif
  }
  for (int i = 0; i < kPoints; ++i) {
    struct Results expected;
    evaluate(__builtin_complex(parts[i][0], parts[i][1]), &expected);
    for (int function = 0; function < kFunctions; ++function) {
      compare(i, function, results[i].doubles[function], expected.doubles[function], 1e-14);
      compare(i, function, results[i].floats[function], expected.floats[function], 4e-6);
    }
  }
  return device_result();
}
