// Davit's own optimisations. Without any of them the general form runs, and gives the same results.
#pragma once

#include "common/abi/remark_marks.h"
#include "common/support/status.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Function.h>

#include <bitset>

namespace davit {

enum class Optimisation : uint8_t {
  ArraysOfConstantSize,
  BarrierRemoval,
  CapturesByValue,
  CpuVariant,
  Cubin,
  DisjointArrays,
  GroupMemory,
  HardwareBarriers,
  Loops,
  NativeAtomics,
  ObjectsAsArguments,
  PackedReductions,
  Powers,
  ReadOnlyLoads,
  Reciprocals,
  SinglePass,
  SpmdMode,
  ThreadsAsTeams,
  Unrolling,
  Vectorisation,
  WholeGroup,
  WideAccesses,
  Count
};

class Switches {
public:
  /// Takes the value of --disable=: names with commas between them, or "all".
  Status disable(llvm::StringRef names);
  /// Takes the value of --remarks=, which is empty for both kinds.
  Status show_remarks(llvm::StringRef kind);
  /// One line for each optimisation.
  static std::string help();

  bool is_on(Optimisation which) const { return !disabled_[static_cast<size_t>(which)]; }
  /// Whether to apply the optimisation to `where`. `obstacle` says why the analysis could not prove
  /// it safe or worthwhile, and is null if it did.
  bool apply(Optimisation which, const llvm::Function &where, const char *obstacle) const;

private:
  std::bitset<static_cast<size_t>(Optimisation::Count)> disabled_;
  std::bitset<std::size(kRemarkKinds)> shows_remarks_;
  mutable llvm::StringSet<> remarks_shown_;
};

} // namespace davit
