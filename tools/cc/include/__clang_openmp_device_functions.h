// Clang includes its header of this name before the first line of each file that it compiles for a
// GPU. This one keeps that from reading the system's headers, which would settle their options
// before the file can define _GNU_SOURCE or the like. It also has that header read as C: for C++ it
// would define `new` and `delete`, which a program may replace.
#pragma once

#include <__davit_host_types.h>

#pragma push_macro("__cplusplus")
#pragma push_macro("_Bool")
#ifdef __cplusplus
#undef __cplusplus
#define _Bool bool
#define __DAVIT_IS_CXX
extern "C" {
#endif

// The guard of <stdint.h>.
#define __CLANG_STDINT_H
#include_next <__clang_openmp_device_functions.h>
#undef __CLANG_STDINT_H

#ifdef __DAVIT_IS_CXX
#undef __DAVIT_IS_CXX
}
#endif
#pragma pop_macro("_Bool")
#pragma pop_macro("__cplusplus")
