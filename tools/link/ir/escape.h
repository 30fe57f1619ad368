// Escape analysis: whose address may be left where the thread that owns it has no say over it.
//
// Each value has a depth: the fewest loads through it that give something which escapes. 0 means
// that the value itself does. Depths flow backwards from the stores to memory that is not a stack
// variable of the storing function, through all functions at once, so the cost is linear.
#pragma once

#include "tools/link/ir/rewrite.h"

namespace davit {

class Escapes {
public:
  explicit Escapes(llvm::Module &module);

  /// Adds a further way to escape, to what `depth` loads through the value give.
  void add(const llvm::Value *value, unsigned depth = 0);
  bool contains(const llvm::Value *value) const { return depths_.lookup_or(value, 1U) == 0; }

private:
  void note_write(const llvm::Value *destination, const llvm::Value *source, unsigned loads);
  void lower(const llvm::Value *value, unsigned depth);
  void settle();
  void pass_on(const llvm::Value *value, unsigned depth);

  /// What is written to a variable: `source` itself, or with one load what it points to.
  struct Write {
    const llvm::Value *source;
    unsigned loads;
  };
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<Write, 2>> writes_;
  llvm::DenseMap<const llvm::Function *, llvm::SmallVector<const llvm::Value *, 1>> results_;
  llvm::DenseMap<const llvm::Value *, unsigned> depths_;
  llvm::SmallVector<const llvm::Value *> pending_;
};

} // namespace davit
