// The device memory routines, allocators and device identities.
// RUN: DAVIT_HOST_DEVICES=2 ZE_SIM_TILES=2 passes %exe
#include "davit_test.h"

#include <string.h>

enum { kRows = 5, kColumns = 6, kCount = kRows * kColumns, kBytes = kCount * sizeof(int) };
static int device, host, on_device;

static void double_all(int *values, int where) {
#pragma omp target is_device_ptr(values) device(where) map(from : on_device)
  {
    for (int i = 0; i < kCount; ++i)
      values[i] *= 2;
    on_device = ON_DEVICE;
  }
}

static void copies(void) {
  int source[kRows][kColumns], result[kRows][kColumns];
  for (int i = 0; i < kCount; ++i)
    source[i / kColumns][i % kColumns] = i;
  const int other = omp_get_num_devices() - 1;
  int *near = omp_target_alloc(kBytes, device), *far = omp_target_alloc(kBytes, other);
  CHECK(!omp_target_memcpy(near, source, kBytes, 0, 0, device, host));
  double_all(near, device);
  CHECK(omp_target_memset(far, 0, kBytes, other) == far);

  const size_t volume[] = {2, 3}, from[] = {1, 2}, to[] = {3, 0}, extents[] = {kRows, kColumns};
  CHECK(!omp_target_memcpy_rect(far, near, sizeof(int), 2, volume, to, from, extents, extents,
                                other, device));
  CHECK(!omp_target_memcpy(far, near, sizeof(int), sizeof(int), 7 * sizeof(int), other, device));
  double_all(far, other);
  CHECK(!omp_target_memcpy(result, far, kBytes, 0, 0, host, other));
  for (int r = 0; r < kRows; ++r)
    for (int c = 0; c < kColumns; ++c)
      CHECK_EQ(result[r][c], r >= 3 && c < 3    ? 4 * source[r - 2][c + 2]
                             : r == 0 && c == 1 ? 28
                                                : 0);

  CHECK(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, host, device) >= 3);
  const size_t beyond[] = {0, 4};
  CHECK(omp_target_memcpy_rect(result, source, 4, 2, volume, beyond, from, extents, extents, host,
                               host));
  CHECK(omp_target_memcpy(NULL, source, 4, 0, 0, device, host));
  CHECK(!omp_target_alloc(0, device));
  omp_target_free(NULL, device);
  omp_target_free(near, device);
  omp_target_free(far, other);
}

static void deferred_copies(void) {
  int values[kCount], order = 0;
  int *memory = omp_target_alloc(kBytes, device);
  omp_depend_t after;
#pragma omp depobj(after) depend(inout : order)
#pragma omp task depend(out : order) shared(values)
  for (int i = 0; i < kCount; ++i)
    values[i] = i;
  CHECK(!omp_target_memcpy_async(memory, values, kBytes, 0, 0, device, host, 1, &after));
  CHECK(omp_target_memset_async(memory, 0xff, 2 * sizeof(int), device, 1, &after) == memory);
#pragma omp task depend(inout : order)
  double_all(memory, device);
  const size_t volume[] = {kRows, 2}, origin[] = {0, 0}, extents[] = {kRows, kColumns};
  CHECK(!omp_target_memcpy_rect_async(values, memory, sizeof(int), 2, volume, origin, origin,
                                      extents, extents, host, device, 1, &after));
#pragma omp taskwait
#pragma omp depobj(after) destroy
  for (int i = 0; i < kCount; ++i)
    CHECK_EQ(values[i], i < 2 ? -2 : i % kColumns < 2 ? 2 * i : i);
  omp_target_free(memory, device);
}

static void association(void) {
  int values[kCount] = {1, 2};
  int *memory = omp_target_alloc(kBytes + 128, device);
  CHECK(!omp_target_associate_ptr(values, memory, kBytes, 128, device));
  CHECK(!omp_target_associate_ptr(values, memory, kBytes, 128, device));
  CHECK(omp_target_associate_ptr(values, memory, kBytes, 0, device));
  CHECK(omp_get_mapped_ptr(&values[1], device) == memory + 33);
#pragma omp target update to(values)
  double_all(memory + 32, device);
#pragma omp target exit data map(always, from : values)
  CHECK(values[1] == 4 && omp_target_is_present(values, device));
  CHECK(!omp_target_disassociate_ptr(values, device));
  CHECK(omp_target_disassociate_ptr(values, device) && !omp_get_mapped_ptr(values, device));
  CHECK(omp_get_mapped_ptr(values, host) == values &&
        omp_target_is_accessible(values, kBytes, host));
  omp_target_free(memory, device);
}

void *llvm_omp_target_lock_mem(void *memory, size_t size, int device);
void llvm_omp_target_unlock_mem(void *memory, int device);

static void memory_for_both_sides(void) {
  const omp_allocator_handle_t allocators[] = {llvm_omp_target_host_mem_alloc,
                                               llvm_omp_target_shared_mem_alloc};
  for (int i = 0; i < 2; ++i) {
    int *values = omp_alloc(kBytes, allocators[i]);
    memset(values, 0, kBytes);
    values[3] = 21;
    CHECK(omp_target_is_accessible(values, kBytes, device));
    double_all(values, device);
    CHECK_EQ(values[3], 42);
    omp_free(values, allocators[i]);
  }
  static int locked[kCount] = {5};
  CHECK(llvm_omp_target_lock_mem(locked, kBytes, device));
#pragma omp target data map(locked)
  double_all(omp_get_mapped_ptr(locked, device), device);
  llvm_omp_target_unlock_mem(locked, device);
  CHECK_EQ(locked[0], 10);
}

static void identities(void) {
  for (int number = 0; number <= host; ++number)
    CHECK_EQ(omp_get_device_from_uid(omp_get_uid_from_device(number)), number);
  CHECK_EQ(omp_get_device_from_uid("no such device"), omp_invalid_device);
}

int main(void) {
  device = omp_get_default_device();
  host = omp_get_initial_device();
  copies();
  deferred_copies();
  association();
  memory_for_both_sides();
  identities();
  return test_result(on_device);
}
