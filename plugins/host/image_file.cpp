#include "plugins/host/image_file.h"

#include "common/support/files.h"
#include "common/support/text.h"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace davit::host_plugin {
namespace {

/// Above the numbers that programs count on, such as those of closed standard streams.
constexpr int kLowestDescriptor = 512;

} // namespace

ImageFile::~ImageFile() {
  if (struct stat now{};
      fstat(descriptor_, &now) == 0 && now.st_dev == device_ && now.st_ino == inode_)
    close(descriptor_);
}

Status ImageFile::create(std::string_view image) {
  descriptor_ = memfd_create("davit-host-image", MFD_CLOEXEC);
  if (descriptor_ < 0)
    return driver_failure(DAVIT_ERROR_FAILED, "memfd_create", errno, strerror(errno));
  for (int lowest = kLowestDescriptor; lowest > descriptor_; lowest /= 2)
    if (const int moved = fcntl(descriptor_, F_DUPFD_CLOEXEC, lowest); moved >= 0)
      close(std::exchange(descriptor_, moved));
  struct stat made{};
  fstat(descriptor_, &made);
  device_ = made.st_dev;
  inode_ = made.st_ino;
  if (!write_all(descriptor_, image))
    return driver_failure(DAVIT_ERROR_FAILED, "write", errno, strerror(errno));
  return {};
}

// dlopen takes an already loaded library of the same name for the one asked for, and descriptor
// numbers repeat. So the path spells a serial number in components that change nothing.
std::string ImageFile::unique_path() const {
  static constinit std::atomic<uint64_t> loads = 0;
  // A debugger would take "self" to mean itself, and getpid can differ from the number in /proc.
  char process[32] = {};
  const bool has_number = readlink("/proc/self", process, sizeof process - 1) > 0;
  std::string path = formatted("/proc/%s/fd/", has_number ? process : "self");
  for (uint64_t serial = loads++; serial != 0; serial >>= 1)
    path += serial & 1 ? "./" : "/";
  return path + std::to_string(descriptor_);
}

} // namespace davit::host_plugin
