// The cores that the process was given, whichever of them its threads have been bound to since.
#pragma once

#include <array>
#include <cstddef>
#include <sched.h>

namespace davit {

/// Called once, as early as can be.
void note_process_cores();
/// At least 1.
size_t process_core_count();

/// Lets this thread, and those that it starts within the scope, run on all of those cores.
class AllCores {
public:
  using Set = std::array<cpu_set_t, 8>;

  AllCores();
  ~AllCores();
  AllCores(const AllCores &) = delete;
  AllCores &operator=(const AllCores &) = delete;

private:
  Set before_{};
  bool widened_ = false;
};

} // namespace davit
