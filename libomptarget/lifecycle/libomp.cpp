#include "libomptarget/lifecycle/libomp.h"

#include "common/text.h"
#include "libomptarget/lifecycle/loaded_object.h"
#include "libomptarget/log.h"

#include <cstdint>
#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): libomp's names.
extern "C" {
int32_t __kmpc_global_thread_num(void *location);
void kmp_set_defaults(const char *settings);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace davit::libomp {
namespace {

/// libomp reserves the thread numbers from 1 to this for its helpers.
constinit uint64_t helper_count = 8;

} // namespace

void initialize() {
  if (const char *count = std::getenv("LIBOMP_NUM_HIDDEN_HELPER_THREADS"))
    helper_count = parse_number(trimmed(count)).value_or(helper_count);
  if (const char *use = std::getenv("LIBOMP_USE_HIDDEN_HELPER_TASK")) {
    const std::string word = lower_case(trimmed(use));
    for (const char *off : {"0", "f", "n", "of", ".f", "d"})
      if (word.starts_with(off))
        helper_count = 0;
  }
  __kmpc_global_thread_num(nullptr);
}

bool on_helper_thread() {
  const int32_t number = __kmpc_global_thread_num(nullptr);
  return number >= 1 && static_cast<uint64_t>(number) <= helper_count;
}

void forget_helper_threads() { kmp_set_defaults("LIBOMP_USE_HIDDEN_HELPER_TASK=0"); }

void skip_finalizer() {
  DAVIT_DEBUG("shutdown: skipping libomp's finalizer, which could wait for ever");
  if (const auto library = LoadedObject::containing(reinterpret_cast<void *>(kmp_set_defaults)))
    library->take_finalizers();
  remove_registration();
}

void remove_registration() {
  shm_unlink(formatted("/__KMP_REGISTERED_LIB_%d_%u", getpid(), getuid()).c_str());
}

} // namespace davit::libomp
