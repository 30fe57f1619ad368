// The device images that Clang embedded in a program or a shared library.
#pragma once

#include "common/support/status.h"

#include <string>
#include <string_view>
#include <vector>

namespace davit {

struct EmbeddedImage {
  std::string_view triple;
  std::string_view arch; ///< Empty for targets that have only one.
  std::string_view bytes;
};

/// Maps the file for the rest of the process's life; the result points into it.
Result<std::vector<EmbeddedImage>> read_embedded_images(const std::string &path);

} // namespace davit
