// Names things as the user's source does, for messages.
#pragma once

#include <llvm/IR/Module.h>

#include <string>

namespace davit {

/// "'area(double)'", "the target region in 'main' at line 12".
std::string describe(const llvm::GlobalValue &value);

/// Makes the instruction remember its function, and its file and line if they are known, wherever
/// it is inlined later and after debug information has gone.
void remember_origin(llvm::Instruction &instruction);
/// Likewise for the instructions of a function that have no origin of their own.
void remember_origin(llvm::Function &function);
/// "'area(double)' (shapes.c:40)".
std::string describe_origin(const llvm::Instruction &instruction);
/// "shapes.c:40" for a function whose origin was remembered; otherwise "davit-link".
llvm::StringRef place_of(const llvm::Function &function);

} // namespace davit
