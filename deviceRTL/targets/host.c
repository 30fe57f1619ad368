// A host image takes OpenMP from libomp, which believes that all code runs on the initial device.
// host.cfg redirects the calls for which that matters.

/// The start of the struct that the runtime fills in when it loads the image.
struct {
  int debug_kind, device_count, device_number;
} __omp_rtl_device_environment;

int __wrap_omp_get_device_num(void) { return __omp_rtl_device_environment.device_number; }

/// The device's nteams-var and teams-thread-limit-var, which the runtime sets; 0 for the host's.
struct {
  int count, thread_limit;
} __davit_teams;

// libomp has one copy of these two for the whole process, and a region must not change the host's.
static int max_teams, teams_thread_limit;
int __real_omp_get_max_teams(void);
int __real_omp_get_teams_thread_limit(void);
void __real___kmpc_push_num_teams(void *place, int thread, int count, int thread_limit);

static int given_or(int value, int otherwise) { return value > 0 ? value : otherwise; }

void __wrap_omp_set_num_teams(int count) { max_teams = count; }
int __wrap_omp_get_max_teams(void) {
  return given_or(max_teams, given_or(__davit_teams.count, __real_omp_get_max_teams()));
}
void __wrap_omp_set_teams_thread_limit(int limit) { teams_thread_limit = limit; }
int __wrap_omp_get_teams_thread_limit(void) {
  return given_or(teams_thread_limit,
                  given_or(__davit_teams.thread_limit, __real_omp_get_teams_thread_limit()));
}
void __wrap___kmpc_push_num_teams(void *place, int thread, int count, int thread_limit) {
  __real___kmpc_push_num_teams(place, thread, count ? count : __davit_teams.count,
                               thread_limit ? thread_limit : __davit_teams.thread_limit);
}
