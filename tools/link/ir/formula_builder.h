// Writes a value of a kernel as a formula on its captures: see common/abi/formula.h.
#pragma once

#include "common/abi/formula.h"
#include "tools/link/ir/rewrite.h"

namespace davit {

class FormulaBuilder {
public:
  /// The index of a step; nothing where the value cannot be told from the captures.
  using Step = std::optional<uint32_t>;

  explicit FormulaBuilder(Formula &formula) : formula_(formula) {}
  virtual ~FormulaBuilder() = default;

  /// The exact value, sign-extended to 64 bits. A failure leaves the formula as it was.
  Step step_for(llvm::Value *value);
  Step unsigned_step_for(llvm::Value *value);

  Step constant(uint64_t value) { return append({FormulaOperation::Constant, value}); }
  Step apply(FormulaOperation operation, Step left, Step right);

protected:
  virtual Step build(llvm::Value *value);

private:
  Step append(FormulaStep step);
  Step narrowed(Step step, const llvm::Type *type);
  Step choose(Step mask, Step if_set, Step if_clear);
  Step compare(llvm::CmpInst::Predicate predicate, llvm::Value *left, llvm::Value *right);
  Step build_arithmetic(llvm::BinaryOperator &operation);

  Formula &formula_;
  llvm::DenseMap<llvm::Value *, Step> known_;
  unsigned depth_ = 0;
};

} // namespace davit
