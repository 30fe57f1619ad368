// An allocator of the default memory space keeps its pool's size, on the device and on the host,
// whichever libomp the program runs with.
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
#include "davit_test.h"

#pragma omp requires dynamic_allocators

static int pool_is_limited(void) {
  omp_alloctrait_t traits[] = {{omp_atk_pool_size, 2048}, {omp_atk_fallback, omp_atv_null_fb}};
  const omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 2, traits);
  void *volatile fitting = omp_alloc(64, pool);
  void *volatile too_large = omp_alloc(4096, pool);
  const int limited = fitting && !too_large;
  omp_free(fitting, pool);
  omp_destroy_allocator(pool);
  return limited;
}

int main(void) {
  int on_device = 0, limited = 0;
#pragma omp target map(from : on_device, limited)
  {
    on_device = ON_DEVICE;
    limited = pool_is_limited();
  }
  CHECK_EQ(limited, 1);
  CHECK_EQ(pool_is_limited(), 1);
  return test_result(on_device);
}
