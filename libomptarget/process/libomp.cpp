#include "libomptarget/process/libomp.h"

#include "common/support/text.h"
#include "libomptarget/process/loaded_object.h"
#include "libomptarget/support/host_openmp.h"
#include "libomptarget/support/log.h"

#include <atomic>
#include <sys/mman.h>
#include <unistd.h>

extern "C" int omp_get_initial_device();

namespace davit::libomp {
namespace {

constexpr int kSoftPause = 1;
constexpr int kHardPause = 2;
constinit std::atomic<bool> has_lasting_thread = false;

} // namespace

void note_lasting_thread() { has_lasting_thread = true; }

int pause_one(int kind, int device) {
  if (kind != kHardPause || !has_lasting_thread || device != omp_get_initial_device())
    return omp_pause_resource(kind, device);
  omp_pause_resource(kSoftPause, device); // It fails only if libomp is paused already.
  return 0;
}

int pause_all(int kind) {
  if (kind != kHardPause || !has_lasting_thread)
    return omp_pause_resource_all(kind);
  int failures = 0;
  for (int device = 0; device <= omp_get_initial_device(); ++device)
    failures += pause_one(kind, device);
  return failures;
}

void skip_finalizer() {
  DAVIT_DEBUG("shutdown: skipping libomp's finalizer");
  if (const auto libomp = LoadedObject::containing(reinterpret_cast<void *>(__kmpc_omp_task_alloc)))
    libomp->take_finalizers();
  remove_registration();
}

void remove_registration() {
  shm_unlink(formatted("/__KMP_REGISTERED_LIB_%d_%u", getpid(), getuid()).c_str());
}

} // namespace davit::libomp
