// -fsanitize=offload for the targets of davit-link.
#pragma once

#include "tools/link/openmp/program.h"

namespace davit {

/// Leaves room for the checks, and turns off the variants that they would defeat.
Status adapt_to_checks(Target &target);
/// For a program without the option: removes what the allocators would tell the checks.
void drop_heap_notes(llvm::Module &module);
/// Puts a check before each access of memory that threads share, once teams are the hardware's.
Status add_checks(Program &program);

} // namespace davit
