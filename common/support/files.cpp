#include "common/support/files.h"

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace davit {

std::string read_small_file(const std::string &path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return {};
  std::string bytes(size_t{16} << 10, 0);
  size_t size = 0;
  // The kernel's own files come a piece at a time.
  for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(file, &bytes[size], bytes.size() - size))) > 0;)
    size += got;
  close(file);
  bytes.resize(size);
  return bytes;
}

bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size()));
    if (written < 0)
      return false;
    bytes.remove_prefix(written);
  }
  return true;
}

} // namespace davit
