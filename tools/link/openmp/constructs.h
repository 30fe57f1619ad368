// The parts of lower_constructs. They read Clang's unoptimised code, in which every variable is on
// the stack.
#pragma once

#include "tools/link/front_end/clang_abi.h"
#include "tools/link/ir/call_graph.h"
#include "tools/link/openmp/program.h"

namespace davit {

// survey.cpp

/// Reads what each kernel's source asks for, and drops those that this shape cannot run.
void survey_kernels(Program &program);
/// Whether all that the kernel does is in its `teams` region.
bool only_starts_teams(llvm::Function &kernel);
/// The `teams` regions in which each thread of the grid is to play a team, and how they share.
llvm::DenseMap<llvm::Function *, Sharing> find_threads_as_teams(const Program &program);

// plain_loop.cpp

/// Whether the instruction has no effect that the program could see from another thread.
bool is_private(const llvm::Instruction &instruction);
/// Whether a region's effects are only those of the iterations of its one loop.
bool only_shares_a_loop(llvm::Function &region);
/// For such a region: whether an iteration can tell which others its thread has run.
bool carries_private_state(llvm::Function &region);

// target_variables.cpp

/// Gives all teams one copy of each private variable of a target region that they may write.
void share_target_variables(Kernel &kernel);

// loops.cpp

struct LoopSummary {
  WorkUnit work_unit = WorkUnit::None;
  bool costly_start = false;
  unsigned distribute_loops = 0;
  bool has_other_loops = false;
  /// Some `distribute` loop does not stride over the threads of the whole grid.
  bool is_tied_to_teams = false;

  void operator|=(const LoopSummary &other) {
    work_unit = std::max(work_unit, other.work_unit);
    costly_start |= other.costly_start;
    distribute_loops = std::min(distribute_loops + other.distribute_loops, 2U);
    has_other_loops |= other.has_other_loops;
    is_tied_to_teams |= other.is_tied_to_teams;
  }
};

/// Rebuilds each statically scheduled loop as one plain loop over the thread's own iterations.
llvm::DenseMap<llvm::Function *, LoopSummary>
rebuild_loops(const Program &program,
              const llvm::DenseMap<llvm::Function *, Sharing> &threads_as_teams);

// regions.cpp

void lower_parallel_regions(Program &program);
/// How many threads the region gets that Clang's call starts.
llvm::Value *team_size_of(llvm::IRBuilder<> &builder, llvm::CallInst &parallel);
/// Calls `body`, whose first two parameters point to thread numbers, as a parallel region.
void call_as_region(llvm::IRBuilder<> &site, llvm::Function &body, llvm::StringRef sizing,
                    llvm::Value *size, llvm::ArrayRef<llvm::Value *> captures);
/// A new void function that is always inlined. The builder is left at its start.
llvm::Function *add_helper(llvm::IRBuilder<> &builder, llvm::Function &model,
                           const llvm::Twine &suffix, llvm::ArrayRef<llvm::Type *> parameters);

void lower_reductions(Program &program);
void lower_tasks(llvm::Module &module);

// thread_state.cpp

/// Gives each function that needs the runtime's thread state a parameter for it.
void pass_thread_state(llvm::Module &module);

} // namespace davit
