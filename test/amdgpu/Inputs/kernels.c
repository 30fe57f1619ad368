// Kernels for misuse.cpp. Each takes one pointer.
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected")))

KERNEL void append_1(int *digits) { *digits = *digits * 10 + 1; }
KERNEL void append_2(int *digits) { *digits = *digits * 10 + 2; }
KERNEL void unknown_opcode(int *out) { __asm__("v_cubeid_f32 %0, 0, 0, 0" : "=v"(*out)); }
KERNEL void beyond_group_memory(int *out) { *out = *(__attribute__((address_space(3))) int *)64; }
