// The file in memory through which the dynamic loader opens a host image.
#pragma once

#include "common/support/status.h"

#include <string>
#include <string_view>
#include <sys/types.h>

namespace davit::host_plugin {

/// The program knows nothing of its descriptor, and may close it and reuse the number.
class ImageFile {
public:
  ImageFile() = default;
  ImageFile(const ImageFile &) = delete;
  ImageFile &operator=(const ImageFile &) = delete;
  ~ImageFile();

  Status create(std::string_view image);
  /// A path that no loaded library has.
  std::string unique_path() const;

private:
  int descriptor_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

} // namespace davit::host_plugin
