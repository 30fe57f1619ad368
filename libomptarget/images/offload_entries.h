// The table in which the compiler lists a binary's kernels, variables and requirements.
#pragma once

#include "common/abi/fortran_abi.h"
#include "common/support/status.h"
#include "libomptarget/support/clang_abi.h"

#include <vector>

namespace davit {

/// Its pointers are into the binary.
struct OffloadEntry {
  const void *address;
  const char *name;
  uint64_t size;
};

struct OffloadEntries {
  std::vector<OffloadEntry> kernels;
  std::vector<OffloadEntry> variables;
  /// The image has a variable of this name that holds the function's address on the device.
  std::vector<OffloadEntry> indirect_functions;
  uint64_t requirements = 0;
  const fortran::HostRuntime *fortran_runtime = nullptr; ///< If its regions print or stop.
};

/// Reads the layouts of Clang 19 and of Clang 20 to 23.
Result<OffloadEntries> read_offload_entries(const BinaryDescriptor &binary);

} // namespace davit
