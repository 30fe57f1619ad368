// Clang maps a const global `tofrom` like any other variable, and copying it back would fault.
#pragma once

#include <cstdint>

namespace davit {

/// Looks at the binaries that are loaded now.
void note_read_only_memory();
/// Whether the address is in a read-only part of a binary that was noted and is still loaded.
bool is_read_only(uintptr_t address);
/// Asks the kernel, so it knows any memory but is slow. It writes the byte that is there.
bool refuses_writes(uintptr_t address);

} // namespace davit
