// glibc's private list of exit handlers. Only there can a handler be held back that was registered
// before Davit was loaded.
#pragma once

#include <optional>
#include <vector>

namespace davit::exit_list {

struct Handler {
  void (*function)(void *);
  void *argument;
  const void *owner; ///< An address in the library that registered it.
};

/// Looks up libc's own __cxa_atexit, which can be done only until that is redirected.
void prepare();
/// Finds the list, and proves its layout on handlers of its own.
bool locate();
/// Makes exit pass over the chosen handlers, and returns them oldest first. Their libraries must
/// not be closed meanwhile. Nothing if the list is not found.
std::optional<std::vector<Handler>> take(bool (*is_chosen)(const void *owner));

} // namespace davit::exit_list
