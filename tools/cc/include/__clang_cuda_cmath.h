#define __DAVIT_VENDOR_HEADER "__clang_cuda_cmath.h"
#include <__davit_vendor_math.h>
