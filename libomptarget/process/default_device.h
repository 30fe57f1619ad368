// libomp keeps the default device, and starts it at 0. On an MPI rank it should start at a number
// that depends on the devices, which are not known until the drivers start, at first use. So there
// the program's calls of omp_get_default_device and omp_set_default_device come through Davit.
#pragma once

namespace davit::default_device {

bool probe();
/// Until a task sets a default device, `choose` gives it, to the program and to this library alike.
bool defer_to(int (*choose)());

/// libomp's allocators pass the default device, as libomp keeps it, to a `function` that programs
/// call too. This gives the device that is meant.
int meant_by(int number, const char *function, const void *return_address);

} // namespace davit::default_device
