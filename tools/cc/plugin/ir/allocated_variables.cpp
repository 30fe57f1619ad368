// Takes the variables that ast/allocate.h has marked from their allocators, in code for GPUs.
//
//   %x = alloca                      %block = __davit_allocate_variable(alignment, size, allocator)
//   annotation(%x)                   %chosen = %block ? %block : %x
//   ... %x ...                       ... %chosen ...
//   end_of_allocation(%holder)       omp_free(%block)
//
// The block is null for a predefined allocator, which has no traits that the stack would break.
#include "common/llvm/differences.h"
#include "tools/cc/plugin/allocation_marks.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

/// What follows `prefix` in an annotation; empty for any other instruction.
StringRef mark_of(const Instruction &instruction, StringRef prefix) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  StringRef text;
  return call && call->getIntrinsicID() == Intrinsic::var_annotation &&
                 getConstantStringInfo(call->getArgOperand(1), text) && text.consume_front(prefix)
             ? text
             : "";
}

bool calls(const Instruction &instruction, StringRef name) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && call->getCalledOperand()->getName() == name;
}

SmallVector<Instruction *> all_in(Function &function,
                                  function_ref<bool(const Instruction &)> is_wanted) {
  return to_vector(make_pointer_range(make_filter_range(instructions(function), is_wanted)));
}

Value *call(IRBuilder<> &builder, StringRef name, Type *result, ArrayRef<Value *> arguments) {
  Module &module = *builder.GetInsertBlock()->getModule();
  FunctionCallee callee = module.getOrInsertFunction(
      name,
      FunctionType::get(result, map_to_vector(arguments, std::mem_fn(&Value::getType)), false));
  const CallingConv::ID convention =
      module.getTargetTriple().isSPIRV() ? CallingConv::SPIR_FUNC : CallingConv::C;
  cast<Function>(callee.getCallee())->setCallingConv(convention);
  CallInst *made = builder.CreateCall(callee, arguments);
  made->setCallingConv(convention);
  return made;
}

/// The position after that of an outlined function's last capture.
size_t capture_end(const Function &function) {
  const bool is_target_region = function.getName().starts_with("__omp_offloading_") &&
                                !function.getName().contains("_omp_outlined");
  return function.arg_size() - (is_target_region && kOwnClang.passes_launch_environment_last());
}

class AllocatedVariable {
public:
  AllocatedVariable(Instruction &mark, const DominatorTree &dominators)
      : mark_(mark), function_(*mark.getFunction()), dominators_(dominators),
        address_(mark.getOperand(0)) {}

  void allocate() {
    auto *variable = dyn_cast<AllocaInst>(address_->stripPointerCasts());
    const auto [number, parameter_text] = mark_of(mark_, kAllocatedMark).split(' ');
    Value *holder = holder_of(number);
    unsigned parameter = 0;
    if (!variable || parameter_text.getAsInteger(10, parameter) || (!holder && !parameter))
      return function_.getContext().emitError(
          &mark_,
          "'allocate' cannot take this variable from its allocator; call omp_alloc instead");

    IRBuilder<> builder(&function_.front().front());
    slot_ = builder.CreateAlloca(address_->getType());
    builder.CreateStore(Constant::getNullValue(address_->getType()), slot_);
    // The declaration may be in a loop that the holder's scope encloses.
    release_before(mark_);
    builder.SetInsertPoint(&mark_);
    Type *word = builder.getInt64Ty();
    Value *allocator = builder.CreateLoad(
        word, holder ? holder : function_.getArg(capture_end(function_) - parameter));
    Value *size = builder.CreateMul(
        builder.CreateZExt(variable->getArraySize(), word),
        builder.getInt64(function_.getDataLayout().getTypeAllocSize(variable->getAllocatedType())));
    Value *block = call(builder, "__davit_allocate_variable", address_->getType(),
                        {builder.getInt64(variable->getAlign().value()), size, allocator});
    builder.CreateStore(block, slot_);
    move_to(builder.CreateSelect(builder.CreateIsNull(block), address_, block));

    for (Instruction *end : all_in(function_, [&](const Instruction &instruction) {
           return holder ? calls(instruction, kEndOfAllocation) &&
                               instruction.getOperand(0)->stripPointerCasts() ==
                                   holder->stripPointerCasts()
                         : isa<ReturnInst>(instruction);
         }))
      release_before(*end);
  }

private:
  Value *holder_of(StringRef number) const {
    Instruction *nearest = nullptr;
    for (Instruction &other : instructions(function_))
      if (mark_of(other, kAllocatorMark) == number && dominators_.dominates(&other, &mark_) &&
          (!nearest || dominators_.dominates(nearest, &other)))
        nearest = &other;
    return nearest ? nearest->getOperand(0) : nullptr;
  }

  void move_to(Value *chosen) const {
    address_->replaceUsesWithIf(chosen, [&](const Use &use) {
      return !isa<LifetimeIntrinsic>(use.getUser()) && dominators_.dominates(&mark_, use);
    });
  }

  void release_before(Instruction &place) const {
    IRBuilder<> builder(&place);
    call(builder, "omp_free", builder.getVoidTy(),
         {builder.CreateLoad(address_->getType(), slot_), builder.getInt64(0)});
    builder.CreateStore(Constant::getNullValue(address_->getType()), slot_);
  }

  Instruction &mark_;
  Function &function_;
  const DominatorTree &dominators_;
  Value *address_;
  Value *slot_ = nullptr; ///< Holds the block while there is one.
};

/// ast/allocator_handles.h makes them as a kernel starts.
void destroy_own_allocators(Function &kernel) {
  const auto calling = [&](StringRef name) {
    return all_in(kernel, [&](const Instruction &instruction) { return calls(instruction, name); });
  };
  for (Instruction *allocator : calling("__kmpc_init_allocator"))
    for (Instruction *end : calling("__kmpc_target_deinit")) {
      IRBuilder<> builder(end);
      call(builder, "omp_destroy_allocator", builder.getVoidTy(), allocator);
    }
}

} // namespace

void take_variables_from_allocators(Module &module) {
  if (!module.getTargetTriple().isGPU())
    return;
  for (Function &function : module) {
    destroy_own_allocators(function);
    const SmallVector<Instruction *> marks = all_in(function, [](const Instruction &instruction) {
      return !mark_of(instruction, kAllocatedMark).empty();
    });
    if (!marks.empty()) {
      const DominatorTree dominators(function);
      for (Instruction *mark : marks)
        AllocatedVariable(*mark, dominators).allocate();
    }
    for (Instruction *used : all_in(function, [](const Instruction &instruction) {
           return !mark_of(instruction, kAllocatedMark).empty() ||
                  !mark_of(instruction, kAllocatorMark).empty() ||
                  calls(instruction, kEndOfAllocation);
         }))
      used->eraseFromParent();
  }
}

} // namespace davit::cc
