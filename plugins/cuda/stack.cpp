#include "plugins/cuda/stack.h"

#include "common/formats/nvidia_stack.h"
#include "common/support/settings.h"
#include "common/support/text.h"

namespace davit::cuda {

Status reserve_stack(const davit_code &code) {
  // The driver reserves the limit for every thread that the GPU can hold, which takes gigabytes.
  // It raises the limit itself for a kernel whose need it knows.
  const bool needed = has_dynamic_stack(code), requested = settings::kStackSize.is_set();
  // A cubin does not show that it uses alloca, so there the user's word counts.
  if (!needed && !(requested && code.format != DAVIT_CODE_PTX))
    return {};
  const uint64_t wanted = settings::kStackSize.number();
  size_t limit = 0;
  DAVIT_TRY(CU_CALL(WAITS, cuCtxGetLimit, &limit, CU_LIMIT_STACK_SIZE));
  if (limit >= wanted)
    return {};
  Status status = CU_CALL(WAITS, cuCtxSetLimit, CU_LIMIT_STACK_SIZE, wanted)
                      .within("NVIDIA's driver cannot give each thread a stack of " +
                              readable_bytes(wanted) + " (lower LIBOMPTARGET_STACK_SIZE)");
  if (status.ok() || (needed && requested))
    return status;
  // The stack that there is may well be enough.
  trace("%s", status.text().c_str());
  return {};
}

} // namespace davit::cuda
