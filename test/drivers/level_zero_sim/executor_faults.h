// How the executor ends when a kernel does what a GPU would fault on.
#pragma once

#include "test/drivers/level_zero_sim/protocol.h"

namespace ze_sim {

void catch_faults();

/// Makes an atomic operation fault, if it is the first write to its page since this call.
void forbid_atomics(Range range);

} // namespace ze_sim
