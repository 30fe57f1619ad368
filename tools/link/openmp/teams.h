// The three ways in which form_teams makes a group run a kernel that is written for its first
// thread, the leader. Each hardware barrier that they leave is reached by all threads of the group.
#pragma once

#include "tools/link/openmp/program.h"

namespace davit {

/// False, with the kernel's meaning unchanged, if it cannot have that mode.
bool build_spmd_mode(const Program &program, llvm::Function &kernel,
                     llvm::ArrayRef<llvm::CallInst *> forks);
void build_generic_mode(llvm::Function &kernel, llvm::ArrayRef<llvm::CallInst *> forks);
/// For all the kernels that have that mode.
void build_cooperative_mode(Program &program);

/// team_size.cpp: runs before modes are chosen.
void size_groups_by_regions(Program &program);
/// barrier_removal.cpp
void remove_needless_barriers(const Program &program, llvm::Function &kernel);

/// On AMD GPUs, the group's size is read from constant memory.
bool reads_constant(const llvm::Instruction &instruction);

} // namespace davit
