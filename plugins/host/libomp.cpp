#include "plugins/host/libomp.h"

#include <algorithm>
#include <dlfcn.h>
#include <initializer_list>
#include <utility>

namespace davit::host_plugin {
namespace {

bool mentions(std::string_view image, std::initializer_list<const char *> names) {
  return std::ranges::any_of(
      names, [&](const char *name) { return image.find(name) != std::string_view::npos; });
}

template <class Function> bool bind(void *library, const char *name, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, name));
  return function;
}

} // namespace

std::optional<Libomp> Libomp::of(void *library, std::string_view image) {
  if (!mentions(image, {"__kmpc_", "omp_get_", "omp_in_", "omp_set_", "omp_alloc"}))
    return std::nullopt;
  Libomp libomp;
  libomp.uses_tasks_ = mentions(image, {"__kmpc_omp_task", "__kmpc_taskgroup", "__kmpc_omp_wait",
                                        "omp_in_final", "omp_in_explicit_task"});
  libomp.sets_controls_ = mentions(image, {"omp_set_"});
  bind(library, "kmp_set_thread_affinity_mask_initial", libomp.unbind_);
  const auto bind_both = [&](auto &variable, const char *get, const char *set) {
    return bind(library, get, variable.get) && bind(library, set, variable.set);
  };
  const bool complete =
      bind(library, "omp_get_level", libomp.level_) &&
      bind(library, "omp_get_num_teams", libomp.team_count_) &&
      bind(library, "kmp_get_stacksize_s", libomp.stack_size_) &&
      bind(library, "omp_get_schedule", libomp.get_schedule_) &&
      bind(library, "omp_set_schedule", libomp.set_schedule_) &&
      bind_both(libomp.threads_, "omp_get_max_threads", "omp_set_num_threads") &&
      bind_both(libomp.dynamic_, "omp_get_dynamic", "omp_set_dynamic") &&
      bind_both(libomp.active_levels_, "omp_get_max_active_levels", "omp_set_max_active_levels") &&
      bind_both(libomp.default_device_, "omp_get_default_device", "omp_set_default_device") &&
      bind_both(libomp.allocator_, "omp_get_default_allocator", "omp_set_default_allocator");
  return complete ? std::optional(libomp) : std::nullopt;
}

// In a team of the host's, loops would lose iterations and reductions hang. In a task of the
// host's, `taskwait` would wait for that task's children.
bool Libomp::can_stand_for_initial_thread() const {
  return !uses_tasks_ && level_() == 0 && team_count_() == 1;
}

void Libomp::unbind_this_thread() const {
  static constinit thread_local bool done = false;
  if (!unbind_ || std::exchange(done, true))
    return;
  threads_.get(); // This is when libomp binds it.
  unbind_();
}

Libomp::Controls Libomp::controls() const {
  Controls controls{.threads = threads_.get(),
                    .dynamic = dynamic_.get(),
                    .active_levels = active_levels_.get(),
                    .default_device = default_device_.get(),
                    .allocator = allocator_.get()};
  get_schedule_(&controls.schedule, &controls.chunk);
  return controls;
}

void Libomp::set_controls(const Controls &wanted) const {
  threads_.change_to(wanted.threads);
  dynamic_.change_to(wanted.dynamic);
  active_levels_.change_to(wanted.active_levels);
  default_device_.change_to(wanted.default_device);
  allocator_.change_to(wanted.allocator);
  int schedule = 0;
  int chunk = 0;
  get_schedule_(&schedule, &chunk);
  if (schedule != wanted.schedule || chunk != wanted.chunk)
    set_schedule_(wanted.schedule, wanted.chunk);
}

} // namespace davit::host_plugin
