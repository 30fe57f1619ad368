// What the host device's code calls if it was built with -fsanitize=offload. Its teams and threads
// are libomp's. The runtime runs one checked kernel at a time.
#include "deviceRTL/sanitizer/accesses.h"
#include "deviceRTL/sanitizer/host_heap.h"

extern "C" {
int omp_get_team_num();
int omp_get_thread_num();
int omp_get_num_threads();
int omp_get_level();
int omp_get_active_level();

/// 0 outside kernels, as in the image's constructors.
[[gnu::visibility("protected")]] uint64_t __davit_sanitizer_launch;
}

namespace davit::sanitizer {
namespace {

struct Team {
  uint32_t epoch; ///< At which its next parallel region starts.
  int level;      ///< How many regions are active outside that.
  int depth;      ///< And how many there are.
};

struct Thread {
  uint32_t team;
  uint32_t number;
  uint32_t clock;
  bool was_alone;    ///< When it began a region of one thread.
  bool is_combining; ///< It adds its copies of a parallel region's reduction to the originals.
  uint32_t hint;
  uint32_t hinted_launch;
  /// Below this is a worker's own stack, which it may also have used in another team.
  uintptr_t stack_top;
  /// Variables that a region shares by reference are in no extent, and are used again and again.
  uint64_t unknown[64];
};

constexpr uint32_t kMostTeams = 4096;
Team teams[kMostTeams];
/// Nested active regions have more threads than the clocks can tell apart.
bool has_nested_region;
constinit thread_local Thread self{};

Team &own_team() { return teams[self.team % kMostTeams]; }

void pass_barrier() {
  if (__davit_sanitizer_launch)
    self.clock = reach_barrier(__davit_sanitizer_launch, self.team, self.clock);
}

void forget_last_launch() {
  self.hinted_launch = at<Launch>(__davit_sanitizer_launch)->number;
  self.hint = 0;
  __builtin_memset(self.unknown, 0, sizeof self.unknown);
}

Log *own_log() { return at<Log>(at<Launch>(__davit_sanitizer_launch)->log); }

} // namespace

extern "C" {

void __davit_sanitizer_enter_kernel() {
  self = {.clock = kAlone};
  teams[0] = {.level = omp_get_active_level(), .depth = omp_get_level()};
  __atomic_store_n(&has_nested_region, false, __ATOMIC_RELAXED);
  if (!__davit_sanitizer_launch)
    return;
  own_log()->has_run = 1;
  start_host_heap(*at<Launch>(__davit_sanitizer_launch));
}

void __davit_sanitizer_leave_kernel() { finish_host_heap(); }

void __davit_sanitizer_enter_team() {
  self = {.team = static_cast<uint32_t>(omp_get_team_num())};
  own_team() = {.level = omp_get_active_level(), .depth = omp_get_level()};
}

void __davit_sanitizer_after_teams() { self.clock = kAlone; }

void __davit_sanitizer_before_parallel() {
  if (omp_get_active_level() > own_team().level)
    return;
  pass_barrier();
  own_team().epoch = self.clock & kLastEpoch;
}

void __davit_sanitizer_enter_parallel(uintptr_t frame) {
  if (omp_get_num_threads() == 1) {
    self.was_alone = self.clock & kAlone;
    return;
  }
  const auto team = static_cast<uint32_t>(omp_get_team_num());
  const auto number = static_cast<uint32_t>(omp_get_thread_num());
  const Team &shared = teams[team % kMostTeams];
  if (omp_get_active_level() > shared.level + 1)
    __atomic_store_n(&has_nested_region, true, __ATOMIC_RELAXED);
  self = {.team = team, .number = number, .clock = shared.epoch, .stack_top = number ? frame : 0};
}

/// Also at the end of a parallel region.
void __davit_sanitizer_barrier() {
  if (omp_get_num_threads() > 1) {
    self.clock &= ~kAlone;
    pass_barrier();
  } else if (!self.was_alone) {
    self.clock &= ~kAlone;
  }
}

/// libomp orders the rest of a reduction, which a barrier then ends.
void __davit_sanitizer_reduce() { self.clock |= kAlone; }
/// `result` is 1 for the threads that go on to update the original variables.
void __davit_sanitizer_combine(int result) {
  self.is_combining = result == 1 && omp_get_level() > own_team().depth;
}
void __davit_sanitizer_end_reduce() { self.is_combining = false; }

void __davit_sanitizer_synchronise() { self.clock |= kSynchronised; }

void __davit_sanitizer_allocate() {
  // Memory that one thread has freed may be another's next.
  self.clock |= kSynchronised;
  if (__davit_sanitizer_launch)
    __atomic_store_n(&own_log()->has_allocated, 1, __ATOMIC_RELAXED);
}

/// Gives the block if the caller is to free it, and otherwise null.
void *__davit_sanitizer_release(void *block, void (*deallocate)(void *, uintptr_t),
                                uintptr_t argument, uint32_t is_of_libomp, uint64_t site) {
  const Access access{__davit_sanitizer_launch,
                      reinterpret_cast<uintptr_t>(block),
                      1,
                      site,
                      kWrites,
                      self.team,
                      self.number};
  return release_later({block, deallocate, argument}, is_of_libomp, access) ? nullptr : block;
}

bool __davit_sanitizer_access(uint64_t address, uint64_t bytes, uint64_t site, uint32_t bits,
                              uint64_t base) {
  const uint64_t launch = __davit_sanitizer_launch;
  if (!launch)
    return true;
  if (self.hinted_launch != at<Launch>(launch)->number)
    forget_last_launch();
  if (__atomic_load_n(&has_nested_region, __ATOMIC_RELAXED))
    bits |= kCannotRace;
  // Such a reduction is ordered within its team, but not with other teams.
  const uint32_t clock = self.is_combining ? (self.clock & ~kAlone) | kLastEpoch : self.clock;
  const Access access{launch, address, bytes, site, bits, self.team, self.number, clock};
  uint64_t &unknown = self.unknown[address / kGranuleBytes % 64];
  const Verdict verdict =
      address == unknown && address ? Verdict::Unknown : check_access(access, self.hint, base);
  if (verdict != Verdict::Unknown)
    return verdict == Verdict::Checked;
  unknown = address;
  if (!check_host_heap(access, base))
    return false;
  const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (!(frame <= address && address < self.stack_top))
    check_race(access, key_on_device(address), 0);
  return true;
}
}

} // namespace davit::sanitizer
