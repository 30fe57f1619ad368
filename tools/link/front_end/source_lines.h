// Keeps source lines through all stages, for line tables and for the sanitizer.
//
// In between, instructions have locations but functions have no debug information. So a stage may
// move, copy and merge code freely, and the result is the same as without lines.
#pragma once

#include <llvm/IR/Module.h>

namespace davit {

/// The flag of a module of which some part was compiled with -g.
inline constexpr llvm::StringRef kLineTables = "davit-line-tables";

/// A location's column says what the program does there. LLVM makes it 0 where it merges two.
enum LineRole : uint8_t { kMerged, kOtherCode, kOwnAccess, kConstantStore, kSynchronisation };

/// Removes all debug information, but for the lines if they are to be kept.
void reduce_to_lines(llvm::Module &module, bool keeps_lines);
/// After that, in a program for the sanitizer: the shared variable that an access was of, or empty.
llvm::StringRef variable_at(const llvm::Instruction &access);
/// Before code is emitted: makes proper line tables of them, or removes them.
void finish_line_tables(llvm::Module &module);

} // namespace davit
