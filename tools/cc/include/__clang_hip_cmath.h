/* Clang's header includes these, which have a `min` and a `max` of their own. */
#include <type_traits>
#include <utility>

#define __DAVIT_VENDOR_HEADER "__clang_hip_cmath.h"
#include <__davit_vendor_math.h>
