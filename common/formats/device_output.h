// Turns what a kernel left in its Output buffer into text.
#pragma once

#include "common/abi/fortran_abi.h"
#include "common/abi/output_abi.h"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace davit {
namespace fortran {

struct OutputStatement {
  struct Part : OutputPart {
    std::string data;
  };
  std::vector<Part> parts; ///< From the one that begins it to the one that ends it.
  size_t text_before = 0;  ///< How much of DeviceOutput::text was printed before it.
};

struct StopStatement {
  int code;
  std::optional<std::string> text;
  bool is_error;
  bool is_quiet;
};

} // namespace fortran

struct DeviceOutput {
  std::string text;       ///< For standard output.
  std::string failure;    ///< Not empty after a trap, an abort or a failed assertion.
  uint64_t dropped = 0;   ///< Calls of printf that found the buffer full.
  std::string error_text; ///< For standard error.
  std::vector<fortran::OutputStatement> statements;
  std::optional<fortran::StopStatement> stop; ///< If that is what the failure was.
};

/// How much of the buffer to fetch, the header included; 0 if nothing happened.
size_t output_bytes_used(const OutputHeader &header);

/// `buffer` may hold anything, since a faulty kernel can overwrite it. `overflow` has the
/// records that came after it.
DeviceOutput decode_output(std::string_view buffer, std::string_view overflow = {});

} // namespace davit
