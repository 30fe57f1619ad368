// The real types for which a target has no instructions, and the integers that hold their bits.
#pragma once

#include "tools/link/ir/rewrite.h"
#include "tools/link/ir/target.h"

namespace davit {

class SoftTypes {
public:
  /// Not every driver of portable code has _Float16, and none has __bf16.
  explicit SoftTypes(const Target &target) : lacks_narrow_(target.is_portable) {}

  /// Whether it is such a type, or a vector of one.
  bool is_soft(llvm::Type *type) const;
  bool holds_soft(llvm::Type *type) { return stored_as(type) != type; }

  /// No instruction may still compute with such a type.
  void replace_in(llvm::Module &module);

private:
  llvm::Type *stored_as(llvm::Type *type);
  llvm::Constant *stored_as(llvm::Constant *value);

  bool lacks_narrow_;
  llvm::DenseMap<llvm::Type *, llvm::Type *> known_;
};

} // namespace davit
