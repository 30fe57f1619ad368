// What Flang knew of a file's directives and leaves out of its LLVM IR. It is read from the MLIR
// that Flang saves just before it translates, and nothing is ever written back.
#pragma once

#include "tools/link/flang/fir_notes.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/DebugLoc.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace davit::flang {

/// One dimension of a mapped array. The bounds count from 0, and are given where they are constant.
struct BoundsNote {
  std::optional<int64_t> lower;
  std::optional<int64_t> upper;
  std::optional<int64_t> extent;
  bool is_subscript = false; ///< It was written as `j`, and not as a range.
  bool is_length = false;    ///< It is no dimension, but the characters of a string.
};

enum class Clause : uint8_t { Map, HasDeviceAddress, UseDeviceAddress, UseDevicePointer };

struct MapNote {
  std::string name;
  std::string address; ///< The MLIR value, by which two notes show that they mean one variable.
  std::string type;
  std::string privatiser; ///< Flang's name for how a firstprivate variable is copied.
  Clause clause = Clause::Map;
  bool is_implicit = false;
  bool is_from = false;
  bool is_by_reference = false;
  bool is_partial = false; ///< Of a derived type, only the members are mapped.
  bool is_pointee = false; ///< It is what a descriptor points to.
  bool is_firstprivate = false;
  Declared declared = Declared::Plain; ///< Before OpenMP 5.0, no variable counts as a `Target`.
  bool is_on_device = false;           ///< An enclosing directive has it in `use_device_addr`.
  bool may_be_optional = false; ///< Its procedure, or the host of that, has one of this name.
  std::vector<BoundsNote> bounds;
  std::vector<MapNote> members;

  bool is_character() const;
  bool is_derived_type() const { return type.find('"') != std::string::npos; }
  bool is_copy_of_constant_shape() const;
  bool is_assumed_size() const;
  /// Only there has an item Flang's own name for the variable.
  bool is_of_do_concurrent() const { return name.starts_with("_Q"); }
  /// A power of two, of up to 8, that divides the size of each number in the variable.
  unsigned smallest_part_bytes() const;
  bool is_descriptor() const { return type.starts_with("!llvm.struct<(ptr, i64, i32, i8, i8,"); }
  unsigned descriptor_rank() const;
  int64_t descriptor_bytes() const;
  /// The extents of an array of constant shape, first dimension first.
  llvm::SmallVector<int64_t> shape() const;
};

struct DirectiveNote {
  std::string operation; ///< "omp.target", "omp.target_update", …
  std::string path;
  std::string file; ///< Without its folder.
  unsigned line = 0;
  std::vector<MapNote> maps;
};

struct Notes {
  Notes(llvm::StringRef fir, llvm::StringRef mlir);

  bool has_schedule_clause(const llvm::DebugLoc &place) const {
    return place ? scheduled_lines_.contains(place.getLine()) : !scheduled_lines_.empty();
  }

  bool is_do_statement(const llvm::DebugLoc &place) const {
    return place && fir_.do_statements.contains({place.getLine(), place.getCol()});
  }

  llvm::StringMap<std::vector<DirectiveNote>> directives; ///< Of each procedure.
  /// For what Flang has compiled wrongly beyond repair: messages, with the place and the remedy.
  std::vector<std::string> refusals;
  llvm::StringSet<> declare_target;     ///< Procedures and variables.
  llvm::StringSet<> reached_by_pointer; ///< Variables of `link`, or in unified memory.

private:
  class Reader;
  std::set<unsigned> scheduled_lines_;
  const FirNotes fir_;
};

} // namespace davit::flang
