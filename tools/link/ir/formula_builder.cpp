#include "tools/link/ir/formula_builder.h"

using namespace llvm;

namespace davit {
namespace {

using enum FormulaOperation;
using Step = FormulaBuilder::Step;

/// Each costs the host a few nanoseconds at every launch.
constexpr size_t kMostSteps = 256;
constexpr unsigned kMostDepth = 64;

unsigned width_of(const Type *type) {
  return type->isPointerTy() ? 64 : type->getIntegerBitWidth();
}

} // namespace

Step FormulaBuilder::append(FormulaStep step) {
  const size_t index = find(formula_, step) - formula_.begin();
  if (index >= kMostSteps)
    return {};
  if (index == formula_.size())
    formula_.push_back(step);
  return index;
}

Step FormulaBuilder::apply(FormulaOperation operation, Step left, Step right) {
  return left && right ? append({operation, *left, *right}) : std::nullopt;
}

Step FormulaBuilder::step_for(Value *value) {
  if (!value->getType()->isIntOrPtrTy() || width_of(value->getType()) > 64 || depth_ == kMostDepth)
    return {};
  if (const auto [known, is_new] = known_.try_emplace(value); !is_new)
    return known->second;
  const size_t before = formula_.size();
  ++depth_;
  const Step step = build(value);
  known_[value] = step;
  if (--depth_ == 0 && !step) {
    formula_.resize(before);
    known_.clear();
  }
  return step;
}

Step FormulaBuilder::unsigned_step_for(Value *value) {
  const Step step = step_for(value);
  return !step || width_of(value->getType()) == 64
             ? step
             : apply(And, step, constant(maxUIntN(width_of(value->getType()))));
}

Step FormulaBuilder::narrowed(Step step, const Type *type) {
  return !step || width_of(type) == 64 ? step : apply(SignExtend, step, constant(width_of(type)));
}

Step FormulaBuilder::choose(Step mask, Step if_set, Step if_clear) {
  return apply(Xor, if_clear, apply(And, mask, apply(Xor, if_set, if_clear)));
}

// Sign extension keeps the order of unsigned numbers too.
Step FormulaBuilder::compare(CmpInst::Predicate predicate, Value *left, Value *right) {
  if (predicate == CmpInst::ICMP_EQ)
    return apply(LessUnsigned, apply(Xor, step_for(left), step_for(right)), constant(1));
  if (ICmpInst::isLT(predicate))
    return apply(ICmpInst::isSigned(predicate) ? Less : LessUnsigned, step_for(left),
                 step_for(right));
  if (ICmpInst::isGT(predicate))
    return compare(ICmpInst::getSwappedPredicate(predicate), right, left);
  return apply(Xor, compare(ICmpInst::getInversePredicate(predicate), left, right),
               constant(UINT64_MAX));
}

Step FormulaBuilder::build_arithmetic(BinaryOperator &operation) {
  const Instruction::BinaryOps code = operation.getOpcode();
  const bool is_unsigned =
      is_contained({Instruction::UDiv, Instruction::URem, Instruction::LShr}, code);
  const auto operand = [&](unsigned index) {
    Value *value = operation.getOperand(index);
    return is_unsigned ? unsigned_step_for(value) : step_for(value);
  };
  const Step left = operand(0);
  const Step right = operand(1);
  if (code == Instruction::SRem || code == Instruction::URem)
    return apply(Subtract, left,
                 apply(Multiply, right, apply(is_unsigned ? DivideUnsigned : Divide, left, right)));
  static constexpr std::pair<Instruction::BinaryOps, FormulaOperation> kSame[] = {
      {Instruction::Add, Add},
      {Instruction::Sub, Subtract},
      {Instruction::Mul, Multiply},
      {Instruction::SDiv, Divide},
      {Instruction::UDiv, DivideUnsigned},
      {Instruction::And, And},
      {Instruction::Or, Or},
      {Instruction::Xor, Xor},
      {Instruction::Shl, ShiftLeft},
      {Instruction::AShr, ShiftRight},
      {Instruction::LShr, ShiftRightUnsigned}};
  for (const auto &[ours, theirs] : kSame)
    if (ours == code)
      return apply(theirs, left, right);
  return {};
}

Step FormulaBuilder::build(Value *value) {
  if (const auto *number = dyn_cast<ConstantInt>(value))
    return constant(number->getSExtValue());
  // A kernel's first parameter is Clang's launch environment.
  if (auto *parameter = dyn_cast<llvm::Argument>(value))
    return is_kernel(*parameter->getParent()) && parameter->getArgNo() > 0
               ? narrowed(append({FormulaOperation::Argument, parameter->getArgNo() - 1U}),
                          value->getType())
               : std::nullopt;
  if (auto *arithmetic = dyn_cast<BinaryOperator>(value))
    return narrowed(build_arithmetic(*arithmetic), value->getType());
  if (auto *test = dyn_cast<ICmpInst>(value))
    return compare(test->getPredicate(), test->getOperand(0), test->getOperand(1));
  if (auto *choice = dyn_cast<SelectInst>(value))
    return choose(step_for(choice->getCondition()), step_for(choice->getTrueValue()),
                  step_for(choice->getFalseValue()));
  if (auto *bound = dyn_cast<MinMaxIntrinsic>(value))
    return choose(compare(bound->getPredicate(), bound->getLHS(), bound->getRHS()),
                  step_for(bound->getLHS()), step_for(bound->getRHS()));
  if (isa<ZExtInst, IntToPtrInst>(value))
    return unsigned_step_for(cast<Instruction>(value)->getOperand(0));
  if (isa<SExtInst, FreezeInst>(value))
    return step_for(cast<Instruction>(value)->getOperand(0));
  if (isa<TruncInst, PtrToIntInst>(value))
    return narrowed(step_for(cast<Instruction>(value)->getOperand(0)), value->getType());
  return {};
}

} // namespace davit
