// Drivers behave as if the process were theirs: they die in exit handlers, take over signals, start
// threads on the caller's core, and edit the environment. So their calls of a few functions of the
// C library are filtered. Everyone else's pass through unchanged.
#pragma once

#include "libomptarget/process/loaded_object.h"

#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace davit::driver_calls {

/// The signals that belong to the program, and on which the LLVM in some drivers puts handlers.
inline constexpr int kProgramsSignals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
                                           SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,
                                           SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS};

/// Whether the filter could be installed here.
bool probe();
/// Libraries that are bound from now on reach those functions through the filter.
bool install();
bool is_installed();
/// For a driver's library that was bound before.
bool redirect(const LoadedObject &library);

/// From the first call on, drivers may not put handlers on the program's signals. A GPU's driver
/// may need SIGSEGV, to migrate pages, and then passes other faults on.
void guard_signals(bool except_faults);
bool may_drivers_handle(int signal);

/// Drivers find this value unless the variable is set. Without the filter, so does the program.
void set_variable(const char *name, const char *value);

/// Within it, all of this thread's calls count as a driver's.
class Scope {
public:
  Scope();
  /// Takes the variables that were set meanwhile out of the program's environment.
  ~Scope();
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;

  struct Variable {
    std::string name;
    std::optional<std::string> value_before;
  };
  std::vector<Variable> variables;
  /// An address in each library that has registered an exit handler.
  std::vector<const void *> registrants;

private:
  Scope *outer_;
};

} // namespace davit::driver_calls
