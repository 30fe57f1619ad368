// Spreads the MPI ranks of a node over its devices.
#pragma once

namespace davit {

/// Called once, before the program can ask for its default device. Starts no driver.
void spread_ranks_over_devices();

} // namespace davit
