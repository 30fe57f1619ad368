// How a plugin reaches its driver: dlopen, a table of symbols, and calls that the runtime can see.
#pragma once

#include "common/support/status.h"

#include <davit/plugin.h>

#include <initializer_list>
#include <type_traits>

namespace davit {

/// A plugin's `load` passes its argument here before it calls anything else.
void attach_to_host(const davit_host *host);
const davit_host &host();
/// A line for LIBOMPTARGET_DEBUG.
[[gnu::format(printf, 1, 2)]] void trace(const char *format, ...);

/// Configures a driver that takes its settings from the environment, unless the user has.
void set_driver_variable(const char *name, const char *value);

/// A driver's shared library. It is never closed: drivers leave threads and exit handlers behind.
class DriverLibrary {
public:
  /// Opens the first of `names` that exists. If none does, the error is DAVIT_ERROR_NO_DRIVER and
  /// ends with `remedy`; one that exists but does not load is a plain failure.
  static Result<DriverLibrary> open(std::initializer_list<const char *> names, const char *remedy);

  template <class Pointer> void bind_optional(const char *symbol, Pointer &pointer) const {
    pointer = reinterpret_cast<Pointer>(find(symbol));
  }
  template <class Pointer> Status bind_required(const char *symbol, Pointer &pointer) const {
    bind_optional(symbol, pointer);
    return pointer ? Status() : missing(symbol);
  }

private:
  DriverLibrary(void *handle, const char *name) : handle_(handle), name_(name) {}
  void *find(const char *symbol) const;
  Status missing(const char *symbol) const;

  void *handle_;
  const char *name_;
};

/// Calls into the driver where the runtime's tracing and watchdog can see it.
template <class Function, class... Arguments>
auto call_driver(const char *name, davit_call_kind kind, Function function,
                 Arguments... arguments) {
  using Returned = decltype(function(arguments...));
  host().call_begins(name, kind);
  if constexpr (std::is_void_v<Returned>) {
    function(arguments...);
    host().call_ends(0);
  } else {
    const Returned returned = function(arguments...);
    if constexpr (std::is_pointer_v<Returned>)
      host().call_ends(0);
    else
      host().call_ends(static_cast<int64_t>(returned));
    return returned;
  }
}

/// Turns a function that returns Status into an entry of the plugin table: `exported<copy>`.
template <auto Function> inline constexpr std::nullptr_t exported = nullptr;
template <class... Parameters, Status (*Function)(Parameters...)>
inline constexpr auto exported<Function> =
    +[](Parameters... parameters) { return Function(parameters...).release(); };

} // namespace davit

// A plugin lists its driver's functions once, as `#define MY_API(REQUIRED, OPTIONAL) REQUIRED(f)…`,
// and expands that list with these. The second level lets vendors' renaming macros take effect.
#define DAVIT_SYMBOL_NAME(name) #name
#define DAVIT_DECLARE_SYMBOL(name) decltype(&::name) name = nullptr;
#define DAVIT_BIND_REQUIRED(name) DAVIT_TRY(library.bind_required(DAVIT_SYMBOL_NAME(name), name));
#define DAVIT_BIND_OPTIONAL(name) library.bind_optional(DAVIT_SYMBOL_NAME(name), name);
