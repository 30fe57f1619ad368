// A region neither changes the host's control variables nor starts from them.
#include "davit_test.h"

static void check_hosts_controls(void) {
  omp_sched_t kind;
  int chunk = 0;
  omp_get_schedule(&kind, &chunk);
  CHECK_EQ(kind, omp_sched_guided);
  CHECK_EQ(chunk, 11);
  CHECK_EQ(omp_get_max_threads(), 5);
  CHECK_EQ(omp_get_dynamic(), 0);
  CHECK_EQ(omp_get_max_active_levels(), 3);
  CHECK_EQ(omp_get_max_teams(), 0);
  CHECK_EQ(omp_get_teams_thread_limit(), 0);
}

static int run_region(void) {
  int on_device = 0, chunk = 0;
#pragma omp target map(from : on_device, chunk)
  {
    on_device = ON_DEVICE;
    omp_sched_t kind;
    omp_get_schedule(&kind, &chunk);
    omp_set_schedule(omp_sched_dynamic, 13);
    omp_set_num_threads(1);
    omp_set_dynamic(1);
    omp_set_max_active_levels(1);
    omp_set_num_teams(7);
    omp_set_teams_thread_limit(9);
  }
  CHECK(chunk != 11 && chunk != 13);
  return on_device;
}

int main(void) {
  omp_set_schedule(omp_sched_guided, 11);
  omp_set_num_threads(5);
  omp_set_max_active_levels(3);
  const int on_device = run_region() && run_region();
  check_hosts_controls();
#pragma omp parallel num_threads(2)
#pragma omp masked filter(1)
  {
    run_region();
    run_region();
    check_hosts_controls();
  }
  return test_result(on_device);
}
