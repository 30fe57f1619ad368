// An interop object gives the driver's own handles, and keeps its device from being paused.
// RUN: %exe | FileCheck %s --check-prefixes=CHECK,%if host %{HOST%} %else %{DRIVER%} -DRUNTIME=%if opencl %{opencl%} %else %{%if level-zero %{level_zero%} %else %{%if amdgcn %{hsa%} %else %{cuda_driver%}%}%}
// HOST: runtime none, queue 0
// DRIVER: runtime [[RUNTIME]], queue 1
// CHECK: PASS
#include "davit_test.h"

int main(void) {
  const int device = omp_get_default_device();
  int on_device = 0, outcome = -100;
  omp_interop_t object = omp_interop_none;
#pragma omp target map(from : on_device) depend(out : on_device) nowait
  on_device = ON_DEVICE;
#pragma omp interop init(targetsync : object) depend(inout : on_device)
  CHECK_EQ(on_device, 1);

  CHECK_EQ(omp_get_interop_int(object, omp_ipr_device_num, &outcome), device);
  CHECK_EQ(outcome, omp_irc_success);
  omp_get_interop_int(object, omp_ipr_targetsync, &outcome);
  CHECK_EQ(outcome, omp_irc_type_ptr);
  omp_get_interop_ptr(object, (omp_interop_property_t)-100, &outcome);
  CHECK_EQ(outcome, omp_irc_out_of_range);
  const char *runtime = omp_get_interop_str(object, omp_ipr_fr_name, NULL);
  printf("runtime %s, queue %d\n", runtime ? runtime : "none",
         runtime && omp_get_interop_ptr(object, omp_ipr_targetsync, NULL));
  CHECK(omp_pause_resource(omp_pause_hard, device) != 0);

#pragma omp interop use(object)
#pragma omp interop destroy(object)
  omp_get_interop_int(object, omp_ipr_device_num, &outcome);
  CHECK(object == omp_interop_none && outcome == omp_irc_empty);
#pragma omp taskwait
  return test_result(on_device);
}
