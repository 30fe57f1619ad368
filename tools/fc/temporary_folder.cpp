// A signal handler could not remove the folder while Flang still writes into it. So a process of
// its own does, when it is told to or when all the others have gone.
#include "tools/fc/temporary_folder.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

namespace davit::fc {
namespace {

void remove_folder(const std::string &folder) {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

[[noreturn]] void remove_after_work(const std::string &folder, int channel) {
  // Out of reach of what is sent to the build's process group, which need not wait for it either.
  setsid();
  for (const int file : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (file != channel)
      close(file);
  for (char word = 0; read(channel, &word, 1) < 0 && errno == EINTR;) {
  }
  remove_folder(folder);
  _exit(0);
}

} // namespace

Result<int> with_temporary_folder(const std::function<Result<int>(const std::string &)> &work) {
  llvm::SmallString<128> path;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("davit-fc", path))
    return failure("cannot make a temporary folder: %s; set TMPDIR to one that can be written",
                   error.message().c_str());
  const std::string folder(path);
  int channel[2];
  const pid_t remover = socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0 ? fork() : -1;
  if (remover < 0) {
    Status problem = failure("cannot start a process: %s", std::strerror(errno));
    remove_folder(folder);
    return problem;
  }
  if (remover == 0) {
    close(channel[1]);
    remove_after_work(folder, channel[0]);
  }
  close(channel[0]);

  Result<int> result = work(folder);
  // Closing would not do: a linker may have left a process behind that has inherited this end.
  shutdown(channel[1], SHUT_WR);
  waitpid(remover, nullptr, 0);
  close(channel[1]);
  return result;
}

} // namespace davit::fc
