#include "libomptarget/process/exit_handlers.h"

#include "libomptarget/process/driver_libraries.h"
#include "libomptarget/process/edits.h"
#include "libomptarget/process/growing_list.h"

namespace davit::exit_handlers {
namespace {

struct Held {
  exit_list::Handler handler;
  std::atomic<bool> done = false;

  void run_once() {
    if (!done.exchange(true))
      handler.function(handler.argument);
  }
};

constinit GrowingList<Held> all_held;
constinit std::atomic<bool> released = false;

/// A driver's library is pinned, so for one of those this can only be exit; any other library may
/// be being closed, and its handler cannot wait.
void handler_is_due(void *pointer) {
  auto &held = *static_cast<Held *>(pointer);
  if (released || !is_in_driver(held.handler.owner))
    held.run_once();
}

} // namespace

exit_list::Handler hold(const exit_list::Handler &handler) {
  return {handler_is_due, &all_held.add(handler), handler.owner};
}

bool hold_registered() {
  const auto taken =
      edits::allowed(edits::Edit::ExitList) ? exit_list::take(is_in_driver) : std::nullopt;
  if (!taken) {
    edits::report_missing(edits::Edit::ExitList);
    return false;
  }
  for (const exit_list::Handler &handler : *taken)
    if (handler.function != handler_is_due)
      all_held.add(handler);
  return true;
}

void run_held() {
  released = true;
  for (Held &held : all_held)
    if (is_in_driver(held.handler.owner))
      held.run_once();
  driver_libraries::run_finalizers();
}

} // namespace davit::exit_handlers
