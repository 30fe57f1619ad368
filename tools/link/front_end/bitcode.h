// Reads the program's bitcode and Davit's libraries, and links them into one module.
#pragma once

#include "tools/link/ir/rewrite.h"
#include "tools/link/ir/target.h"

namespace davit {

/// Links files of bitcode or IR, and what they need from archives of such files.
Result<std::unique_ptr<llvm::Module>>
link_inputs(llvm::LLVMContext &context, llvm::ArrayRef<std::string> paths, const Target &target);

bool is_trap(const llvm::Instruction &instruction);

/// Leaves only the functions and variables that they stand for.
void resolve_aliases(llvm::Module &module);

enum class Take : uint8_t { Everything, WhatIsNeeded };

/// Links in a bitcode file, whose functions take on the target's processor and keep their linkage.
/// Gives those that it defined.
Result<Functions> link_library(llvm::Module &module, const std::string &path, const Target &target,
                               Take take);

} // namespace davit
