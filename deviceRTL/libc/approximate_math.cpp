// What davit-link calls where a program allows approximations. Like the hardware's instructions,
// these take subnormal numbers for zero, and lose precision on large angles.
#include "deviceRTL/libc/libm.h"

#ifdef __SPIRV__
[[gnu::const]] float __spirv_ocl_native_cos(float);
[[gnu::const]] float __spirv_ocl_native_exp2(float);
[[gnu::const]] float __spirv_ocl_native_log2(float);
[[gnu::const]] float __spirv_ocl_native_sin(float);
#endif

namespace davit::libm {
namespace {

#if defined(__SPIRV__)
float rough_cos(float x) { return __spirv_ocl_native_cos(x); }
float rough_exp2(float x) { return __spirv_ocl_native_exp2(x); }
float rough_log2(float x) { return __spirv_ocl_native_log2(x); }
float rough_sin(float x) { return __spirv_ocl_native_sin(x); }
#elif defined(__AMDGCN__)
float in_turns(float x) { return __builtin_amdgcn_fractf(x * (0.5F / kPi<float>)); }
float rough_cos(float x) { return __builtin_amdgcn_cosf(in_turns(x)); }
float rough_exp2(float x) { return __builtin_amdgcn_exp2f(x); }
float rough_log2(float x) { return __builtin_amdgcn_logf(x); }
float rough_sin(float x) { return __builtin_amdgcn_sinf(in_turns(x)); }
#else
float rough_cos(float x) { return __nvvm_cos_approx_ftz_f(x); }
float rough_exp2(float x) { return __nvvm_ex2_approx_ftz_f(x); }
float rough_log2(float x) { return __nvvm_lg2_approx_ftz_f(x); }
float rough_sin(float x) { return __nvvm_sin_approx_ftz_f(x); }
#endif

constexpr float kLog2OfE = 1.44269504F;
constexpr float kLog2OfTen = 3.32192809F;

} // namespace
} // namespace davit::libm

using namespace davit::libm;

extern "C" {
float __davit_approximate_cosf(float x) { return rough_cos(x); }
float __davit_approximate_expf(float x) { return rough_exp2(x * kLog2OfE); }
float __davit_approximate_exp10f(float x) { return rough_exp2(x * kLog2OfTen); }
float __davit_approximate_exp2f(float x) { return rough_exp2(x); }
float __davit_approximate_logf(float x) { return rough_log2(x) * (1 / kLog2OfE); }
float __davit_approximate_log10f(float x) { return rough_log2(x) * (1 / kLog2OfTen); }
float __davit_approximate_log2f(float x) { return rough_log2(x); }
float __davit_approximate_sinf(float x) { return rough_sin(x); }

void __davit_approximate_sincosf(float x, float *sine, float *cosine) {
  *sine = rough_sin(x);
  *cosine = rough_cos(x);
}

float __davit_approximate_tanf(float x) {
#pragma clang fp reciprocal(on)
  return rough_sin(x) / rough_cos(x);
}

/// Unlike CUDA's, it is right for a negative base with a whole exponent, and for 0 to the power 0.
float __davit_approximate_powf(float x, float y) {
  const float magnitude = rough_exp2(y * rough_log2(y == 0 ? 1 : davit::libm::fabs(x)));
  const float half = y / 2;
  return half == davit::libm::trunc(half) ? magnitude : davit::libm::copysign(magnitude, x);
}
}
