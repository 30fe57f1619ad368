// The size of each thread's stack, which CUDA sets for a whole context.
#pragma once

#include "plugins/cuda/api.h"

namespace davit::cuda {

/// Raises the current context's limit to LIBOMPTARGET_STACK_SIZE, if `code` or the user asks for
/// it.
Status reserve_stack(const davit_code &code);

} // namespace davit::cuda
