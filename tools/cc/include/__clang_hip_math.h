/* For AMD GPUs, Clang's <math.h> would declare HIP's `min` and `max`. They clash with a program's
 * own, and with those of std after `using namespace std`. */
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
#define min __hip_min
#define max __hip_max
#include_next <__clang_hip_math.h>
#pragma pop_macro("min")
#pragma pop_macro("max")
