#include "libomptarget/process/exit_handlers.h"

#include "common/support/settings.h"
#include "libomptarget/process/loaded_object.h"
#include "libomptarget/support/log.h"

#include <algorithm>
#include <atomic>
#include <dlfcn.h>
#include <ranges>
#include <string>

namespace davit {
namespace {

using Register = int (*)(void (*)(void *), void *, void *);

/// Both lists only grow, at the head, so they need no lock and survive a fork.
struct Library {
  LoadedObject object;
  std::vector<LoadedObject::Finalizer> finalizers;
  Library *next;
};
struct Handler {
  void (*function)(void *);
  void *argument;
  const void *owner;
  Handler *next;
  std::atomic<bool> done = false;

  void run_once() {
    if (!done.exchange(true))
      function(argument);
  }
};

constinit std::atomic<Library *> libraries = nullptr;
constinit std::atomic<Handler *> handlers = nullptr;
constinit std::atomic<Register> real_register = nullptr;
constinit std::atomic<bool> released = false;
constinit thread_local ExitHandlerHold *current_scope = nullptr;

template <class Node> void push(std::atomic<Node *> &head, Node *node) {
  node->next = head;
  while (!head.compare_exchange_weak(node->next, node)) {
  }
}

/// What libc calls in place of a handler. A driver's library is pinned, so for one of those this
/// can only be exit; any other library may be being closed, and its handler cannot wait.
void handler_is_due(void *pointer) {
  auto &handler = *static_cast<Handler *>(pointer);
  if (released || !is_in_driver(handler.owner))
    handler.run_once();
}

/// Stands in for __cxa_atexit, which is behind both atexit and the destructors of statics.
int register_handler(void (*function)(void *), void *argument, void *library) {
  const void *owner = library ? library : reinterpret_cast<const void *>(function);
  if (!current_scope && !is_in_driver(owner))
    return real_register.load()(function, argument, library);
  if (current_scope)
    current_scope->saw_handler_of(owner);
  auto *handler = new Handler{function, argument, owner, nullptr};
  push(handlers, handler);
  return real_register.load()(handler_is_due, handler, library);
}

/// Handlers are registered while dlopen runs a library's constructors, before its own tables could
/// be edited. So the edit is to the one symbol that all of them will look up.
bool intercept_registrations() {
  static constinit std::atomic<bool> intercepting = false;
  if (real_register)
    return intercepting;
  if (!settings::kHoldExitHandlers.enabled())
    return false;
  void *real = dlsym(RTLD_DEFAULT, "__cxa_atexit");
  if (Register none = nullptr;
      !real_register.compare_exchange_strong(none, reinterpret_cast<Register>(real)))
    return intercepting;
  const std::optional<LoadedObject> libc = LoadedObject::containing(real);
  intercepting =
      libc && libc->redirect_symbol("__cxa_atexit", reinterpret_cast<void *>(register_handler));
  DAVIT_DEBUG("drivers' exit handlers %s held back", intercepting ? "are" : "cannot be");
  return intercepting;
}

void adopt(const LoadedObject &object) {
  if (object.is_device_code() || !dlopen(object.path(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
    return;
  push(libraries, new Library{object, object.take_finalizers(), nullptr});
  if (debug_level() >= 2)
    log_line("", "holding back the exit handlers of %s", object.path());
}

} // namespace

ExitHandlerHold::ExitHandlerHold(Kind kind)
    : kind_(kind != Kind::None && intercept_registrations() ? kind : Kind::None),
      outer_(current_scope) {
  if (kind_ == Kind::None)
    return;
  for (const LoadedObject &object : LoadedObject::all())
    loaded_before_.push_back(object.base());
  current_scope = this;
}

ExitHandlerHold::~ExitHandlerHold() {
  if (kind_ == Kind::None)
    return;
  current_scope = outer_;
  const auto is_new = [&](const LoadedObject &object) {
    return std::ranges::count(loaded_before_, object.base()) == 0;
  };
  // Adopted last to first, so that the list has each library before those that it needs.
  if (kind_ == Kind::Exclusive) {
    const std::vector<LoadedObject> objects = LoadedObject::all();
    for (const LoadedObject &object : std::views::reverse(objects))
      if (is_new(object))
        adopt(object);
    return;
  }
  for (const void *address : registrants_)
    if (const auto object = LoadedObject::containing(address);
        object && is_new(*object) && !is_in_driver(address))
      adopt(*object);
}

void ExitHandlerHold::saw_handler_of(const void *address) {
  if (std::ranges::count(registrants_, address) == 0)
    registrants_.push_back(address);
}

bool is_in_driver(const void *address) {
  for (const Library *library = libraries; library; library = library->next)
    if (library->object.contains(address))
      return true;
  return false;
}

void run_held_exit_handlers() {
  released = true;
  for (Handler *handler = handlers; handler; handler = handler->next)
    if (is_in_driver(handler->owner))
      handler->run_once();
  for (const Library *library = libraries; library; library = library->next)
    for (const LoadedObject::Finalizer finalizer : library->finalizers)
      finalizer();
}

} // namespace davit
