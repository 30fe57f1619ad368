// OpenMP 6.0's routines set the teams of one device, and leave the host's alone.
// RUN: passes %exe
#include "davit_test.h"

int main(void) {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  omp_set_device_num_teams(5, host);
  omp_set_device_teams_thread_limit(4, host);
  CHECK(omp_get_max_teams() == 5 && omp_get_device_num_teams(host) == 5);
  omp_set_device_num_teams(2, device);
  omp_set_device_teams_thread_limit(1, device);
  CHECK(omp_get_device_num_teams(device) == 2 && omp_get_device_teams_thread_limit(device) == 1);
  CHECK(omp_get_max_teams() == 5 && omp_get_device_teams_thread_limit(host) == 4);
  CHECK_EQ(omp_get_device_num_teams(omp_invalid_device), 0);
  CHECK(omp_get_max_progress_width(device) >= 1 && omp_get_max_progress_width(host) == 1);

  int on_device = 0, teams = 0, threads = 0, seen[2] = {0};
#pragma omp target teams map(on_device, teams, threads)
#pragma omp parallel
  if (omp_get_team_num() == 0 && omp_get_thread_num() == 0) {
    teams = omp_get_num_teams(), threads = omp_get_num_threads();
    on_device = ON_DEVICE;
  }
  CHECK(teams == 2 && threads == 1);
#pragma omp target map(seen)
  seen[0] = omp_get_max_teams(), seen[1] = omp_get_teams_thread_limit();
  CHECK(seen[0] == 2 && seen[1] == 1);
  return test_result(on_device);
}
