// Lines on stderr. Each is written by one system call, so it stays whole under threads.
#pragma once

#include <cstdint>
#include <string_view>

namespace davit {

namespace detail {
inline constinit uint32_t debug_level = 0;
}

/// Reads LIBOMPTARGET_DEBUG. Called once, before anything is logged.
void configure_log();
inline uint32_t debug_level() { return detail::debug_level; }

/// Writes "davit: ", with the MPI rank if there is one, then `label`, then the text.
[[gnu::format(printf, 2, 3), gnu::cold]] void log_line(const char *label, const char *format, ...);
[[gnu::format(printf, 1, 2), gnu::cold]] void warn(const char *format, ...);

} // namespace davit

/// A line for LIBOMPTARGET_DEBUG. Its arguments are evaluated only when that is on.
#define DAVIT_DEBUG(...)                                                                           \
  do {                                                                                             \
    if (::davit::debug_level() > 0) [[unlikely]]                                                   \
      ::davit::log_line("", __VA_ARGS__);                                                          \
  } while (false)
