// What holds after each stage. A broken invariant is a bug in Davit, and is reported as one, with
// the function's name, before it can become a wrong answer.
#pragma once

#include "tools/link/ir/target.h"

#include <llvm/IR/Module.h>

namespace davit {

/// In order. What holds after one stage also holds after the later ones, unless it is about a
/// marker that they consume.
enum class Stage : uint8_t {
  Linked,
  Constructs,
  Contexts,
  Modes,
  Placement,
  Teams,
  CallStack,
  Variants,
  Optimised,
  Lowered
};

/// Saves the module if the user asked for that, and checks it. `shape` is empty before there are
/// any.
Status checkpoint(llvm::Module &module, const Target &target, llvm::StringRef shape, Stage stage);

/// Checks only that stage's own invariant.
Status verify(llvm::Module &module, const Target &target, Stage stage);

} // namespace davit
