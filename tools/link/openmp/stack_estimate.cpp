// The size of most variable-length arrays, and of most reductions over array sections, is
// arithmetic on the region's captures. The runtime can then give each thread a stack that fits,
// however large the arrays are, and need not guess high when they are small.
#include "tools/link/ir/formula_builder.h"
#include "tools/link/openmp/placement.h"

using namespace llvm;

namespace davit {
namespace {

/// Where a size depends on a call or on a choice, this takes the greatest that it may be.
class SizeEstimate final : FormulaBuilder {
public:
  SizeEstimate(Formula &formula, const Functions &code)
      : FormulaBuilder(formula), formula_(formula), code_(code) {}

  /// Adds the array's size to the formula's value, if it can be told.
  void add(AllocaInst &array) {
    using enum FormulaOperation;
    const size_t before = formula_.size();
    const Step count = step_for(array.getArraySize());
    const Step element = constant(array.getDataLayout().getTypeAllocSize(array.getAllocatedType()));
    const Step bytes = apply(Multiply, count, element);
    // The runtime keeps a sixteenth of the stack free.
    const Step margin = apply(Divide, bytes, constant(8));
    const Step total = apply(Maximum, apply(Add, bytes, margin), constant(0));
    const Step so_far = before ? before - 1 : constant(0);
    if (total && so_far)
      formula_.push_back({Add, *so_far, *total});
    else
      formula_.resize(before);
  }

private:
  Step greatest_of(ArrayRef<Value *> values) {
    Step greatest = values.empty() ? std::nullopt : step_for(values.front());
    for (Value *value : drop_begin(values, !values.empty()))
      greatest = apply(FormulaOperation::Maximum, greatest, step_for(value));
    return greatest;
  }

  Step build(Value *value) override {
    if (const Step exact = FormulaBuilder::build(value))
      return exact;
    if (auto *choice = dyn_cast<SelectInst>(value))
      return greatest_of({choice->getTrueValue(), choice->getFalseValue()});
    SmallVector<Value *> arguments;
    if (auto *parameter = dyn_cast<Argument>(value))
      for (CallInst *call : calls_to(parameter->getParent()))
        if (code_.contains(call->getFunction()))
          arguments.push_back(call->getArgOperand(parameter->getArgNo()));
    return greatest_of(arguments);
  }

  Formula &formula_;
  const Functions &code_;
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
          SizeEstimate(function->hasFnAttribute(kLeaderOnly) ? kernel.workspace.stack_for_leader
                                                             : kernel.workspace.stack_per_thread,
                       code)
              .add(cast<AllocaInst>(instruction));
  }
}

} // namespace davit
