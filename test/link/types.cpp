// A type that cannot have the host's layout is an error, and so is arithmetic that no device has.
//
// DEFINE: %{build} = not davit-c++ -fopenmp %s -o %t
// RUN: %{build} --offload-arch=spirv64 -DLAYOUTS -c 2>&1 | FileCheck %s --check-prefix=LAYOUTS
// RUN: %{build} --offload-arch=gfx90a -DSIMD -c 2>&1 | FileCheck %s --check-prefix=SIMD
// RUN: %{build} --offload-arch=host -DCALLS -c 2>&1 | FileCheck %s --check-prefix=CALLS
// RUN: %{build} --offload-arch=gfx90a 2>&1 | FileCheck %s --check-prefix=LINK

#if defined LAYOUTS
// LAYOUTS-DAG: types.cpp:[[#@LINE+1]]:{{.*}} 'Record' passes between the host and a device, but the offset of its member 'count' is 0 bytes on the host and 4 on the device
struct Record {
#ifdef __SPIRV__
  int kind, count;
#else
  int count, kind;
#endif
};
// LAYOUTS-DAG: 2 errors generated
struct Unread {
#ifndef __SPIRV__
  long only_on_host;
#endif
};
struct Handle {
  Record *record;
  Unread *unread;
};

void use(Handle handle) {
  // LAYOUTS-DAG: types.cpp:[[#@LINE+1]]:{{.*}} 'list' passes between the host and a device, but its size is 32 bytes on the host and 8
  char list[sizeof(__builtin_va_list) * 3 / 2 - 4];
#pragma omp target map(list)
  handle.record->count = list[0];
}

#elif defined SIMD
#include <emmintrin.h>

// SIMD: types.cpp:[[#@LINE+1]]:{{.*}} 'Pack' {{.*}} its size is 16 bytes on the host and 8 on the device; {{.*}} without the host's SIMD macros
struct Pack {
#ifdef __SSE2__
  __m128d lanes;
  void clear() { lanes = _mm_setzero_pd(); }
#else
  double lanes;
  void clear() { lanes = 0; }
#endif
};

void use(Pack &pack) {
#pragma omp target
  pack.clear();
}

#elif defined CALLS
struct Point {
  int x;
};
Point &origin();
#define DIRECTIVE(text) _Pragma(#text)

template <class T> void use(T &(*find)()) {
  // CALLS-DAG: types.cpp:[[#@LINE+1]]:{{.*}} expected addressable lvalue
#pragma omp target map(origin().x)
  origin().x = 1;
  // CALLS-DAG: types.cpp:[[#@LINE+1]]:{{.*}} expected addressable lvalue
  DIRECTIVE(omp target map(find().x))
  find().x = 1;
}
template void use(Point &(*)());
// CALLS-DAG: 2 errors generated

#else
#include <iostream>

int main(int n, char **) {
#pragma omp target map(n)
  {
    // LINK-DAG: 'logl', used by {{.*}}types.cpp:[[#@LINE+1]])
    n += static_cast<int>(__builtin_logl(n));
    // LINK-DAG: 'arithmetic on __float128', used by {{.*}}types.cpp:[[#@LINE+1]])
    n += static_cast<int>(static_cast<__float128>(n) / 3.3);
    // LINK-DAG: 'std::{{.*}}', used by
    std::cout << n;
  }
  // LINK-DAG: only copy a __float128; use double.
  // LINK-DAG: Devices have only a part of the standard library
  return n;
}
#endif
