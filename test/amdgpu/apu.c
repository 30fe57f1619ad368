// On an APU with XNACK, mapped data stays where it is. OpenMP's counting is as ever.
// DEVICES: hsa-sim
// RUN: unset DAVIT_STRICT
// RUN: export HSA_SIM_APU=1 HSA_XNACK=1
// RUN: HSA_SIM_TRACE=1 passes %exe in-place 2>&1 | FileCheck %s
// CHECK: maps begin
// CHECK-NOT: copying
// CHECK: maps end
//
// RUN: DAVIT_ZERO_COPY=off passes %exe copied
// RUN: DAVIT_STRICT=on passes %exe copied
// RUN: passes davit-run --check %exe copied
// RUN: HSA_XNACK=0 passes %exe copied
// RUN: HSA_SIM_APU=0 passes %exe copied
//
// The host's pointer cannot lead both to the host's copy of a variable and to the device's.
// RUN: not %exe attach 2>&1 | grep 'table.* has a device copy of its own.*DAVIT_ZERO_COPY=off'
// RUN: DAVIT_ZERO_COPY=off passes %exe attach
#include "davit_test.h"

#include <string.h>

enum { kCount = 1000 };

struct Span {
  int scale;
  int *values;
  int unmapped;
};

int table[4];
int *global_values;
#pragma omp declare target to(table, global_values)

static void use_maps(int *values, int is_in_place) {
  const int device = omp_get_default_device();
  struct Span span = {2, values, 0};
  fputs("maps begin\n", stderr);
  CHECK(!omp_target_is_present(values, device));
#pragma omp target data map(to : span.scale, span.values, span.values[0 : kCount])
  {
    CHECK(omp_target_is_present(values, device));
    CHECK_EQ(omp_get_mapped_ptr(values, device) == values, is_in_place);
#pragma omp target teams distribute parallel for
    for (int i = 0; i < kCount; ++i)
      span.values[i] = span.scale * i;
#pragma omp target update from(values[0 : kCount / 2 : 2])
    CHECK_EQ(values[4], 8);
#pragma omp target update from(values[0 : kCount])
  }
  CHECK(!omp_target_is_present(values, device));
  CHECK(span.values == values);
  CHECK_EQ(values[kCount - 1], 2 * (kCount - 1));
  fputs("maps end\n", stderr);
}

int main(int argc, char **argv) {
  const char *scenario = argv[argc - 1];
  static int values[kCount];
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE, table[0] = 7;
  use_maps(values, !strcmp(scenario, "in-place"));

  // Members may be mapped one after another.
  struct Span parts = {3, values, 0};
#pragma omp target data map(to : parts.scale)
#pragma omp target map(to : parts.scale) map(from : parts.unmapped)
  parts.unmapped = parts.scale;
  CHECK_EQ(parts.unmapped, 3);

  // A variable of the device's own is still copied, and can point at what is mapped.
  global_values = values;
#pragma omp target map(tofrom : global_values[0 : kCount])
  global_values[0] = table[0];
  CHECK_EQ(values[0], 7);
  CHECK_EQ(table[0], 0);
#pragma omp target update from(table)
  CHECK_EQ(table[0], 7);

  if (!strcmp(scenario, "attach")) {
    struct Span span = {0, table, 0};
    table[0] = 0;
#pragma omp target map(tofrom : span, span.values[0 : 4])
    span.scale = span.values[0];
    CHECK_EQ(span.scale, 7);
  }
  return test_result(on_device);
}
