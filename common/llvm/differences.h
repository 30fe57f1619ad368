// All that differs between LLVM 22 and 23 for the compiler's tools. They are written for the
// interfaces of the newer, and for the IR of the older.
#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Instructions.h>

#if LLVM_VERSION_MAJOR >= 23
#include <llvm/TargetParser/AMDGPUTargetParser.h>
#else
#include <llvm/TargetParser/TargetParser.h>

namespace llvm {

struct UncondBrInst : BranchInst {
  static bool classof(const Value *value) {
    return isa<BranchInst>(value) && cast<BranchInst>(value)->isUnconditional();
  }
};

struct CondBrInst : BranchInst {
  static bool classof(const Value *value) {
    return isa<BranchInst>(value) && cast<BranchInst>(value)->isConditional();
  }
  // NOLINTNEXTLINE(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)
  static CondBrInst *Create(Value *condition, BasicBlock *if_true, BasicBlock *if_false) {
    return cast<CondBrInst>(BranchInst::Create(if_true, if_false, condition));
  }
};

} // namespace llvm
#endif

namespace davit {

/// What one version of Clang emits for OpenMP.
struct ClangVersion {
  unsigned major = LLVM_VERSION_MAJOR;

  /// Otherwise the launch environment is a kernel's first parameter, and the host's code has no map
  /// item and no parameter for it.
  constexpr bool passes_launch_environment_last() const { return major >= 23; }
  /// On a GPU, `distribute parallel for` with a reduction and no schedule is then a single loop.
  constexpr bool fuses_schedules() const { return major >= 23; }
  /// A collapsed loop that depends on a dependent one then has `upper - lower + 1` iterations.
  constexpr bool counts_inner_triangles_without_step() const { return major >= 23; }
};

inline constexpr ClangVersion kOwnClang;
inline constexpr uint64_t kFusedSchedule = 93;
/// Clang 23 passes each function pointer and virtual table through this before it uses it.
inline constexpr const char *kPointerLookup = "__llvm_omp_indirect_call_lookup";

struct ReductionEntry {
  const char *name;
  unsigned list; ///< Which argument it is. The helper that shuffles comes next.
};

inline constexpr ReductionEntry kTeamReduction{"__kmpc_nvptx_parallel_reduce_nowait_v2", 2};
inline constexpr ReductionEntry kTeamsReduction22{"__kmpc_nvptx_teams_reduce_nowait_v2", 4};
inline constexpr ReductionEntry kTeamsReduction23{"__kmpc_gpu_xteam_reduce_nowait", 1};
inline constexpr ReductionEntry kReductions[] = {kTeamReduction, kTeamsReduction22,
                                                 kTeamsReduction23};

} // namespace davit
