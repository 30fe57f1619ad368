#include "common/discovery/rank.h"

#include "common/support/text.h"

#include <cstdlib>
#include <initializer_list>

namespace davit {
namespace {

std::optional<uint32_t> first_number(std::initializer_list<const char *> variables) {
  for (const char *variable : variables)
    if (const char *value = std::getenv(variable))
      if (const std::optional<uint64_t> number = parse_number(trimmed(value)))
        return static_cast<uint32_t>(*number);
  return std::nullopt;
}

} // namespace

// Slurm comes last: under mpirun inside a job, its variables describe mpirun's own daemon.
std::optional<uint32_t> world_rank() {
  return first_number({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"});
}

std::optional<uint32_t> local_rank() {
  return first_number({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
                       "PALS_LOCAL_RANKID", "SLURM_LOCALID"});
}

} // namespace davit
