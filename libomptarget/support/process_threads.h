// What glibc itself tells of threads only since 2.30 and 2.32.
#pragma once

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace davit {

inline pid_t thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

/// False where that cannot be told.
inline bool is_only_thread() {
  // The folder has the usual two links, and one for each thread.
  struct stat tasks{};
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3;
}

} // namespace davit
