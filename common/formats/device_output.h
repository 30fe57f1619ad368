// Turns what a kernel left in its Output buffer into text.
#pragma once

#include "common/abi/output_abi.h"

#include <cstddef>
#include <string>
#include <string_view>

namespace davit {

struct DeviceOutput {
  std::string text;       ///< For standard output.
  std::string failure;    ///< Not empty after a trap, an abort or a failed assertion.
  uint64_t dropped = 0;   ///< Calls of printf that found the buffer full.
  std::string error_text; ///< For standard error.
};

/// How much of the buffer to fetch, the header included; 0 if nothing happened.
size_t output_bytes_used(const OutputHeader &header);

/// `buffer` may hold anything, since a faulty kernel can overwrite it. `overflow` has the
/// records that came after it.
DeviceOutput decode_output(std::string_view buffer, std::string_view overflow = {});

} // namespace davit
