// The stages around OpenMP's, which make a program independent of how a driver treats libraries,
// recursion, failure, variables and kernel parameters. They are the same for every architecture.
#pragma once

#include "common/formats/image.h"
#include "tools/link/openmp/program.h"

#include <deque>

namespace davit {

// libraries.cpp

/// Links the device runtime, and the C, C++ and math functions that the module calls.
Status link_libraries(llvm::Module &module, const Target &target);
/// What to tell a user whose program needs the undefined `symbol`; empty if nothing is known.
std::string missing_library_remedy(const llvm::GlobalValue &symbol);

// cheaper_math.cpp

void release_math_functions(Program &program);

// soft_reals.cpp

/// Leaves no value of a real type that the target lacks. Calls have been inlined once by now, so
/// that constants have met the functions that only the host has.
Status lower_soft_reals(llvm::Module &module, const Target &target);

// call_stack.cpp

/// Moves the calls that may yield or recurse to frames in the workspace, and completes each
/// kernel's account of what it needs there.
void lower_call_stack(Program &program);

// failed_threads.cpp

/// Gives meaning to kStopThread, which a failed assert, abort or trap calls, so that the whole
/// kernel still ends. Gives the kernels that can fail.
Functions end_failed_threads(llvm::Module &module, const Target &target);
/// Not zero once any thread of the launch has failed.
llvm::Value *load_failure(llvm::IRBuilder<> &builder);

// data_segment.cpp

/// Keeps alive the text that an Image points to.
using Strings = std::deque<std::string>;
/// Moves the variables of all shapes of a program into one data segment.
Result<Image::DataSegment> lower_variables(llvm::ArrayRef<llvm::Module *> shapes,
                                           const Target &target, Strings &strings);

// parameters.cpp

using KernelParameters = llvm::StringMap<std::vector<Image::Parameter>>;
/// Gives each kernel one 64-bit parameter for each capture and launch value that it uses, and hands
/// the launch values down to the functions that read them.
Result<KernelParameters> lower_parameters(llvm::Module &module, const Target &target);

} // namespace davit
