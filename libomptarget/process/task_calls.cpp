#include "libomptarget/process/task_calls.h"

#include "libomptarget/process/edits.h"
#include "libomptarget/process/loader_list.h"
#include "libomptarget/process/loader_lock.h"
#include "libomptarget/support/host_openmp.h"
#include "libomptarget/support/process_threads.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <set>

/// Null before glibc 2.35. Under a name of our own, since only newer headers declare it.
extern "C" [[gnu::weak]] int find_object(const void *address, void *result) asm("_dl_find_object");

namespace davit::task_calls {
namespace {

constexpr const char *kWithDependences = "__kmpc_omp_task_with_deps";

struct LoaderCounts {
  uint64_t loads = 0;
  uint64_t unloads = 0;
};

LoaderCounts loader_counts() {
  LoaderCounts counts;
  loader_list::walk(
      [](dl_phdr_info *info, size_t, void *result) {
        *static_cast<LoaderCounts *>(result) = {info->dlpi_adds, info->dlpi_subs};
        return 1;
      },
      &counts);
  return counts;
}

/// Empty if that cannot be told. The loader's list must be locked.
std::optional<bool> is_relocated(const LoadedObject &object) {
  if (std::array<uint64_t, 32> result{}; find_object)
    return find_object(object.address(), result.data()) == 0;
  if (is_only_thread() || (loader_lock::is_located() && !loader_lock::held_by_another_thread()))
    return true;
  return std::nullopt;
}

bool may_make_unseen_tasks(const LoadedObject &object, const void *replacement) {
  return !object.contains(replacement) && !object.is_device_code() &&
         (object.imports("GOMP_task") || (object.imports(kWithDependences) &&
                                          object.target_of_calls(kWithDependences) != replacement));
}

constinit std::atomic<uint64_t> changes_surveyed = 0;
constinit std::atomic<bool> blind = false;

/// Runs while the loader's list is locked, which also guards this.
class Survey {
public:
  Sight run(std::span<const LoadedObject> objects, const void *replacement) {
    const LoaderCounts counts = loader_counts();
    if (unloads_.exchange(counts.unloads) != counts.unloads)
      known_.clear();
    Sight sight = Sight::Complete;
    bool complete = true;
    for (const LoadedObject &object : objects) {
      if (known_.contains(object.address()))
        continue;
      // One that another thread is still relocating has run no code, and must be left alone.
      if (const std::optional<bool> is_ready = is_relocated(object); !is_ready.value_or(false)) {
        complete = false;
        if (!is_ready && may_make_unseen_tasks(object, replacement))
          sight = Sight::Blind;
        continue;
      }
      known_.insert(object.address());
      sight = std::max(sight, inspect(object, objects, replacement));
    }
    if (sight == Sight::Blind)
      blind = true;
    if (complete)
      changes_surveyed = counts.loads + counts.unloads;
    return sight;
  }

private:
  static Sight inspect(const LoadedObject &object, std::span<const LoadedObject> objects,
                       const void *replacement) {
    const auto *own = reinterpret_cast<const void *>(__kmpc_omp_task_with_deps);
    if (object.contains(replacement) || object.is_device_code() ||
        object.definition(kWithDependences))
      return Sight::Complete;
    // libomp turns the tasks of code from GCC into calls of its own function.
    const auto libomp = std::ranges::find_if(
        objects, [&](const LoadedObject &library) { return library.contains(own); });
    const void *gnu_tasks = object.target_of_calls("GOMP_task");
    const bool makes_gnu_tasks =
        gnu_tasks && (libomp->contains(gnu_tasks) || object.contains(gnu_tasks));
    const Sight gnu_sight =
        makes_gnu_tasks ? take_over(*libomp, objects, replacement, Sight::Blind) : Sight::Complete;
    return std::max(gnu_sight, take_over(object, objects, replacement, Sight::Complete));
  }

  static Sight take_over(const LoadedObject &object, std::span<const LoadedObject> objects,
                         const void *replacement, Sight without_import) {
    const void *target = object.target_of_calls(kWithDependences);
    if (!target)
      return without_import;
    const bool is_bound = target == reinterpret_cast<const void *>(__kmpc_omp_task_with_deps);
    // It is redirected already, or belongs to another copy of libomp.
    if (!is_bound && !object.contains(target))
      return Sight::Complete;
    const auto defines = [](const LoadedObject &library) {
      return library.definition(kWithDependences) != nullptr;
    };
    if ((!is_bound && std::ranges::count_if(objects, defines) > 1) ||
        !object.redirect_imports({{kWithDependences, replacement}}))
      return Sight::Blind;
    // Before main, and before any team, no task is left over.
    return is_bound && !(changes_surveyed == 0 && is_only_thread()) ? Sight::Missed
                                                                    : Sight::Complete;
  }

  std::set<const void *> known_;
  /// Atomic, so that ThreadSanitizer sees the order that the loader's lock gives.
  std::atomic<uint64_t> unloads_ = 0;
};

} // namespace

bool redirect(const void *address, std::initializer_list<LoadedObject::Redirection> redirections) {
  const std::optional<LoadedObject> binary = LoadedObject::containing(address);
  if (binary && edits::allowed(edits::Edit::TaskCalls) && binary->redirect_imports(redirections))
    return true;
  blind = true;
  if (binary && binary->imports("__kmpc_omp_target_task_alloc")) {
    edits::report_missing(edits::Edit::TaskCalls);
    kmp_set_defaults("LIBOMP_USE_HIDDEN_HELPER_TASK=0");
  }
  return false;
}

Sight watch_dependent_tasks(const void *replacement) {
  Sight sight = Sight::Complete;
  if (const LoaderCounts counts = loader_counts();
      counts.loads + counts.unloads != changes_surveyed) [[unlikely]]
    LoadedObject::with_all([&](std::span<const LoadedObject> objects) {
      static Survey &survey = *new Survey;
      sight = survey.run(objects, replacement);
    });
  return blind ? Sight::Blind : sight;
}

} // namespace davit::task_calls
