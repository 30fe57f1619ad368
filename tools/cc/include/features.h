/* GPUs have none of the functions that glibc's fortified headers call. */
#if (defined __SPIRV__ || defined __NVPTX__ || defined __AMDGCN__) && defined _FORTIFY_SOURCE
#pragma push_macro("_FORTIFY_SOURCE")
#undef _FORTIFY_SOURCE
#include_next <features.h>
#pragma pop_macro("_FORTIFY_SOURCE")
#else
#include_next <features.h>
#endif
