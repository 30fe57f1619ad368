// Clang 22's omp.h numbers the default memory space 99, and libomp 19, which it is often run with,
// knows it only as 0 and aborts. The config files send host code and host images here instead.
#include <stdint.h>

enum { HEADERS_DEFAULT_SPACE = 99 };

/// The number by which the loaded libomp knows it.
extern const uintptr_t omp_default_mem_space;
int __kmpc_global_thread_num(void *location);
uintptr_t __kmpc_init_allocator(int thread, uintptr_t space, int trait_count, void *traits);

// Not through __real_, which a second link of the same object would wrap again.
__attribute__((visibility("hidden"))) uintptr_t __wrap_omp_init_allocator(uintptr_t space,
                                                                          int trait_count,
                                                                          void *traits) {
  return __kmpc_init_allocator(__kmpc_global_thread_num(0),
                               space == HEADERS_DEFAULT_SPACE ? omp_default_mem_space : space,
                               trait_count, traits);
}
