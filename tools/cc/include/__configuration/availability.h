// Makes libc++ use its headers' own hash of bytes on GPUs, which gives the same values as the one
// in its shared library.
#include_next <__configuration/availability.h>

#if defined __SPIRV__ || defined __NVPTX__ || defined __AMDGCN__
#undef _LIBCPP_AVAILABILITY_HAS_HASH_MEMORY
#define _LIBCPP_AVAILABILITY_HAS_HASH_MEMORY 0
#endif
