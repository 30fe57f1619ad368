// The routines of omp.h that read and set ICVs.
#include "deviceRTL/thread.h"

namespace davit {
namespace {

DAVIT_INLINE Controls &controls() { return this_thread().controls; }
DAVIT_INLINE bool is_team_level(uint32_t level) { return level == this_thread().outer_level; }

} // namespace

DAVIT_ENTRY int omp_get_thread_num() { return this_thread().id; }
DAVIT_ENTRY int omp_get_num_threads() { return this_thread().team_size; }
DAVIT_ENTRY int omp_get_thread_limit() { return group_size(); }
DAVIT_ENTRY int omp_get_num_procs() { return group_size(); }
DAVIT_ENTRY int omp_get_max_threads() {
  return controls().threads ? controls().threads : group_size();
}
DAVIT_ENTRY void omp_set_num_threads(int count) { controls().threads = max(count, 1); }

DAVIT_ENTRY int omp_get_level() { return this_thread().level; }
DAVIT_ENTRY int omp_get_active_level() { return this_thread().outer_size > 1; }
DAVIT_ENTRY int omp_in_parallel() { return omp_get_active_level(); }
DAVIT_ENTRY int omp_get_ancestor_thread_num(int level) {
  return level < 0 || level > omp_get_level() ? -1
         : is_team_level(level)               ? this_thread().outer_id
                                              : 0;
}
DAVIT_ENTRY int omp_get_team_size(int level) {
  return level < 0 || level > omp_get_level() ? -1
         : is_team_level(level)               ? this_thread().outer_size
                                              : 1;
}

DAVIT_ENTRY int omp_get_supported_active_levels() { return 1; }
DAVIT_ENTRY int omp_get_max_active_levels() { return !controls().serial; }
DAVIT_ENTRY void omp_set_max_active_levels(int levels) {
  if (levels >= 0)
    controls().serial = levels == 0;
}
DAVIT_ENTRY int omp_get_nested() { return 0; }
DAVIT_ENTRY void omp_set_nested(int) {}
DAVIT_ENTRY int omp_get_dynamic() { return controls().dynamic; }
DAVIT_ENTRY void omp_set_dynamic(int dynamic) { controls().dynamic = dynamic; }
DAVIT_ENTRY int omp_get_cancellation() { return 0; }

DAVIT_ENTRY void omp_get_schedule(uint32_t *kind, int *chunk) {
  *kind = controls().schedule_kind;
  *chunk = controls().schedule_chunk;
}
DAVIT_ENTRY void omp_set_schedule(uint32_t kind, int chunk) {
  controls().schedule_kind = kind;
  controls().schedule_chunk = max(chunk, 0);
}

DAVIT_ENTRY int omp_get_team_num() { return team_number(); }
DAVIT_ENTRY int omp_get_num_teams() { return team_count(); }
DAVIT_ENTRY int omp_get_max_teams() {
  return controls().max_teams ? controls().max_teams : launch_value(LaunchValue::MaxTeams);
}
DAVIT_ENTRY void omp_set_num_teams(int count) { controls().max_teams = max(count, 0); }
DAVIT_ENTRY int omp_get_teams_thread_limit() {
  return controls().teams_thread_limit ? controls().teams_thread_limit
                                       : launch_value(LaunchValue::TeamsThreadLimit);
}
DAVIT_ENTRY void omp_set_teams_thread_limit(int limit) {
  controls().teams_thread_limit = max(limit, 0);
}

DAVIT_ENTRY int omp_is_initial_device() { return 0; }
DAVIT_ENTRY int omp_get_device_num() { return launch_value(LaunchValue::DeviceNumber); }
DAVIT_ENTRY int omp_get_num_devices() { return launch_value(LaunchValue::DeviceCount); }
DAVIT_ENTRY int omp_get_initial_device() { return omp_get_num_devices(); }
DAVIT_ENTRY int omp_get_default_device() {
  return omp_get_device_num() + controls().default_device;
}
DAVIT_ENTRY void omp_set_default_device(int device) {
  controls().default_device = device - omp_get_device_num();
}

// Devices have no places.
DAVIT_ENTRY int omp_get_proc_bind() { return 0; }
DAVIT_ENTRY int omp_get_num_places() { return 0; }
DAVIT_ENTRY int omp_get_place_num() { return -1; }
DAVIT_ENTRY int omp_get_place_num_procs(int) { return 0; }
DAVIT_ENTRY void omp_get_place_proc_ids(int, int *) {}
DAVIT_ENTRY int omp_get_partition_num_places() { return 0; }
DAVIT_ENTRY void omp_get_partition_place_nums(int *) {}

DAVIT_ENTRY double omp_get_wtick() { return hardware::tick_seconds(); }
DAVIT_ENTRY double omp_get_wtime() { return hardware::ticks() * hardware::tick_seconds(); }

} // namespace davit
