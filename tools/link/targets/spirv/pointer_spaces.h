// Finds the address spaces into which each generic pointer of a module may point.
#pragma once

#include "tools/link/ir/call_graph.h"

namespace davit {

/// A set of address spaces.
using Spaces = uint8_t;
constexpr Spaces only(unsigned space) { return 1 << space; }

/// The address that a load, a store or an atomic operation uses; null for any other instruction.
llvm::Use *accessed_pointer(llvm::Instruction &instruction);

/// The module must have no constant expression, and no call but of its functions and of built-ins.
class PointerSpaces {
public:
  explicit PointerSpaces(llvm::Module &module);
  Spaces of(const llvm::Value *pointer) const { return in_any_kernel_.lookup(pointer); }

private:
  llvm::DenseMap<const llvm::Value *, Spaces> in_any_kernel_;
};

} // namespace davit
