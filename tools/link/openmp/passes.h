// The steps of lower_openmp. docs/device-code.md describes the execution model that they build.
#pragma once

#include "common/abi/kernel_traits.h"
#include "common/abi/openmp_abi.h"
#include "tools/link/ir.h"
#include "tools/link/pipeline.h"

namespace davit {

// calls.cpp: finding and making calls.

/// The callee's name; empty for anything but a direct call.
llvm::StringRef callee_name(const llvm::Value *value);
/// The calls of all functions whose name starts with `prefix`.
std::vector<llvm::CallInst *> calls_to(llvm::Module &module, llvm::StringRef prefix);
std::vector<llvm::CallInst *> calls_to(llvm::Function &caller, llvm::StringRef prefix);
/// Calls into the device runtime, converting each argument to its parameter's type.
llvm::CallInst *call_runtime(llvm::IRBuilder<> &builder, llvm::StringRef name,
                             llvm::ArrayRef<llvm::Value *> arguments = {});
/// Calls an undefined function that a later step replaces.
llvm::CallInst *call_marker(llvm::IRBuilder<> &builder, llvm::StringRef name, llvm::Type *result,
                            llvm::ArrayRef<llvm::Value *> arguments);
/// The flat address of a new stack variable of the builder's function.
llvm::Value *add_variable(llvm::IRBuilder<> &builder, llvm::Type *type, llvm::Align alignment = {});
/// Replaces `old` and its direct calls by versions with more parameters, passing poison for them.
llvm::Function *add_parameters(llvm::Function &old, llvm::ArrayRef<llvm::Type *> types);
/// Computes `value` again at the builder's place, or gives null if `allowed` refuses a step.
llvm::Value *recompute(llvm::IRBuilder<> &builder, llvm::Value *value,
                       llvm::function_ref<bool(llvm::Instruction &)> allowed);
void set_inlined(llvm::Function &function, bool always);

/// Gives each function that needs the runtime's thread state a parameter for it.
void pass_thread_state(llvm::Module &module);

/// From this call on, its function and those it calls use the argument as their thread state.
inline constexpr llvm::StringRef kAdoptThread = "__davit_adopt_thread";

// loops.cpp and constructs.cpp: rewriting Clang's unoptimised code.

struct LoopSummary {
  WorkUnit work_unit = WorkUnit::None;
  bool costly_start = false;
};

/// Rebuilds each statically scheduled loop as one plain loop over the thread's own iterations.
/// In the functions of `threads_as_teams`, a `distribute` loop is spread over all threads.
llvm::DenseMap<llvm::Function *, LoopSummary> rebuild_loops(llvm::Module &module, KernelShape shape,
                                                            const Functions &threads_as_teams);

/// Turns what Clang moved to the heap, in case other threads see it, back into stack variables.
void restore_local_variables(llvm::Module &module);
void lower_constructs(llvm::Module &module, KernelShape shape);

/// Marks the function of a parallel region. Its first parameter is the team's size. The value is
/// the constant of its num_threads clause, or one of the following.
inline constexpr llvm::StringRef kRegion = "davit-region";
inline constexpr llvm::StringRef kDefaultSize = "default";
inline constexpr llvm::StringRef kComputedSize = "computed";
inline constexpr llvm::StringRef kHelperRegion = "helper"; ///< Uses whatever threads there are.

/// Both take a number that is unique to one reduction across teams. The first also takes the size
/// of its value and gives an array with one for each team. The second gives a counter's index.
inline constexpr llvm::StringRef kTeamResults = "__davit_team_results";
inline constexpr llvm::StringRef kTeamCounter = "__davit_team_counter";

// placement.cpp, teams.cpp and turns.cpp: making a whole group of threads run a kernel.

/// Marks the copy of a region that one call in a kernel runs on the group. The value is kWholeGroup
/// if every thread takes part.
inline constexpr llvm::StringRef kTeamRegion = "davit-team-region";
inline constexpr llvm::StringRef kWholeGroup = "whole";
inline constexpr llvm::StringRef kBarrier = "__davit_barrier";

/// The calls of team regions in a kernel.
std::vector<llvm::CallInst *> forks_of(llvm::Function &kernel);

/// Passes by value the kernel's variables that a region only reads. Says whether there were any.
bool pass_captures_by_value(llvm::Function &kernel);
/// Moves the variables that several threads use to group memory or to Scratch.
void place_variables(llvm::Function &kernel, KernelTraits &traits);
llvm::GlobalVariable *add_group_variable(llvm::Module &module, uint64_t bytes,
                                         llvm::Align alignment);
/// Makes plain the atomic operations on stack variables, which GPUs refuse.
void lower_private_atomics(llvm::Module &module);

/// Turns a kernel written for one thread, which calls regions, into one for the whole group.
void form_team(llvm::Function &kernel);
void remove_redundant_barriers(llvm::Function &function);
/// Leaves a kernel with one barrier in one loop, unless each of its barriers runs exactly once.
/// PoCL 7.1 miscompiles barriers under conditions, even uniform ones.
void merge_conditional_barriers(llvm::Function &kernel);

/// Puts every value that crosses a block boundary on the stack, so that edges can be changed.
void demote_registers(llvm::Function &function);
/// Makes threads that move in lock step take turns between setting a lock and unsetting it.
void take_turns_at_locks(llvm::Function &function);

// vectorise.cpp

/// Takes `simd` out of LLVM's hands, as GPUs gain nothing from it, and notes it for the next step.
void set_aside_simd_hints(llvm::Module &module);
/// Vectorises the simple innermost loops of the Cpu shape, which drivers may not do themselves.
void vectorise_loops(llvm::Module &module, const Target &target);

} // namespace davit
