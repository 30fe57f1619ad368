// The parts of davit-link that belong to the device's C library; link_libraries is in pipeline.h.
#pragma once

#include "tools/link/target.h"

#include <llvm/IR/Module.h>

#include <string>

namespace davit {

/// Marks the C library's functions, whose loops never wait for another thread.
inline constexpr llvm::StringRef kNeverWaits = "davit-never-waits";

/// Clang's headers define an inline `new` that returns null when the heap is full, which no caller
/// expects. This makes way for the library's. Runs while functions still have their linkage.
void discard_inline_new(llvm::Module &module);

/// Gives meaning to __davit_stop_thread, which a failed assert, abort or trap calls, so that the
/// whole kernel still ends. Runs after lower_openmp and before launch values are lowered. The
/// module must by then have no indirect calls, and on SPIR-V no recursion.
void end_failed_threads(llvm::Module &module, const Target &target);

/// The last step for AMD GPUs. Their lanes leave a loop or a kernel only together, so a lane on its
/// way to fail would wait for the others, who may wait for its lock. This keeps each failure on the
/// common path, where it runs at once.
void fail_without_delay(llvm::Module &module);

/// What to tell a user whose program needs the undefined `symbol`; empty if nothing is known.
std::string missing_library_remedy(llvm::StringRef symbol);

} // namespace davit
