// The steps around the OpenMP passes, which make a program independent of how a driver treats
// variables, function pointers and kernel parameters. They are the same for every architecture.
#pragma once

#include "common/formats/image.h"
#include "tools/link/pipeline.h"

#include <llvm/ADT/StringMap.h>

#include <deque>

namespace davit {

/// Marks a variable of which all shapes of the program must use the same copy.
inline constexpr llvm::StringRef kOneCopy = "davit-one-copy";
/// Marks a variable that the host can name.
inline constexpr llvm::StringRef kHostVisible = "davit-host-visible";
/// Marks a function that a pointer made by any shape, or by the host, may lead to.
inline constexpr llvm::StringRef kAddressEscapes = "davit-address-escapes";
/// The module flag that says that the program has `declare target indirect` functions.
inline constexpr llvm::StringRef kHostFunctionPointers = "davit-host-function-pointers";
/// davit::fail(const char *), of the device runtime.
inline constexpr llvm::StringRef kFailFunction = "_ZN5davit4failEPKc";

// inputs.cpp

/// Links files of bitcode or IR, and what they need from archives of such files.
Result<std::unique_ptr<llvm::Module>>
link_inputs(llvm::LLVMContext &context, llvm::ArrayRef<std::string> paths, const Target &target);

// prepare.cpp

/// Before any library is linked: keeps only what a kernel or the host can reach, and makes kernels
/// of the global constructors and destructors.
void prepare_program(llvm::Module &module, const Target &target);
/// After the libraries: makes the module safe to copy and to optimise once for each shape.
void prepare_for_shapes(llvm::Module &module);

// optimise.cpp

/// Hides everything but the kernels and the variables marked kOneCopy.
void internalise(llvm::Module &module);
/// Tidies up after lowering, for a fraction of what `optimise` costs.
void clean_up(llvm::Module &module, const Target &target);

// function_pointers.cpp

/// The number that stands for each function's address, in all shapes.
using FunctionIds = llvm::StringMap<uint64_t>;
/// Turns addresses of functions into numbers, and each indirect call into a switch of direct ones.
/// Returns whether there was such a call.
Result<bool> lower_function_pointers(llvm::Module &module, const Target &target, FunctionIds &ids);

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
Result<KernelParameters> lower_parameters(llvm::Module &module);

// target.cpp

/// SPIR-V, PTX or an AMDGPU code object. The module is used up.
Result<std::string> emit_code(llvm::Module &module, const Target &target);

} // namespace davit
