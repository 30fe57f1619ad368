// What only the first MLIR that Flang saves, its FIR, says of a file.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <set>
#include <string>
#include <vector>

namespace davit::flang {

/// An alias is the name that `associate` or `select type` gives to a variable, or to a part of one.
enum class Declared : uint8_t { Plain, Target, Alias, AliasOfPart };

class FirNotes {
public:
  explicit FirNotes(llvm::StringRef fir);

  /// By Flang's own name for the procedure. A name that has several meanings in it is `Plain`.
  Declared declared(llvm::StringRef procedure, llvm::StringRef name) const;

  /// The lines and columns at which the variable of a sequential `do` gets its value.
  std::set<std::pair<unsigned, unsigned>> do_statements;
  std::vector<std::string> refusals;

private:
  class Reader;
  llvm::StringMap<llvm::StringMap<Declared>> declarations_;
};

} // namespace davit::flang
