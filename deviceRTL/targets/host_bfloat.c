// Clang's code for the host, which has a copy of every region, calls these to round to __bf16.
// libgcc has them only from GCC 13. The result is the low 16 bits of a floating-point register.
#include <stdint.h>

typedef union {
  float real;
  uint32_t bits;
} Word;

__attribute__((visibility("hidden"), weak)) float __truncsfbf2(float value) {
  const uint32_t bits = (Word){value}.bits;
  const uint32_t rounded =
      __builtin_isnan(value) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
  return (Word){.bits = rounded >> 16}.real;
}

__attribute__((visibility("hidden"), weak)) float __truncdfbf2(double value) {
  // An inexact float is made odd, so that it cannot pass for a tie.
  Word near = {(float)value};
  if (near.real != value && !__builtin_isnan(value))
    near.bits = (near.bits - (__builtin_fabs(near.real) > __builtin_fabs(value))) | 1;
  return __truncsfbf2(near.real);
}
