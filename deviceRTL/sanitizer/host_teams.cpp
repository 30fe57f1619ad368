// Gives the host device's checked kernels several teams of several threads, as a GPU has, however
// few cores there are. Otherwise their races would not happen.
#include <stdio.h>
#include <stdlib.h>

extern "C" {
int omp_get_num_procs();
int omp_get_max_teams();
int omp_get_teams_thread_limit();
void kmp_set_defaults(const char *settings);
}

namespace davit::sanitizer {
namespace {

constexpr int kSeveral = 2;
constexpr const char *kLimitSetting = "KMP_TEAMS_THREAD_LIMIT";

/// libomp allows all teams together a thread for each core. 0 if the user has set that limit.
int make_room_for_teams() {
  static constinit int most_teams = -1;
  if (most_teams < 0 && getenv(kLimitSetting))
    most_teams = 0;
  if (most_teams < 0) {
    most_teams = __builtin_elementwise_max(omp_get_num_procs(), 2 * kSeveral);
    char setting[64];
    snprintf(setting, sizeof setting, "%s=%d", kLimitSetting, kSeveral * most_teams);
    kmp_set_defaults(setting);
  }
  return most_teams;
}

} // namespace

// These take a clause's value or 0, and give what to ask of libomp.
extern "C" {

int __davit_sanitizer_team_count(int asked) {
  const int most = make_room_for_teams();
  if (most == 0)
    return asked;
  const int count = asked ? asked : omp_get_max_teams();
  return count > 0 ? __builtin_elementwise_min(count, most) : kSeveral;
}

int __davit_sanitizer_team_size(int asked, int team_count) {
  if (asked || make_room_for_teams() == 0 || omp_get_teams_thread_limit() > 0)
    return asked;
  return __builtin_elementwise_max(omp_get_num_procs() / team_count, kSeveral);
}
}

} // namespace davit::sanitizer
