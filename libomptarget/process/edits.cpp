#include "libomptarget/process/edits.h"

#include "common/support/settings.h"
#include "libomptarget/support/log.h"

#include <array>
#include <atomic>

namespace davit::edits {
namespace {

constexpr size_t kCount = static_cast<size_t>(Edit::Count);

constexpr std::array<Description, kCount> kDescriptions{{
    {"driver-calls", "filter drivers' calls of the C library",
     "Davit shuts down before the drivers' exit handlers run, so older exit handlers and "
     "destructors cannot offload"},
    {"exit-list", "hold back the exit handlers of a driver that was loaded first",
     "Davit shuts down before they run, so older exit handlers and destructors cannot offload"},
    {"loader-lock", "lend the dynamic loader's lock to drivers",
     "offloading from a constructor or destructor inside dlopen or dlclose may hang"},
    {"default-device", "give each MPI rank its own default device",
     "every rank defaults to device 0; set OMP_DEFAULT_DEVICE for each"},
    {"load-order", "run libraries' constructors and host images' destructors once and in order",
     "offloading to the host device from the destructor of a library may construct it again"},
    {"libomp-finalizer", "keep libomp alive at exit for threads that are still running",
     "such a thread may crash, or exit may hang"},
    {"task-calls", "run 'nowait' constructs itself",
     "they are ordinary tasks, which overlap with the host only in a parallel region"},
}};

} // namespace

const Description &describe(Edit edit) { return kDescriptions[static_cast<size_t>(edit)]; }

bool allowed(Edit edit) {
  static const bool any = settings::kEditProcess.enabled();
  static const bool holds = settings::kHoldExitHandlers.enabled();
  return any && (holds || (edit != Edit::DriverCalls && edit != Edit::ExitList));
}

void report_missing(Edit edit) {
  static constinit std::array<std::atomic<bool>, kCount> told{};
  if (told[static_cast<size_t>(edit)].exchange(true))
    return;
  const Description &description = describe(edit);
  if (allowed(edit))
    warn("Davit cannot %s on this system: %s", description.purpose, description.loss);
  else
    DAVIT_DEBUG("the edit %s is turned off: %s", description.name, description.loss);
}

} // namespace davit::edits
