// Which NVIDIA GPUs a piece of PTX or a cubin runs on.
#pragma once

#include "common/support/status.h"

#include <cstdint>

namespace davit {

/// Why a GPU of compute capability `sm`, such as 90, cannot run `code`.
Status nvidia_accepts(const davit_code &code, uint32_t sm);

} // namespace davit
