#include "libomptarget/process/task_links.h"

#include "libomptarget/process/libomp.h"

#include <algorithm>
#include <utility>

namespace davit {

/// The start of a task's node in libomp's graph of dependences, and of its list of successors.
struct DependenceNode {
  struct Successor *successors;
  HostTask *task;
};
struct Successor {
  DependenceNode *node;
  Successor *next;
};
extern "C" DependenceNode *__kmpc_task_get_depnode(HostTask *task);

namespace {

constexpr uint8_t kIn = 1;
constexpr uint8_t kOut = 2;

constinit thread_local TaskLinks *running_links = nullptr;

/// libomp may be adding to what is read here.
template <class T> T *load(T *const &pointer) {
  return __atomic_load_n(&pointer, __ATOMIC_ACQUIRE);
}

} // namespace

int32_t TaskLinks::run(HostTask *task, int32_t thread, int32_t (*routine)(int32_t, HostTask *)) {
  task_ = task;
  TaskLinks *outer = std::exchange(running_links, this);
  const int32_t result = routine(thread, task);
  running_links = outer;
  settle_inheritance();
  return result;
}

void TaskLinks::settle_inheritance() {
  if (inheritance)
    settle(std::exchange(inheritance, nullptr));
}

void TaskLinks::note_dependences(std::span<const Dependence> dependences) {
  const bool plain = std::ranges::all_of(
      dependences, [](const Dependence &dependence) { return dependence.kind <= (kIn | kOut); });
  count_ = plain && dependences.size() <= dependences_.size() ? dependences.size() : 0;
  std::copy_n(dependences.begin(), count_, dependences_.begin());
}

TaskLinks *TaskLinks::running() { return running_links; }

bool TaskLinks::supersedes(const TaskLinks &earlier) const {
  return std::ranges::all_of(
      std::span(earlier.dependences_).first(earlier.count_), [&](const Dependence &before) {
        return std::ranges::any_of(std::span(dependences_).first(count_),
                                   [&](const Dependence &now) {
                                     return now.address == before.address && (now.kind & kOut);
                                   });
      });
}

TaskLinks *TaskLinks::claim_heir() const {
  // A cancelled successor would never run.
  if (count_ == 0 || omp_get_cancellation())
    return nullptr;
  // libomp makes no node for a task that it runs at once.
  const DependenceNode *node = __kmpc_task_get_depnode(task_);
  const Successor *first = node ? load(node->successors) : nullptr;
  if (!first || load(first->next))
    return nullptr;
  // A node gets its task once all its dependences are entered. The task cannot start before this
  // one ends, so it is safe to look at.
  HostTask *next = load(load(first->node)->task);
  TaskLinks *links = next ? libomp::links_of(next) : nullptr;
  const bool is_still_alone = load(node->successors) == first;
  return links && is_still_alone && links->supersedes(*this) && !links->claimed_.exchange(true)
             ? links
             : nullptr;
}

} // namespace davit
