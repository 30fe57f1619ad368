// Running a command that may crash or hang, as any that uses a driver may.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace davit::self_test {

struct Command {
  std::vector<std::string> arguments;
  /// Each is NAME=VALUE, and replaces this process's own.
  std::vector<std::string> variables;
};

struct Outcome {
  enum class Verdict : uint8_t { Passed, Skipped, Failed, Crashed, Hung };

  Verdict verdict = Verdict::Failed;
  std::string cause; ///< Such as "exit status 3". Empty if there is nothing to tell.
  std::string output;
  std::string errors;
  double seconds = 0;
};

/// Kills the command, with all that it started, once it passes the limit.
Outcome run_child(const Command &command, std::chrono::seconds limit);

} // namespace davit::self_test
