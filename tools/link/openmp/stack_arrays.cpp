// Variable-length arrays and alloca. SPIR-V has neither, and on the GPUs' own stacks they would
// overflow unnoticed and be out of other threads' reach.
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/placement.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit {
namespace {

std::vector<AllocaInst *> stack_arrays(Function &function) {
  std::vector<AllocaInst *> arrays = all_of_kind<AllocaInst>(function);
  erase_if(arrays, std::mem_fn(&AllocaInst::isStaticAlloca));
  return arrays;
}

bool is_save(const Value *value) { return match(value, m_Intrinsic<Intrinsic::stacksave>()); }
bool is_restore(const Value *value) { return match(value, m_Intrinsic<Intrinsic::stackrestore>()); }

/// Whether the stack is cut back to below the array on every way from it to itself.
bool exists_once_at_a_time(AllocaInst &array, const DominatorTree &dominators) {
  SetVector<BasicBlock *> blocks;
  const auto scan = [&](BasicBlock *block, BasicBlock::iterator from) {
    for (Instruction &instruction : make_range(from, block->end())) {
      // Beyond a second save, a restore would no longer reach below this array.
      if (&instruction == &array ||
          (is_save(&instruction) && dominators.dominates(&instruction, &array)))
        return false;
      if (is_restore(&instruction) && is_save(instruction.getOperand(0)) &&
          dominators.dominates(instruction.getOperand(0), &array))
        return true;
    }
    blocks.insert_range(successors(block));
    return true;
  };
  bool holds = scan(array.getParent(), std::next(array.getIterator()));
  for (size_t i = 0; holds && i < blocks.size(); ++i)
    holds = scan(blocks[i], blocks[i]->begin());
  return holds;
}

/// With no array left, saving and restoring the stack does nothing.
void erase_stack_marks(Function &function) {
  for (CallInst *call : all_of_kind<CallInst>(function))
    if (is_save(call) || is_restore(call))
      replace(call, call->use_empty() ? nullptr : PoisonValue::get(call->getType()));
}

/// A mark has the type of a stack address, which on AMD GPUs is too short. So it is kept as the
/// distance from where the stack stood at the function's start.
void lower_arrays_of(Function &function, ArrayRef<AllocaInst *> arrays) {
  IRBuilder<> builder(&*after_variables(function));
  Value *start = call_runtime(builder, "__davit_stack_top");
  Type *word = builder.getInt64Ty();
  for (CallInst *call : all_of_kind<CallInst>(function)) {
    builder.SetInsertPoint(call);
    if (is_save(call)) {
      Value *top = call_runtime(builder, "__davit_stack_top");
      Value *distance = builder.CreatePtrDiff(builder.getInt8Ty(), top, start);
      replace(call, builder.CreateIntToPtr(distance, call->getType()));
    } else if (is_restore(call)) {
      Value *distance = builder.CreatePtrToInt(call->getArgOperand(0), word);
      call_runtime(builder, "__davit_pop_arrays", builder.CreatePtrAdd(start, distance));
      call->eraseFromParent();
    } else {
      call->setTailCall(false);
    }
  }
  for (ReturnInst *end : all_of_kind<ReturnInst>(function)) {
    builder.SetInsertPoint(end);
    call_runtime(builder, "__davit_pop_arrays", start);
  }
  for (AllocaInst *array : arrays) {
    builder.SetInsertPoint(array);
    const Align alignment = std::max(array->getAlign(), Align(kStackAlignment));
    relocate(array,
             call_runtime(builder, "__davit_push_array",
                          {compute_size(builder, *array), builder.getInt64(alignment.value())}));
  }
}

} // namespace

bool fix_arrays_of_constant_size(const Program &program) {
  bool changed = false;
  for (Function *function : defined_functions(program.module)) {
    const std::vector<AllocaInst *> arrays = stack_arrays(*function);
    if (arrays.empty())
      continue;
    const DominatorTree dominators(*function);
    for (AllocaInst *array : arrays)
      if (program.apply(Optimisation::ArraysOfConstantSize, *function,
                        !isa<ConstantInt>(array->getArraySize()) ? "the size is no constant"
                        : !exists_once_at_a_time(*array, dominators)
                            ? "a loop makes one array after another"
                            : nullptr)) {
        array->moveBefore(function->getEntryBlock().begin());
        changed = true;
      }
  }
  return changed;
}

Functions lower_stack_arrays(Module &module) {
  Functions changed;
  for (Function *function : defined_functions(module)) {
    const std::vector<AllocaInst *> arrays = stack_arrays(*function);
    if (arrays.empty()) {
      erase_stack_marks(*function);
      continue;
    }
    lower_arrays_of(*function, arrays);
    changed.insert(function);
  }
  return changed;
}

} // namespace davit
