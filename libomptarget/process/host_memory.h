// Looks at addresses that the program has named, and that need not be valid.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace davit {

/// Empty unless all of it can be read.
std::vector<char> read_host_memory(uintptr_t address, uint64_t bytes);
/// Whether this is the process's ordinary memory, and not a driver's or a device image's.
bool is_ordinary_host_memory(uintptr_t address);
/// In the form that addr2line takes, since a routine is not told its source line.
std::string caller_of(const void *return_address);

} // namespace davit
