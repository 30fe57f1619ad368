// A host image takes OpenMP from libomp, which believes that all code runs on the initial device.
// host.cfg redirects the calls for which that matters.

/// The start of the struct that the runtime fills in when it loads the image.
struct {
  int debug_kind, device_count, device_number;
} __omp_rtl_device_environment;

int __wrap_omp_get_device_num(void) { return __omp_rtl_device_environment.device_number; }

// libomp has one copy of these two for the whole process, and a region must not change the host's.
static int max_teams, teams_thread_limit;
int __real_omp_get_max_teams(void);
int __real_omp_get_teams_thread_limit(void);

void __wrap_omp_set_num_teams(int count) { max_teams = count; }
int __wrap_omp_get_max_teams(void) {
  return max_teams > 0 ? max_teams : __real_omp_get_max_teams();
}
void __wrap_omp_set_teams_thread_limit(int limit) { teams_thread_limit = limit; }
int __wrap_omp_get_teams_thread_limit(void) {
  return teams_thread_limit > 0 ? teams_thread_limit : __real_omp_get_teams_thread_limit();
}
