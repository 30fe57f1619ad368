// The parts that decide where variables live, before and within place_variables.
#pragma once

#include "tools/link/ir/call_graph.h"
#include "tools/link/openmp/program.h"

namespace davit {

/// A GPU reserves stack for every thread that it could hold, though only leaders use this.
inline constexpr uint64_t kLargestOnLeaderStack = 1 << 10;

/// captures.cpp: says whether there were any.
bool pass_captures_by_value(llvm::Function &kernel);

/// stack_arrays.cpp: makes an ordinary variable of each array whose size has turned out to be a
/// constant, and of which only one exists at a time. Says whether there were any.
bool fix_arrays_of_constant_size(const Program &program);
/// stack_arrays.cpp: puts all the other arrays of run-time size on the stack in the workspace.
/// Gives the functions that it changed.
Functions lower_stack_arrays(llvm::Module &module);

/// stack_estimate.cpp: says how large those arrays will be, as far as the captures tell.
void estimate_stacks(Program &program, const CallGraph &graph);

/// private_atomics.cpp: makes plain the atomic operations on stack variables.
void lower_private_atomics(llvm::Module &module);

} // namespace davit
