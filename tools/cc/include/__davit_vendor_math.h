/* Includes Clang's header __DAVIT_VENDOR_HEADER, with other names for the functions that CUDA and
 * HIP add to <math.h>. Those would clash with a program's own names, or silently replace its own
 * functions. */
// clang-format off
#define __DAVIT_FOR_VENDOR_NAMES(X) \
  X(max) X(min) X(umax) X(umin) X(llmax) X(llmin) X(ullmax) X(ullmin) X(cospi) X(cospif) \
  X(cyl_bessel_i0) X(cyl_bessel_i0f) X(cyl_bessel_i1) X(cyl_bessel_i1f) X(erfcinv) X(erfcinvf) \
  X(erfcx) X(erfcxf) X(erfinv) X(erfinvf) X(fdivide) X(fdividef) X(norm) X(normf) X(norm3d) \
  X(norm3df) X(norm4d) X(norm4df) X(normcdf) X(normcdff) X(normcdfinv) X(normcdfinvf) X(powi) \
  X(powif) X(rcbrt) X(rcbrtf) X(rhypot) X(rhypotf) X(rnorm) X(rnormf) X(rnorm3d) X(rnorm3df) \
  X(rnorm4d) X(rnorm4df) X(rsqrt) X(rsqrtf) X(sincospi) X(sincospif) X(sinpi) X(sinpif)
// clang-format on
#define __DAVIT_PRAGMA(text) _Pragma(#text)
#define __DAVIT_PUSH(name) __DAVIT_PRAGMA(push_macro(#name))
#define __DAVIT_POP(name) __DAVIT_PRAGMA(pop_macro(#name))

/* A macro that has been pushed may be defined anew. */
__DAVIT_FOR_VENDOR_NAMES(__DAVIT_PUSH)
#define max __vendor_max
#define min __vendor_min
#define umax __vendor_umax
#define umin __vendor_umin
#define llmax __vendor_llmax
#define llmin __vendor_llmin
#define ullmax __vendor_ullmax
#define ullmin __vendor_ullmin
#define cospi __vendor_cospi
#define cospif __vendor_cospif
#define cyl_bessel_i0 __vendor_cyl_bessel_i0
#define cyl_bessel_i0f __vendor_cyl_bessel_i0f
#define cyl_bessel_i1 __vendor_cyl_bessel_i1
#define cyl_bessel_i1f __vendor_cyl_bessel_i1f
#define erfcinv __vendor_erfcinv
#define erfcinvf __vendor_erfcinvf
#define erfcx __vendor_erfcx
#define erfcxf __vendor_erfcxf
#define erfinv __vendor_erfinv
#define erfinvf __vendor_erfinvf
#define fdivide __vendor_fdivide
#define fdividef __vendor_fdividef
#define norm __vendor_norm
#define normf __vendor_normf
#define norm3d __vendor_norm3d
#define norm3df __vendor_norm3df
#define norm4d __vendor_norm4d
#define norm4df __vendor_norm4df
#define normcdf __vendor_normcdf
#define normcdff __vendor_normcdff
#define normcdfinv __vendor_normcdfinv
#define normcdfinvf __vendor_normcdfinvf
#define powi __vendor_powi
#define powif __vendor_powif
#define rcbrt __vendor_rcbrt
#define rcbrtf __vendor_rcbrtf
#define rhypot __vendor_rhypot
#define rhypotf __vendor_rhypotf
#define rnorm __vendor_rnorm
#define rnormf __vendor_rnormf
#define rnorm3d __vendor_rnorm3d
#define rnorm3df __vendor_rnorm3df
#define rnorm4d __vendor_rnorm4d
#define rnorm4df __vendor_rnorm4df
#define rsqrt __vendor_rsqrt
#define rsqrtf __vendor_rsqrtf
#define sincospi __vendor_sincospi
#define sincospif __vendor_sincospif
#define sinpi __vendor_sinpi
#define sinpif __vendor_sinpif
#include_next __DAVIT_VENDOR_HEADER
__DAVIT_FOR_VENDOR_NAMES(__DAVIT_POP)
#undef __DAVIT_VENDOR_HEADER
