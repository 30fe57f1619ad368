// Allocations. Device memory has addresses that the host cannot touch, as on a discrete GPU.
#pragma once

#include "test/drivers/level_zero_sim/objects.h"
#include "test/drivers/level_zero_sim/protocol.h"

namespace ze_sim {

struct Arena {
  int file;
  char *addresses; ///< What the program and kernels see. Only host and shared memory is open here.
  char *contents;  ///< The same file again, all open, for the driver's own copies.
};

const Arena &arena();

/// Checks that a command may name these bytes, and says where the driver can reach them. Memory
/// that is no allocation stays where it is; only a copy may name it.
char *locate(const Object &context, const void *address, size_t size);

/// A kernel's addresses are integers, so it could reach any allocation. Each must be resident or be
/// of a kind that the kernel declares. Shared memory need not: undeclared, it is stale.
void require_reachable(const Object &context, ze_device_handle_t device,
                       ze_kernel_indirect_access_flags_t declared);

/// In whole pages.
std::vector<Range> host_allocations();

ze_result_t make_resident(ze_context_handle_t context, ze_device_handle_t device, void *address,
                          size_t size);

} // namespace ze_sim
