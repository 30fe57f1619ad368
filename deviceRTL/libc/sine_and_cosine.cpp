// Most of the work of a sine is to reduce its angle, which serves for the cosine too. davit-link
// calls this for either, so that LLVM merges the two calls, and then says which results are used.
#include "deviceRTL/libc/libm.h"

#ifdef __NVPTX__
extern "C" void __nv_sincos(double, double *, double *);
extern "C" void __nv_sincosf(float, float *, float *);

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DAVIT_SINE_AND_COSINE(T, f)                                                                \
  using Pair##f [[gnu::vector_size(2 * sizeof(T))]] = T;                                           \
  extern "C" Pair##f __davit_sine_and_cosine##f(T x, int wants_sine, int wants_cosine) {           \
    T sine = 0;                                                                                    \
    T cosine = 0;                                                                                  \
    if (wants_sine && wants_cosine)                                                                \
      __nv_sincos##f(x, &sine, &cosine);                                                           \
    else if (wants_sine)                                                                           \
      sine = davit::libm::sin(x);                                                                  \
    else                                                                                           \
      cosine = davit::libm::cos(x);                                                                \
    return Pair##f{sine, cosine};                                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
DAVIT_FOR_REAL_TYPES(DAVIT_SINE_AND_COSINE)
#endif
