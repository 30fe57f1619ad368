// davit-run: starts a program so that it finds Davit's libomptarget before any other.
#include "common/support/settings.h"
#include "common/support/text.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <unistd.h>

namespace davit {
namespace {

constexpr const char *kUsage = R"(Usage: davit-run [OPTION...] [--] PROGRAM [ARGUMENT...]

Runs an OpenMP program on Davit, even one that stock Clang 22 or 19 built. A program
from Clang 16 keeps LLVM's runtime, and gets Davit's AMD and host plugins.

  --profile  print the time of each target region and the traffic of each variable at exit
  --check    report mapping mistakes, and exit with a failure if there are errors
  --help     print this text
  --version  print Davit's version
)";

// As env and timeout use them, so that they differ from a program's usual statuses.
constexpr int kMisused = 125;
constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

int misused(const std::string &problem) {
  std::fprintf(stderr, "davit-run: error: %s; see davit-run --help\n", problem.c_str());
  return kMisused;
}

int run(char **arguments) {
  bool profile = false;
  bool check = false;
  while (*arguments && **arguments == '-') {
    const std::string_view option = *arguments++;
    if (option == "--")
      break;
    if (option == "--help" || option == "-h")
      return std::fputs(kUsage, stdout) < 0;
    if (option == "--version")
      return std::puts("davit-run (Davit) " DAVIT_VERSION) < 0;
    if (option != "--profile" && option != "--check")
      return misused("there is no option " + std::string(option));
    (option == "--profile" ? profile : check) = true;
  }
  if (!*arguments)
    return misused("name a program to run");

  if (profile || check)
    setenv(settings::kReport.name, !check ? "profile" : profile ? "profile,check" : "check", 1);
  const std::filesystem::path lib =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib";
  std::string path = formatted("%s:%s/davit/llvm16", lib.c_str(), lib.c_str());
  // An empty entry would mean the working folder.
  if (const char *others = std::getenv("LD_LIBRARY_PATH"); others && *others)
    path += formatted(":%s", others);
  setenv("LD_LIBRARY_PATH", path.c_str(), 1);

  execvp(*arguments, arguments);
  const int error = errno;
  const bool is_here = error == ENOENT && access(*arguments, X_OK) == 0 && !strchr(*arguments, '/');
  std::fprintf(stderr, "davit-run: error: cannot run %s: %s%s\n", *arguments, std::strerror(error),
               is_here ? formatted("; did you mean ./%s?", *arguments).c_str() : "");
  return error == ENOENT ? kNotFound : kCannotRun;
}

} // namespace
} // namespace davit

int main(int /*argc*/, char **argv) { return davit::run(argv + 1); }
