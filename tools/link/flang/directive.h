// A directive's call of the offload runtime in the host's code, with its list of map items.
#pragma once

#include "tools/link/flang/notes.h"
#include "tools/link/ir/calls.h"

#include <llvm/Frontend/OpenMP/OMPConstants.h>

namespace davit::flang {

namespace map {
using Flags = llvm::omp::OpenMPOffloadMappingFlags;
inline constexpr auto kTo = uint64_t(Flags::OMP_MAP_TO);
inline constexpr auto kFrom = uint64_t(Flags::OMP_MAP_FROM);
inline constexpr auto kAlways = uint64_t(Flags::OMP_MAP_ALWAYS);
inline constexpr auto kPointerAndObject = uint64_t(Flags::OMP_MAP_PTR_AND_OBJ);
inline constexpr auto kKernelArgument = uint64_t(Flags::OMP_MAP_TARGET_PARAM);
inline constexpr auto kReturnAddress = uint64_t(Flags::OMP_MAP_RETURN_PARAM);
inline constexpr auto kPrivate = uint64_t(Flags::OMP_MAP_PRIVATE);
inline constexpr auto kLiteral = uint64_t(Flags::OMP_MAP_LITERAL);
inline constexpr auto kImplicit = uint64_t(Flags::OMP_MAP_IMPLICIT);
inline constexpr auto kPresent = uint64_t(Flags::OMP_MAP_PRESENT);
inline constexpr auto kMemberOf = uint64_t(Flags::OMP_MAP_MEMBER_OF);
} // namespace map

struct Item {
  llvm::Value *base;
  llvm::Value *begin;
  llvm::Value *size;
  uint64_t type = 0; ///< Of kMemberOf, it only counts whether any bit is set.
  std::string name;
  llvm::Value *mapper = nullptr;
  llvm::Value *has_gaps = nullptr; ///< Says at run time whether the elements lie apart.
  /// Where Flang's code reads the device address that the runtime has returned.
  llvm::SmallVector<llvm::LoadInst *, 1> results;

  std::vector<Item> dimensions; ///< The hints that follow it.

  bool has(uint64_t flags) const { return type & flags; }
};

/// The items of one variable: its own, and then those of its members.
struct Variable {
  std::vector<Item> items;
  MapNote note;
  std::optional<Item> hint; ///< Of the type that it is part of: see common/abi/map_hints.h.
};

/// For each member, the position of its last item and its note. Without members, the variable's
/// own.
llvm::SmallVector<std::pair<size_t, const MapNote *>> described_items(const Variable &variable);

class Directive {
public:
  /// The two calls of `target data` are one directive. Each is read only when its turn has come,
  /// for a visit may replace values that another directive lists.
  static Status for_each_in(llvm::Module &module, const Notes &notes,
                            llvm::function_ref<Status(Directive &)> visit);

  bool is_update() const { return operation() == "omp.target_update"; }
  bool is_region() const { return fallback != nullptr; }
  /// Where all of the items' values are known. That may be in another function than the call.
  llvm::Instruction *place() const { return task_ ? task_ : calls.front(); }
  /// What a value that is passed on beside the call was at `place()`.
  llvm::Value *origin_of(llvm::Value *value) const;
  /// The variables that `fallback` is given, each with the number of its parameter.
  llvm::SmallVector<std::pair<Variable *, unsigned>> parameters();
  llvm::StringRef procedure() const;
  bool lists_as_firstprivate(llvm::StringRef name) const;
  bool makes_scalars_firstprivate() const;
  /// The name may have subscripts.
  bool names_only_components_of(llvm::StringRef name) const;
  /// Whether a `firstprivate` clause has a name by which none of `variables` is known.
  bool has_renamed_firstprivate() const;
  Status refuse(const llvm::Twine &why) const;

  /// Gives the runtime `variables` in place of Flang's list.
  void write();

  llvm::SmallVector<llvm::CallInst *, 2> calls;
  /// Of a region: the call that runs it on the host instead.
  llvm::CallInst *fallback = nullptr;
  std::vector<Variable> variables;
  /// Whether each variable has its note. If not, nothing is known that would call for a repair.
  bool has_notes = false;

private:
  explicit Directive(llvm::CallInst &call);
  llvm::Use *argument(llvm::CallInst &call, unsigned which) const;
  Status read(const Notes &notes, llvm::SmallPtrSetImpl<const DirectiveNote *> &taken);
  bool read_items();
  llvm::StringRef operation() const;
  int likeness_to(const DirectiveNote &note) const;

  const DirectiveNote *note_ = nullptr;
  /// With `nowait` or `depend`, the call is in a task. This allocates it,
  llvm::CallInst *task_ = nullptr;
  /// and here the task's routine calls the function that has the call.
  llvm::CallInst *task_body_ = nullptr;
};

} // namespace davit::flang
