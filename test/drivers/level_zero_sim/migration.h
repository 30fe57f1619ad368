// Shared memory as Intel's driver has it on a discrete GPU: the host and the device each have a
// copy of an allocation, and all of it moves at once. It goes to the device when a command is
// appended, and comes back when the host touches it, whatever the device is doing.
#pragma once

#include "test/drivers/level_zero_sim/protocol.h"

namespace ze_sim {

void start_sharing(Range allocation);
void stop_sharing(void *begin);

/// Moves the shared allocation that holds the address, if one does.
void migrate_to_device(const void *address);
void migrate_all_to_device();

} // namespace ze_sim
