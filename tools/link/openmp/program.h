// The stages that turn Clang's OpenMP kernels into plain ones. docs/device-code.md describes the
// execution model that they build, and driver/verifier.cpp what holds after each.
#pragma once

#include "common/abi/kernel_traits.h"
#include "common/abi/launch_facts.h"
#include "common/abi/openmp_abi.h"
#include "common/abi/workspace.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/target.h"

#include <llvm/ADT/StringSet.h>

namespace davit {

/// How the threads of a group run a kernel.
enum class Mode : uint8_t {
  /// Each runs it from start to end: teams have one thread, or it is an ompx_bare kernel.
  Independent,
  /// SPMD or generic mode, whose forks and barriers are the hardware's barrier.
  Hardware,
  /// Forks and barriers are in software. This is the general form.
  Cooperative
};

struct Kernel {
  llvm::Function *function = nullptr;
  KernelTraits traits;
  WorkspaceNeeds workspace;
  LaunchFacts facts;
  llvm::Function *general = nullptr; ///< Of a specialised variant: the kernel that it is a copy of.
  Mode mode = Mode::Hardware;
  unsigned effects = 0; ///< Of all entry points that it reaches: see clang_abi.h.
  bool has_regions = false;
  bool has_whole_regions = false; ///< Each has all the threads of the group.
  unsigned distribute_loops = 0;
  bool has_other_loops = false;  ///< That threads share, and that were not rebuilt.
  bool asks_for_threads = false; ///< By a clause or a call inside the region.
  bool may_wait = false;         ///< For another thread, other than at a barrier.
};

/// The program, being specialised for one shape.
struct Program {
  llvm::Module &module;
  const Target &target;
  KernelShape shape = KernelShape::Gpu;
  /// The kernels that may wait, if another shape has found that out already.
  const llvm::StringSet<> &waiting_kernels;
  std::vector<Kernel> kernels;

  bool is_on(Optimisation which) const { return target.switches.is_on(which); }
  bool apply(Optimisation which, const llvm::Function &where, const char *obstacle) const {
    return target.switches.apply(which, where, obstacle);
  }
};

/// constructs.cpp: lists the kernels, and replaces Clang's calls that pass functions and lists by
/// direct calls and values that the optimiser can see through.
void lower_constructs(Program &program);
/// contexts.cpp: settles for each function whether a leader, a team or a lone thread runs it.
void settle_contexts(Program &program);
/// modes.cpp: simplifies the code, finds where threads wait, and gives each kernel its mode.
void choose_modes(Program &program);
/// placement.cpp: takes off the stack each variable that cannot stay there.
void place_variables(Program &program);
/// teams.cpp: makes a whole group of threads run each kernel, which was written for one.
void form_teams(Program &program);

/// The calls by which a function starts a parallel region on its team.
inline std::vector<llvm::CallInst *> forks_of(llvm::Function &function) {
  return calls_in(function,
                  [](llvm::Function *callee) { return callee->hasFnAttribute(kTeamRegion); });
}

inline bool has_whole_group(const llvm::Function &region) {
  return region.getFnAttribute(kTeamRegion).getValueAsString() == kWholeGroup;
}

} // namespace davit
