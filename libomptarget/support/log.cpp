#include "libomptarget/support/log.h"

#include "common/discovery/rank.h"
#include "common/support/files.h"
#include "common/support/settings.h"
#include "common/support/text.h"

#include <algorithm>
#include <cerrno>
#include <unistd.h>

namespace davit {
namespace {

constinit std::optional<uint32_t> rank;

// Not stdio: another thread, or the parent of a fork, may hold stderr's lock.
void write_line(const char *label, const std::string &text) {
  const int saved_errno = errno;
  const std::string line =
      (rank ? formatted("davit[%u]: ", *rank) : "davit: ") + label + text + '\n';
  write_all(STDERR_FILENO, line);
  errno = saved_errno;
}

} // namespace

void configure_log() {
  rank = world_rank();
  detail::debug_level = static_cast<uint32_t>(std::min<uint64_t>(settings::kDebug.number(), 2));
}

void log_line(const char *label, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(label, format_list(format, arguments));
  va_end(arguments);
}

void warn(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line("warning: ", format_list(format, arguments));
  va_end(arguments);
}

} // namespace davit
