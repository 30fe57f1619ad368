// The size of most variable-length arrays, and of most reductions over array sections, is
// arithmetic on the region's captures. The runtime can then give each thread a stack that fits,
// however large the arrays are, and need not guess high when they are small.
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/placement.h"

#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit {
namespace {

class FormulaBuilder {
public:
  FormulaBuilder(SizeFormula &formula, const Functions &code) : formula_(formula), code_(code) {}

  /// Adds the array's size to the formula's value, if it can be told.
  void add(AllocaInst &array) {
    const size_t before = formula_.size();
    known_.clear();
    const Step count = step_for(array.getArraySize());
    if (!count) {
      formula_.resize(before);
      return;
    }
    const Step element = constant(array.getDataLayout().getTypeAllocSize(array.getAllocatedType()));
    const Step bytes = apply(SizeOperation::Multiply, count, element);
    // The runtime keeps a sixteenth of the stack free.
    const Step margin = apply(SizeOperation::Divide, bytes, constant(8));
    const Step total =
        apply(SizeOperation::Maximum, apply(SizeOperation::Add, bytes, margin), constant(0));
    if (before)
      apply(SizeOperation::Add, before - 1, total);
  }

private:
  using Step = std::optional<uint64_t>;

  Step append(SizeStep step) {
    formula_.push_back(step);
    return formula_.size() - 1;
  }
  Step constant(uint64_t value) { return append({SizeOperation::Constant, value}); }
  Step apply(SizeOperation operation, Step left, Step right) {
    return left && right ? append({operation, *left, *right}) : std::nullopt;
  }

  /// Each step holds its value sign-extended to 64 bits.
  Step step_for(Value *value) {
    constexpr size_t kMostValues = 100;
    if (const auto [known, is_new] = known_.try_emplace(value);
        !is_new || known_.size() > kMostValues)
      return known->second;
    const Step step = build(value);
    return known_[value] = step;
  }

  Step greatest_of(ArrayRef<Value *> values) {
    Step greatest = values.empty() ? std::nullopt : step_for(values.front());
    for (Value *value : drop_begin(values, !values.empty()))
      greatest = apply(SizeOperation::Maximum, greatest, step_for(value));
    return greatest;
  }

  Step build_parameter(Argument &parameter) {
    // The first is Clang's launch environment.
    if (is_kernel(*parameter.getParent()))
      return append({SizeOperation::Argument, parameter.getArgNo() - 1U});
    SmallVector<Value *> arguments;
    for (CallInst *call : calls_to(parameter.getParent()))
      if (code_.contains(call->getFunction()))
        arguments.push_back(call->getArgOperand(parameter.getArgNo()));
    return greatest_of(arguments);
  }

  Step build(Value *value) {
    if (const auto *number = dyn_cast<ConstantInt>(value); number && number->getBitWidth() <= 64)
      return constant(number->getSExtValue());
    if (auto *parameter = dyn_cast<Argument>(value))
      return build_parameter(*parameter);
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || !value->getType()->isIntOrPtrTy())
      return {};
    Value *left = nullptr;
    Value *right = nullptr;
    if (match(value, m_CombineOr(m_MaxOrMin(m_Value(left), m_Value(right)),
                                 m_Select(m_Value(), m_Value(left), m_Value(right)))))
      return greatest_of({left, right});
    return instruction->isCast() || isa<FreezeInst>(instruction) ? build_cast(*instruction)
           : instruction->isBinaryOp()                           ? build_arithmetic(*instruction)
                                                                 : std::nullopt;
  }

  Step build_cast(Instruction &conversion) {
    Value *source = conversion.getOperand(0);
    const Step step = source->getType()->isIntOrPtrTy() ? step_for(source) : std::nullopt;
    if (isa<ZExtInst>(conversion) && source->getType()->getIntegerBitWidth() < 64)
      return apply(SizeOperation::And, step,
                   constant(maxUIntN(source->getType()->getIntegerBitWidth())));
    const unsigned bits = conversion.getType()->getScalarSizeInBits();
    return bits && bits < 64 ? apply(SizeOperation::SignExtend, step, constant(bits)) : step;
  }

  Step build_arithmetic(Instruction &operation) {
    const Step left = step_for(operation.getOperand(0));
    const auto with_right = [&](SizeOperation kind) {
      return apply(kind, left, step_for(operation.getOperand(1)));
    };
    uint64_t shift = 0;
    if (operation.isShift() && match(operation.getOperand(1), m_ConstantInt(shift)) && shift < 63)
      return apply(operation.getOpcode() == Instruction::Shl ? SizeOperation::Multiply
                                                             : SizeOperation::Divide,
                   left, constant(uint64_t{1} << shift));
    switch (operation.getOpcode()) {
    case Instruction::Add:
    case Instruction::Or: // Never more than the sum.
      return with_right(SizeOperation::Add);
    case Instruction::Sub:
      return with_right(SizeOperation::Subtract);
    case Instruction::Mul:
      return with_right(SizeOperation::Multiply);
    case Instruction::SDiv:
    case Instruction::UDiv:
      return with_right(SizeOperation::Divide);
    case Instruction::And:
      return with_right(SizeOperation::And);
    default:
      return {};
    }
  }

  SizeFormula &formula_;
  const Functions &code_;
  DenseMap<Value *, Step> known_;
};

bool is_stack_array(const Instruction &instruction) {
  return isa<AllocaInst>(instruction) && !cast<AllocaInst>(instruction).isStaticAlloca();
}

} // namespace

void estimate_stacks(Program &program, const CallGraph &graph) {
  const Functions with_arrays = graph.reaching(
      [](Function &function) { return any_of(instructions(function), is_stack_array); });
  for (Kernel &kernel : program.kernels) {
    if (!with_arrays.contains(kernel.function))
      continue;
    const Functions code = graph.reachable_from(kernel.function);
    for (Function *function : code)
      for (Instruction &instruction : instructions(*function))
        if (is_stack_array(instruction))
          FormulaBuilder(function->hasFnAttribute(kLeaderOnly) ? kernel.workspace.stack_for_leader
                                                               : kernel.workspace.stack_per_thread,
                         code)
              .add(cast<AllocaInst>(instruction));
  }
}

} // namespace davit
