// How ast/allocate.h tells ir/allocated_variables.cpp which variable comes from which allocator.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace davit::cc {

/// Starts the annotation of a variable. A number follows, and then, after a space, which capture
/// of an outlined function points to the allocator. The last capture is 1.
inline constexpr llvm::StringRef kAllocatedMark = "davit.allocated.";

/// Starts the annotation of a local that holds the allocator. The variable's number follows.
inline constexpr llvm::StringRef kAllocatorMark = "davit.allocator.";

/// Is called with that local's address as its scope ends.
inline constexpr llvm::StringRef kEndOfAllocation = "davit.end_of_allocation";

} // namespace davit::cc
