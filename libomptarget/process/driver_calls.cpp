#include "libomptarget/process/driver_calls.h"

#include "common/support/signals.h"
#include "libomptarget/process/driver_libraries.h"
#include "libomptarget/process/edits.h"
#include "libomptarget/process/exit_handlers.h"
#include "libomptarget/process/growing_list.h"
#include "libomptarget/process/loader_frames.h"
#include "libomptarget/support/cores.h"
#include "libomptarget/support/log.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cxxabi.h>
#include <ranges>
#include <sys/wait.h>
#include <utility>

// The filters call the real functions by name: this library was bound in full when it was loaded.
namespace davit::driver_calls {
namespace {

enum class Guard : uint8_t { None, ExceptFaults, All };

struct PrivateVariable {
  std::string name;
  std::string value;
};

constinit std::atomic<bool> installed = false;
constinit std::atomic<Guard> guard = Guard::None;
constinit GrowingList<PrivateVariable> private_variables;
[[gnu::tls_model("initial-exec")]] constinit thread_local Scope *scope = nullptr;

bool is_drivers(const void *caller) { return scope || is_in_driver(caller); }

/// A driver that the program itself starts opens more libraries, outside any Scope. Those may
/// register their handlers as they are loaded, or when the driver first calls them.
bool adopt_if_driver_loads(const void *owner) {
  // A library registers its statics in a row, and a look at the stack for each would be slow.
  static constinit thread_local const void *last_stranger = nullptr;
  if (std::exchange(last_stranger, owner) == owner || !called_on_behalf_of(is_in_driver))
    return false;
  const std::optional<LoadedObject> object = LoadedObject::containing(owner);
  return object && driver_libraries::could_be_part_of_driver(*object) &&
         (called_from_loader_on_behalf_of(is_in_driver) ||
          driver_libraries::is_recognised(*object)) &&
         driver_libraries::adopt({object->path(), owner});
}

/// __cxa_atexit is behind both atexit and the destructors of statics.
int register_exit_handler(void (*function)(void *), void *argument, void *library) {
  exit_list::Handler handler{function, argument,
                             library ? library : reinterpret_cast<const void *>(function)};
  if (scope && std::ranges::count(scope->registrants, handler.owner) == 0)
    scope->registrants.push_back(handler.owner);
  if (is_drivers(handler.owner) || adopt_if_driver_loads(handler.owner))
    handler = exit_handlers::hold(handler);
  return abi::__cxa_atexit(handler.function, handler.argument, library);
}

int set_signal_action(int signal, const struct sigaction *action, struct sigaction *before) {
  const bool refused = !may_drivers_handle(signal) && is_drivers(__builtin_return_address(0));
  return sigaction(signal, refused ? nullptr : action, before);
}

int start_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                 void *argument) {
  if (!is_drivers(__builtin_return_address(0)))
    return pthread_create(thread, attributes, body, argument);
  const BlockedSignals blocked;
  const AllCores all_cores;
  return pthread_create(thread, attributes, body, argument);
}

/// PoCL runs a linker and waits for it. If the program ignores SIGCHLD, or reaps all children, the
/// wait ends with the child but gives no status. A failure then shows in the missing output.
pid_t wait_as(const void *caller, pid_t child, int *status, int options, rusage *usage) {
  const pid_t ended = wait4(child, status, options, usage);
  if (ended >= 0 || errno != ECHILD || child <= 0 || !is_drivers(caller))
    return ended;
  struct sigaction action{};
  sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler == SIG_DFL && !(action.sa_flags & SA_NOCLDWAIT))
    return ended;
  if (status)
    *status = 0;
  return child;
}

pid_t wait_with_usage(pid_t child, int *status, int options, rusage *usage) {
  return wait_as(__builtin_return_address(0), child, status, options, usage);
}

pid_t wait_for(pid_t child, int *status, int options) {
  return wait_as(__builtin_return_address(0), child, status, options, nullptr);
}

char *get_variable(const char *name) {
  if (char *value = std::getenv(name))
    return value;
  for (PrivateVariable &variable : private_variables)
    if (variable.name == name && is_drivers(__builtin_return_address(0)))
      return variable.value.data();
  return nullptr;
}

int change_variable(const char *name, const char *value, int replace) {
  if (scope && name) {
    const char *before = std::getenv(name);
    scope->variables.push_back({name, before ? std::optional<std::string>(before) : std::nullopt});
  }
  return setenv(name, value, replace);
}

auto filters() {
  return std::to_array<LoadedObject::Redirection>(
      {{"__cxa_atexit", reinterpret_cast<void *>(register_exit_handler)},
       {"sigaction", reinterpret_cast<void *>(set_signal_action)},
       {"pthread_create", reinterpret_cast<void *>(start_thread)},
       {"wait4", reinterpret_cast<void *>(wait_with_usage)},
       {"waitpid", reinterpret_cast<void *>(wait_for)},
       {"getenv", reinterpret_cast<void *>(get_variable)},
       {"setenv", reinterpret_cast<void *>(change_variable)}});
}

} // namespace

bool probe() {
  return std::ranges::all_of(filters(), [](const LoadedObject::Redirection &filter) {
    const std::optional<LoadedObject> definer = LoadedObject::first_to_define(filter.name);
    return definer && definer->redirect_symbol(filter.name, definer->definition(filter.name));
  });
}

// A library makes these calls while dlopen runs its constructors, before its own tables could be
// edited. So the edit is to the symbols that all libraries will look up.
bool install() {
  static const bool done = [] {
    if (!edits::allowed(edits::Edit::DriverCalls) || !probe())
      return false;
    // While libc's own __cxa_atexit can still be looked up.
    exit_list::prepare();
    for (const auto &[name, replacement] : filters())
      if (const std::optional<LoadedObject> definer = LoadedObject::first_to_define(name))
        definer->redirect_symbol(name, replacement);
    DAVIT_DEBUG("drivers' exit handlers are held back");
    return installed = true;
  }();
  return done;
}

bool is_installed() { return installed; }

bool redirect(const LoadedObject &library) {
  return std::ranges::all_of(filters(), [&](const LoadedObject::Redirection &filter) {
    // A tool that stands in for the function itself would be called by its filter in turn.
    return library.definition(filter.name) || library.redirect_imports({filter});
  });
}

void guard_signals(bool except_faults) { guard = except_faults ? Guard::ExceptFaults : Guard::All; }

bool may_drivers_handle(int signal) {
  return guard == Guard::None || std::ranges::count(kProgramsSignals, signal) == 0 ||
         (guard == Guard::ExceptFaults && signal == SIGSEGV);
}

void set_variable(const char *name, const char *value) {
  if (installed)
    private_variables.add(name, value);
  else
    setenv(name, value, /*replace=*/0);
}

Scope::Scope() : outer_(std::exchange(scope, this)) {}

Scope::~Scope() {
  scope = outer_;
  for (const auto &[name, value_before] : std::views::reverse(variables)) {
    if (value_before) {
      setenv(name.c_str(), value_before->c_str(), /*replace=*/1);
    } else if (const char *value = std::getenv(name.c_str())) {
      private_variables.add(name, value);
      unsetenv(name.c_str());
    }
  }
}

} // namespace davit::driver_calls
