// Accesses outside what is mapped or allocated, on either side.
// BUILD: %cxx -O2 -Wno-openmp-mapping -fsanitize=offload %s -o %exe
// RUN: %S/Inputs/expect-reports %s %exe
// RUN: not %exe past_malloc 2>&1 | FileCheck %s
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
#include "Inputs/cases.h"

#include <vector>

static void past_end() {
  int *a = counting(N + 1);
#pragma omp target teams distribute parallel for map(a[0 : N])
  for (int i = 0; i <= N; ++i)
    a[i] = 0; // <- past_end: out-of-bounds
}

static void before_section() {
  int *a = counting(N), sum = 0;
#pragma omp target map(to : a[8 : 8]) map(sum)
  for (int i = 7; i < 16; ++i)
    sum += a[i]; // <- before_section: out-of-bounds
}

static void far_away() {
  int *a = counting(N);
  const long index = static_cast<long>(sink) + (1L << 34);
#pragma omp target map(a[0 : N])
  a[index] = 0; // <- far_away: out-of-bounds
}

static void bytes_for_elements() {
  const int device = omp_get_default_device();
  auto *first = static_cast<double *>(omp_target_alloc(256, device));
  omp_target_alloc(256, device);
#pragma omp target is_device_ptr(first)
  for (int i = 0; i <= 32; ++i)
    first[i] = i; // <- bytes_for_elements: out-of-bounds
}

static void after_free() {
  const int device = omp_get_default_device();
  auto *old = static_cast<int *>(omp_target_alloc(400, device));
  omp_target_free(old, device);
  omp_target_alloc(400, device);
#pragma omp target is_device_ptr(old)
  old[1] = 1; // <- after_free: use-after-free
}

static void long_copy() {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  void *there = omp_target_alloc(N, device);
  omp_target_memcpy(there, counting(N), 4 * N, 0, 0, device, host); // <- long_copy: out-of-bounds
}

static void past_malloc() {
  // CHECK: out-of-bounds at {{.*}}addresses.cpp:[[@LINE+7]]
  // CHECK-NEXT: WRITE of size 4
  // CHECK-NEXT: It is 0 bytes after a block of the device's heap (20 bytes)
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 4; ++i) {
    auto *own = static_cast<int *>(malloc(5 * sizeof(int)));
    for (int j = 0; j <= 5; ++j)
      own[j] = i; // <- past_malloc: out-of-bounds
    free(own);
  }
}

static void before_omp_alloc() {
  int index = -1;
#pragma omp target map(index)
  {
    auto *own = static_cast<int *>(omp_alloc(64, omp_default_mem_alloc));
    index = own[index]; // <- before_omp_alloc: out-of-bounds
    omp_free(own, omp_default_mem_alloc);
  }
}

static void after_delete() {
  int *kept = nullptr, seen = 0;
#pragma omp target map(from : kept)
  {
    kept = new int[8]();
    delete[] kept;
  }
#pragma omp target is_device_ptr(kept) map(from : seen)
  {
    const int *next = new int[8]();
    seen = kept[next[0]]; // <- after_delete: use-after-free
    delete[] next;
  }
}

struct Field {
  int length;
  int *values;

  int &operator[](int i) const { return values[i]; }
  void clear() {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < length; ++i)
      values[i] = 0; // <- member_of_this: unmapped-pointer
  }
};

static void member_of_this() { Field{N, counting(N)}.clear(); }

static void after_unmap() {
  Field field{N, counting(N)};
#pragma omp target enter data map(to : field, field.values[0 : N])
#pragma omp target exit data map(delete : field.values[0 : N])
#pragma omp target
  field[3] = 0; // <- after_unmap: use-after-unmap
}

static void never_mapped() {
  int *a = counting(N);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; ++i)
    a[i] = 0; // <- never_mapped: unmapped-pointer
}

static void rows_not_mapped() {
  int *rows[4] = {counting(N), counting(N), counting(N), counting(N)};
#pragma omp target teams distribute parallel for collapse(2) map(to : rows)
  for (int row = 0; row < 4; ++row)
    for (int i = 0; i < N; ++i)
      rows[row][i] = 0; // <- rows_not_mapped: unmapped-pointer
}

// The line also has accesses that are right, and in no mapping either.
static void on_one_line() {
  Field field{N, counting(N)};
  int counts[2] = {N, 1};
#pragma omp target teams distribute parallel for map(to : field) firstprivate(counts)
  for (int i = 0; i < N; ++i)
    field.values[i] = counts[i % 2]; // <- on_one_line: unmapped-pointer
}

static void whole_vector() {
  std::vector<int> values(N);
#pragma omp target teams distribute parallel for map(values)
  for (int i = 0; i < N; ++i)
    values[i] = i; // <- whole_vector: unmapped-pointer
}

static void host_pointer_trusted() {
  int *a = counting(N);
#pragma omp target is_device_ptr(a)
  a[2] = 0; // <- host_pointer_trusted: unmapped-pointer
}

static void device_address_on_host() {
  int *a = counting(N);
#pragma omp target data map(a[0 : N]) use_device_ptr(a)
  a[5] = 0; // <- device_address_on_host: device-pointer-on-host
}

static void memcpy_to_device() {
  int *a = counting(N);
  void *there = omp_target_alloc(N * sizeof *a, omp_get_default_device());
  memcpy(there, a, N * sizeof *a); // <- memcpy_to_device: device-pointer-on-host
}

int main(int argc, char **argv) {
  CASE(past_end);
  CASE(before_section);
  CASE(far_away);
  CASE(bytes_for_elements);
  CASE(after_free);
  CASE(long_copy);
  CASE(past_malloc);
  CASE(before_omp_alloc);
  CASE(after_delete);
  CASE(member_of_this);
  CASE(after_unmap);
  CASE(never_mapped);
  CASE(rows_not_mapped);
  CASE(on_one_line);
  CASE(whole_vector);
  CASE(host_pointer_trusted);
  CASE(device_address_on_host);
  CASE(memcpy_to_device);
}
