// davit-run: starts a program so that it finds Davit's libomptarget before any other.
#include "common/support/settings.h"
#include "common/support/text.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace davit {
namespace {

constexpr const char *kUsage = R"(Usage: davit-run [OPTION...] [--] PROGRAM [ARGUMENT...]

Runs an OpenMP program on Davit, even one that stock Clang 19 to 23 built. A program
from Clang 16 keeps LLVM's runtime, and gets Davit's AMD and host plugins. One that offloads
through any other runtime is ended, with status 126.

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

std::string value_of(const char *variable) {
  const char *value = std::getenv(variable);
  return value ? value : "";
}

/// Leaves no empty entry, which would mean the working folder.
void set_list(const char *variable, const std::string &first, const std::string &second) {
  setenv(variable, (first + (first.empty() || second.empty() ? "" : ":") + second).c_str(), 1);
}

void put_davit_first(const std::string &lib) {
  set_list("LD_LIBRARY_PATH", lib + ":" + lib + "/davit/llvm16", value_of("LD_LIBRARY_PATH"));
  // A space would end the entry, so the library path must then find the guard.
  const std::string folder = lib.find(' ') == std::string::npos ? lib + "/" : "";
  set_list("LD_PRELOAD", value_of("LD_PRELOAD"), folder + "libdavit-run-guard.so");
}

/// The loader ignores both variables for such a program.
bool gains_privileges(std::string program) {
  if (const char *folders = std::getenv("PATH"); folders && program.find('/') == std::string::npos)
    for (const std::string_view folder : split(folders, ':'))
      if (const auto file = std::filesystem::path(folder) / program;
          access(file.c_str(), X_OK) == 0) {
        program = file;
        break;
      }
  struct stat file{};
  return stat(program.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
         ((file.st_mode & S_ISUID && file.st_uid != getuid()) ||
          (file.st_mode & S_ISGID && file.st_gid != getgid()));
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
  if (gains_privileges(*arguments)) {
    std::fprintf(stderr,
                 "davit-run: error: %s is setuid or setgid, so its runtime cannot be replaced; "
                 "link it with davit-cc, and start it directly\n",
                 *arguments);
    return kCannotRun;
  }
  put_davit_first(std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
                  "lib");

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
