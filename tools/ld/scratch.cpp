#include "tools/ld/scratch.h"

#include "common/support/files.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Signals.h>

#include <unistd.h>

#include <algorithm>
#include <cstring>

using namespace llvm;

namespace davit::ld {

Scratch::~Scratch() {
  for (const std::string &path : paths_)
    unlink(path.c_str());
}

Result<std::string> Scratch::add(std::string_view about, std::string_view suffix,
                                 std::string_view contents) {
  std::string stem(about.substr(about.rfind('/') + 1, 100));
  std::ranges::replace_if(stem, [](unsigned char c) { return !std::isalnum(c) && c != '.'; }, '_');
  int file = -1;
  SmallString<128> path;
  if (const std::error_code error =
          keep_ ? sys::fs::createUniqueFile(stem + "-%%%%%%." + suffix, file, path)
                : sys::fs::createTemporaryFile(stem, suffix, file, path))
    return failure("cannot make a temporary file: %s; set TMPDIR to a folder that can be written",
                   error.message().c_str());
  if (!keep_) {
    paths_.emplace_back(path);
    sys::RemoveFileOnSignal(path);
  }
  Status written = write_all(file, contents)
                       ? Status()
                       : failure("cannot write %s: %s", path.c_str(), std::strerror(errno));
  close(file);
  DAVIT_TRY(std::move(written));
  return std::string(path);
}

} // namespace davit::ld
