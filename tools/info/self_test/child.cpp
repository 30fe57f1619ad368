#include "tools/info/self_test/child.h"

#include "common/support/text.h"

#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <optional>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace davit::self_test {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Takes the place of a pipe, which a process that outlives the child could keep open.
class Capture {
public:
  Capture() = default;
  Capture(const Capture &) = delete;
  Capture &operator=(const Capture &) = delete;
  ~Capture() { close(file_); }

  int file() const { return file_; }
  /// Its end, if there is much.
  std::string text() const {
    constexpr off_t kMostBytes = 1 << 20;
    const off_t size = std::max<off_t>(lseek(file_, 0, SEEK_END), 0);
    std::string text(std::min(size, kMostBytes), '\0');
    const off_t first = size - static_cast<off_t>(text.size());
    text.resize(std::max<ssize_t>(pread(file_, text.data(), text.size(), first), 0));
    return text;
  }

private:
  int file_ = memfd_create("davit-self-test", MFD_CLOEXEC);
};

[[noreturn]] void become(Command command, const Capture &output, const Capture &errors) {
  setpgid(0, 0);
  // In a group of its own, it does not see the terminal's interrupt.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output.file(), STDOUT_FILENO);
  dup2(errors.file(), STDERR_FILENO);
  for (std::string &variable : command.variables)
    putenv(variable.data());
  std::vector<char *> arguments(command.arguments.size() + 1);
  for (size_t index = 0; std::string &argument : command.arguments)
    arguments[index++] = argument.data();
  execv(arguments[0], arguments.data());
  dprintf(STDERR_FILENO, "cannot run %s: %s\n", arguments[0], std::strerror(errno));
  _exit(127);
}

/// The status, if the child ends in time.
std::optional<int> wait_until(pid_t child, Clock::time_point deadline) {
  for (int status = 0; Clock::now() < deadline; std::this_thread::sleep_for(5ms))
    if (waitpid(child, &status, WNOHANG) == child)
      return status;
  return std::nullopt;
}

} // namespace

Outcome run_child(const Command &command, std::chrono::seconds limit) {
  using enum Outcome::Verdict;
  const Capture output;
  const Capture errors;
  // A launcher may have set this to be ignored, which would discard the child's status.
  std::signal(SIGCHLD, SIG_DFL);
  const Clock::time_point start = Clock::now();
  const pid_t child = fork();
  if (child < 0)
    return {Failed, formatted("cannot start a process: %s", std::strerror(errno))};
  if (child == 0)
    become(command, output, errors);

  const std::optional<int> status = wait_until(child, start + limit);
  Outcome outcome{.seconds = std::chrono::duration<double>(Clock::now() - start).count()};
  if (!status) {
    kill(-child, SIGKILL);
    // A process that is stuck in a kernel's driver may never die.
    const bool died = wait_until(child, Clock::now() + 5s).has_value();
    outcome.verdict = Hung;
    outcome.cause = died ? "stopped at the time limit" : "it cannot even be killed";
  } else if (WIFSIGNALED(*status)) {
    outcome.verdict = Crashed;
    outcome.cause = strsignal(WTERMSIG(*status));
  } else if (WEXITSTATUS(*status) != 0) {
    outcome.cause = formatted("exit status %d", WEXITSTATUS(*status));
  } else {
    outcome.verdict = Passed;
  }
  outcome.output = output.text();
  outcome.errors = errors.text();
  return outcome;
}

} // namespace davit::self_test
