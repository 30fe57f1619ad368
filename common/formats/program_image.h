// A device image as found in a program: Davit's own, or one that stock Clang and LLVM linked.
#pragma once

#include "common/formats/image.h"
#include "common/support/status.h"

#include <optional>
#include <string>
#include <string_view>

namespace davit {

struct ProgramImage {
  /// Absent for a stock image, whose one module holds its variables and LLVM's device runtime.
  std::optional<Image> own;
  /// The module by which to ask a device whether it can run this image.
  davit_code code{};

  /// "spirv64", "sm_90", "host", "an AMD GPU".
  std::string target() const;
};

/// The result points into `bytes`.
Result<ProgramImage> read_program_image(std::string_view bytes);

inline davit_code code_of(const Image::Module &module) {
  return {static_cast<davit_code_format>(module.format), module.code.data(), module.code.size()};
}

} // namespace davit
