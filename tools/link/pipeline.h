// The steps from Clang's bitcode to a device image, in the order in which build_image runs them.
#pragma once

#include "common/abi/kernel_traits.h"
#include "common/support/status.h"
#include "tools/link/target.h"

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

namespace davit {

/// Returns the encoded image of a program's device code, which is already linked into one module.
Result<std::string> build_image(llvm::Module &program, const Target &target);

enum class Take : uint8_t { Everything, WhatIsNeeded };

/// Links in a bitcode file, whose functions take on the target's processor and keep their linkage.
/// Step 1 takes everything from devicertl-FAMILY.bc.
Status link_library(llvm::Module &module, const std::string &path, const Target &target, Take take);

/// Step 2, in libraries.cpp: defines the C, C++ and math functions that the module calls.
Status link_libraries(llvm::Module &module, const Target &target);

/// One way to run a target region.
struct KernelVariant {
  std::string kernel;   ///< The name in the host's offload entry.
  std::string function; ///< The kernel function in the module; usually the same.
  KernelTraits traits;
};

/// Step 3, in openmp/, on a copy of the program for each shape: specialises the kernels.
///
/// Nothing has been optimised yet, no function is `optnone`, and all but the kernels have the C
/// calling convention. Kernels, and variables that outlive a launch, are external and must stay so.
/// Afterwards each kernel still has Clang's parameters, the first of which (the launch environment)
/// reads as null. Kernels that are not in the result are dropped from this shape.
Result<std::vector<KernelVariant>> lower_openmp(llvm::Module &module, const Target &target,
                                                KernelShape shape);

/// Step 4, which lower_openmp runs when it sees fit: makes every function but the kernels internal,
/// which discards the unused ones, and then runs LLVM's -O3 pipeline without OpenMPOpt.
void optimise(llvm::Module &module, const Target &target);

/// Saves the module if the user asked for that, and makes sure that no step has broken it.
Status checkpoint(const llvm::Module &module, const Target &target, const llvm::Twine &step);

/// Runs LLVM's passes, named as for `opt -passes=`.
void run_passes(llvm::Module &module, const Target &target, llvm::StringRef pipeline);

// The later steps are in lowering.h. They replace calls of
//   extern "C" uint64_t __davit_launch_value(uint32_t constant_launch_value);
// by kernel parameters.
inline constexpr llvm::StringRef kLaunchValueFunction = "__davit_launch_value";

bool is_kernel(const llvm::Function &function);

} // namespace davit
