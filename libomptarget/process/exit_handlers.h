// Keeps drivers alive until teardown is over, by holding back their exit handlers and their ELF
// destructors. docs/lifecycle.md says why and how. DAVIT_HOLD_EXIT_HANDLERS=off turns it off.
#pragma once

#include <cstdint>
#include <vector>

namespace davit {

/// Libraries that this thread loads within the scope are part of a driver.
class ExitHandlerHold {
public:
  enum class Kind : uint8_t {
    /// Around a plugin's `load` during registration, when no other thread can be loading.
    Exclusive,
    /// Other threads may be loading too, so only libraries seen to register a handler count.
    Shared,
    /// The plugin has no driver.
    None
  };

  explicit ExitHandlerHold(Kind kind);
  ~ExitHandlerHold();
  ExitHandlerHold(const ExitHandlerHold &) = delete;
  ExitHandlerHold &operator=(const ExitHandlerHold &) = delete;

  /// Notes that the library which holds `address` registered a handler on this thread.
  void saw_handler_of(const void *address);

private:
  Kind kind_;
  ExitHandlerHold *outer_;
  std::vector<uintptr_t> loaded_before_;
  std::vector<const void *> registrants_;
};

/// Whether the address is in a library that a driver has loaded.
bool is_in_driver(const void *address);

/// The last step of teardown. Handlers that exit reaches later run as usual.
void run_held_exit_handlers();

} // namespace davit
