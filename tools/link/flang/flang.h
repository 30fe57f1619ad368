// All that is particular to Flang. docs/fortran.md has the outline.
//
// Flang's code for GPUs lacks schedules, tasks and much else, so it is not used. The code that
// would run a region on the host has all of it, and is what each device's code is made from.
#pragma once

#include "tools/link/ir/target.h"

#include <llvm/IR/Module.h>

namespace davit::flang {

struct SplitOptions {
  bool keeps_debug_information = false;
  bool sanitizes = false;
};

/// The device code of a file, in the form that Clang would give it. Both are null if it has none.
struct DeviceCode {
  std::unique_ptr<llvm::Module> for_host_device;
  std::unique_ptr<llvm::Module> for_gpus; ///< Still with the host's triple and layout.
};

/// Repairs the host's module, and takes the device code from it. `fir` and `mlir` are the
/// first and the last that Flang saved of the file.
Result<DeviceCode> split(llvm::Module &host, llvm::StringRef fir, llvm::StringRef mlir,
                         const SplitOptions &options);

/// retarget.cpp: makes a copy of `DeviceCode::for_gpus` one target's.
Status retarget(llvm::Module &module, const Target &target);

} // namespace davit::flang
