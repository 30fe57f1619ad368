// This process's place in an MPI job, as Open MPI, MPICH, MVAPICH and Slurm announce it.
#pragma once

#include <cstdint>
#include <optional>

namespace davit {

std::optional<uint32_t> world_rank();
/// The rank among the processes on this node.
std::optional<uint32_t> local_rank();

} // namespace davit
