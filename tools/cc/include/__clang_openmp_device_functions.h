// Clang includes its header of this name before the first line of each file that it compiles for a
// GPU. This one keeps that from reading the system's headers, which would settle their options
// before the file can define _GNU_SOURCE or the like.
#pragma once

#include <__davit_host_types.h>

// All that it needs of them.
#ifdef __cplusplus
#if __cplusplus >= 201103L
extern "C" void *malloc(__SIZE_TYPE__) noexcept;
extern "C" void free(void *) noexcept;
#else
extern "C" void *malloc(__SIZE_TYPE__) throw();
extern "C" void free(void *) throw();
#endif
#endif

// The guards of <stdint.h>, <cstdlib> and <bits/c++config.h>.
#define __CLANG_STDINT_H
#define _GLIBCXX_CSTDLIB
#define _GLIBCXX_CXX_CONFIG_H
#include_next <__clang_openmp_device_functions.h>
#undef __CLANG_STDINT_H
#undef _GLIBCXX_CSTDLIB
#undef _GLIBCXX_CXX_CONFIG_H
