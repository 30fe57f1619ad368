#define __DAVIT_VENDOR_HEADER "__clang_hip_math.h"
#include <__davit_vendor_math.h>
