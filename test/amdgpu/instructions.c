// Instruction families that compiled test programs seldom reach, against what AMD's CDNA2 ISA guide
// says. On a real gfx90a this checks the expectations themselves.
// DEVICES: hsa-sim
#include "davit_test.h"

// X(instructions, what lane `l` then has in %0). %0 starts as 0xaaaabbbb, %1 is 0x01020304 * l.
#define ALL "row_mask:0xf bank_mask:0xf"
#define OLD 0xaaaabbbbU
#define IN(lane) (0x01020304U * (unsigned)(lane))
#define CASES(X)                                                                                   \
  X("v_mov_b32_dpp %0, %1 quad_perm:[1,0,3,2] " ALL, IN(l ^ 1))                                    \
  X("v_mov_b32_dpp %0, %1 row_shr:3 " ALL, l % 16 < 3 ? OLD : IN(l - 3))                           \
  X("v_add_u32_dpp %0, %1, %1 row_shl:1 " ALL " bound_ctrl:1", IN(l) + (l % 16 < 15) * IN(l + 1))  \
  X("v_mov_b32_dpp %0, %1 row_bcast:15 row_mask:0xa bank_mask:0xf",                                \
    l & 16 ? IN(l / 16 * 16 - 1) : OLD)                                                            \
  X("v_mov_b32_dpp %0, %1 row_bcast:31 row_mask:0xc bank_mask:0x1",                                \
    l >= 32 && l % 16 < 4 ? IN(31) : OLD)                                                          \
  X("v_mov_b32_dpp %0, %1 wave_shr:1 " ALL, l == 0 ? OLD : IN(l - 1))                              \
  X("ds_swizzle_b32 %0, %1 offset:swizzle(SWAP,4)", IN(l ^ 4))                                     \
  X("ds_permute_b32 %0, %1, %1 offset:4", IN((l + 63) % 64))                                       \
  X("ds_bpermute_b32 %0, %1, %1 offset:8", IN((l + 2) % 64))                                       \
  X("v_mov_b32_sdwa %0, %1 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0",             \
    (OLD & ~0xff00U) | (IN(l) & 0xff) << 8)                                                        \
  X("v_mov_b32_sdwa %0, sext(%1) src0_sel:BYTE_0", (signed char)IN(l))                             \
  X("v_mov_b32_sdwa %0, %1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", (signed char)IN(l) * 256)       \
  X("v_add_u16 %0, 1, %1", (IN(l) + 1) & 0xffff)                                                   \
  X("v_mad_u16 %0, %1, 2, 1 op_sel:[1,0,0,1]", (OLD & 0xffff) | ((IN(l) >> 16) * 2 + 1) << 16)     \
  X("v_sub_u32_e64 %0, 1, %1 clamp", l == 0)                                                       \
  X("v_pk_sub_u16 %0, %1, 1 op_sel:[1,0] op_sel_hi:[0,0]",                                         \
    (((IN(l) >> 16) - 1) & 0xffff) | (IN(l) - 1) << 16)                                            \
  X("v_pk_add_f16 %0, 1.0, 2.0 op_sel_hi:[0,0] neg_hi:[0,1]", 0xbc004200)                          \
  X("v_fma_mixhi_f16 %0, 0.5, 4.0, -1.0", (OLD & 0xffff) | 0x3c000000)                             \
  X("v_add_f32_e64 %0, 2.0, -|0.5| clamp", 0x3f800000)                                             \
  X("v_cvt_pkrtz_f16_f32 %0, 0.15915494, -4.0", 0xc4003117)                                        \
  X("s_mov_b32 vcc_lo, 0x0c0d0904\n v_perm_b32 %0, %1, %0, vcc_lo", 0x00ffff00 | (IN(l) & 0xff))   \
  X("v_dot4_u32_u8 %0, %1, -1, 1", 255 * 10 * l + 1)                                               \
  X("v_accvgpr_write_b32 a0, %1\n v_accvgpr_mov_b32 a1, a0\n s_nop 4\n v_accvgpr_read_b32 %0, a1", \
    IN(l))                                                                                         \
  X("v_mov_b32 v11, %1\n s_set_gpr_idx_on 1, gpr_idx(SRC0)\n v_mov_b32 %0, v10\n "                 \
    "s_set_gpr_idx_off",                                                                           \
    IN(l))

#define COUNT(text, expected) +1
enum { kCases = 0 CASES(COUNT) };

int main(void) {
  static unsigned results[64][kCases];
  int on_device = 0;
#pragma omp target parallel num_threads(64) map(from : results) map(tofrom : on_device)
  {
    __attribute__((unused)) unsigned *out = results[omp_get_thread_num()];
#ifdef __AMDGCN__
#define RUN(text, expected)                                                                        \
  *out = OLD;                                                                                      \
  __asm__ volatile("s_nop 4\n" text "\n s_waitcnt lgkmcnt(0)"                                      \
                   : "+&v"(*out++)                                                                 \
                   : "v"(IN(omp_get_thread_num()))                                                 \
                   : "vcc", "a0", "a1", "v10", "v11");
    CASES(RUN)
#endif
    on_device = ON_DEVICE;
  }
  for (unsigned l = 0; l < 64; ++l) {
    const unsigned *next = results[l];
#define COMPARE(text, expected) test_check_equal(*next++, (unsigned)(expected), __LINE__, text);
    CASES(COMPARE)
  }
  return test_result(on_device);
}
