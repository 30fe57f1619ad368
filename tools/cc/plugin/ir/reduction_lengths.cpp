// Makes a GPU reduction valid where a length is known only at run time.
//
// Clang writes the function that combines two threads' lists of variables as though it were part
// of the enclosing function, whose values it uses. They now travel at the end of the list.
//
//   enclosing:  %list = alloca [1 x ptr]            %list = alloca [2 x ptr]
//               reduce(%list, ...)                  %list[1] = inttoptr %length
//                                                   reduce(%list, ...)
//   combiner:   loop up to enclosing's %length      loop up to ptrtoint %first_list[1]
#include "common/llvm/differences.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

Function *combiner_called_by(Value *shuffle_helper) {
  if (auto *helper = dyn_cast<Function>(shuffle_helper->stripPointerCasts()))
    for (Instruction &instruction : instructions(helper))
      if (auto *call = dyn_cast<CallBase>(&instruction))
        if (Function *callee = call->getCalledFunction(); callee && !callee->isDeclaration())
          return callee;
  return nullptr;
}

bool is_within(const User *user, const Function &function) {
  return cast<Instruction>(user)->getFunction() == &function;
}

/// The values of other functions that `function` uses.
SetVector<Value *> foreign_values_in(Function &function) {
  SetVector<Value *> values;
  for (Instruction &instruction : instructions(function))
    for (Value *operand : instruction.operands()) {
      const auto *result = dyn_cast<Instruction>(operand);
      const auto *parameter = dyn_cast<Argument>(operand);
      if ((result && result->getFunction() != &function) ||
          (parameter && parameter->getParent() != &function))
        values.insert(operand);
    }
  return values;
}

/// The combiner's temporaries are misplaced too, with the casts of their addresses.
void fetch_temporaries(Function &combiner) {
  for (bool moved = true; std::exchange(moved, false);)
    for (Value *value : foreign_values_in(combiner)) {
      const auto *variable = dyn_cast<AllocaInst>(value->stripPointerCasts());
      if (variable && isa<Constant>(variable->getArraySize()) &&
          all_of(value->users(), [&](const User *user) { return is_within(user, combiner); })) {
        BasicBlock &entry = combiner.getEntryBlock();
        cast<Instruction>(value)->moveBefore(entry, entry.begin());
        cast<Instruction>(value)->setDebugLoc({});
        moved = true;
      }
    }
}

Value *converted(IRBuilder<> &builder, Value *value, Type *type) {
  return value->getType()->isPointerTy() && type->isPointerTy()
             ? builder.CreateAddrSpaceCast(value, type)
             : builder.CreateBitOrPointerCast(value, type);
}

void repair(CallBase &call, unsigned list_argument) {
  Function *combiner = combiner_called_by(call.getArgOperand(list_argument + 1));
  Value *list = call.getArgOperand(list_argument);
  auto *storage = dyn_cast<AllocaInst>(list->stripPointerCasts());
  if (!combiner || !storage || !storage->getAllocatedType()->isArrayTy())
    return;
  fetch_temporaries(*combiner);
  const SetVector<Value *> values = foreign_values_in(*combiner);
  if (!all_of(values, [](const Value *value) { return value->getType()->isIntOrPtrTy(); }))
    return;

  Type *slot_type = storage->getAllocatedType()->getArrayElementType();
  uint64_t slot = storage->getAllocatedType()->getArrayNumElements();
  ArrayType *list_type = ArrayType::get(slot_type, slot + values.size());
  storage->setAllocatedType(list_type);
  IRBuilder<> sender(&call);
  IRBuilder<> receiver(call.getContext());
  receiver.SetInsertPointPastAllocas(combiner);
  for (Value *value : values) {
    sender.CreateStore(converted(sender, value, slot_type),
                       sender.CreateConstInBoundsGEP2_64(list_type, list, 0, slot));
    Value *sent = receiver.CreateLoad(
        slot_type, receiver.CreateConstInBoundsGEP2_64(list_type, combiner->getArg(0), 0, slot));
    value->replaceUsesWithIf(converted(receiver, sent, value->getType()),
                             [&](const Use &use) { return is_within(use.getUser(), *combiner); });
    ++slot;
  }
}

} // namespace

void pass_lengths_to_reductions(Module &module) {
  for (const auto &[name, list] : kReductions)
    if (Function *entry = module.getFunction(name))
      for (User *user : entry->users())
        if (auto *call = dyn_cast<CallBase>(user); call && call->arg_size() > list + 1)
          repair(*call, list);
}

} // namespace davit::cc
