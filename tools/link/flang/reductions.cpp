// Turns libomp's call for a reduction into the one that Clang makes for a GPU.
//
// In Flang's list, an array is a pointer to a pointer to its descriptor. One of constant size is
// listed as its data and a copy of the descriptor instead, so that it can be packed.
#include "common/llvm/differences.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit::flang {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);
enum ReduceArgument : uint8_t { kCount = 2, kList = 4, kCombiner };

/// One variable's private copy.
struct Copy {
  explicit Copy(Value *listed) : variable(cast<AllocaInst>(listed)) {
    if (!variable->getAllocatedType()->isPointerTy())
      return;
    is_indirect = true;
    variable = cast<AllocaInst>(only_value_of(variable));
    auto *array = dyn_cast_if_present<AllocaInst>(fixed_address_in(variable));
    data = array && array->isStaticAlloca() ? array : nullptr;
  }

  AllocaInst *variable;
  AllocaInst *data = nullptr; ///< If `variable` is the descriptor of an array of constant size.
  bool is_indirect = false;
};

Value *slot(IRBuilder<> &builder, Value *list, uint64_t index) {
  return builder.CreateConstInBoundsGEP1_64(builder.getPtrTy(), list, index);
}

Value *list_of(IRBuilder<> &builder, ArrayRef<Value *> addresses) {
  Value *list = add_variable(builder, ArrayType::get(builder.getPtrTy(), addresses.size()));
  for (const auto [index, address] : enumerate(addresses))
    builder.CreateStore(address, slot(builder, list, index));
  return list;
}

/// Takes two of the new lists, and calls Flang's with two of the old.
Function *add_combiner(Function &flangs, ArrayRef<Copy> copies) {
  Function *combiner = add_function(flangs, ".lists", flangs.getFunctionType());
  set_inlined(flangs, true);
  IRBuilder<> builder(add_block(*combiner));
  SmallVector<Value *> lists;
  for (Argument &list : combiner->args()) {
    uint64_t index = 0;
    const auto next = [&] {
      return builder.CreateLoad(builder.getPtrTy(), slot(builder, &list, index++));
    };
    SmallVector<Value *> addresses;
    for (const Copy &copy : copies) {
      Value *address = next();
      if (copy.data) {
        Value *descriptor = add_variable(builder, copy.variable->getAllocatedType());
        builder.CreateMemCpy(descriptor, Align(kWord), address, Align(kWord),
                             size_of(*copy.variable));
        builder.CreateStore(next(), descriptor);
        address = descriptor;
      }
      addresses.push_back(copy.is_indirect ? list_of(builder, address) : address);
    }
    lists.push_back(list_of(builder, addresses));
  }
  builder.CreateCall(&flangs, lists);
  builder.CreateRetVoid();
  return combiner;
}

/// ReductionCall reads the copies' types and the combiner from Clang's helper for shuffles.
Function *add_description(Function &combiner, ArrayRef<Value *> listed) {
  IRBuilder<> builder(combiner.getContext());
  Function *helper =
      add_function(combiner, ".types", FunctionType::get(builder.getVoidTy(), false));
  builder.SetInsertPoint(add_block(*helper));
  Value *list = builder.CreateAlloca(builder.getPtrTy());
  for (Value *copy : listed)
    builder.CreateAlloca(cast<AllocaInst>(copy)->getAllocatedType());
  builder.CreateCall(&combiner, {list, list});
  builder.CreateRetVoid();
  return helper;
}

void translate(CallInst *call, const ReductionEntry &entry) {
  IRBuilder<> builder(call);
  SmallVector<Copy> copies;
  SmallVector<Value *> listed;
  for (uint64_t i = 0; i < cast<ConstantInt>(call->getArgOperand(kCount))->getZExtValue(); ++i) {
    StoreInst *store = store_at(call->getArgOperand(kList), i * kWord);
    const Copy &copy = copies.emplace_back(store->getValueOperand());
    store->eraseFromParent();
    listed.push_back(copy.variable);
    if (copy.data) {
      const uint64_t bytes = size_of(*copy.variable);
      listed.back() = add_variable(builder, ArrayType::get(builder.getInt64Ty(), bytes / kWord));
      builder.CreateMemCpy(listed.back(), Align(kWord), copy.variable, Align(kWord), bytes);
      listed.push_back(copy.data);
    }
  }
  Function *combiner = add_combiner(*cast<Function>(call->getArgOperand(kCombiner)), copies);
  SmallVector<Value *> arguments(entry.list, Constant::getNullValue(builder.getPtrTy()));
  arguments.append({list_of(builder, listed), add_description(*combiner, listed)});
  Value *result = call_by_name(builder, entry.name, call->getType(), arguments);

  auto *choice = cast<SwitchInst>(call->user_back());
  BasicBlock *with_atomics = choice->findCaseValue(builder.getInt32(2))->getCaseSuccessor();
  builder.SetInsertPoint(choice);
  builder.CreateCondBr(builder.CreateICmpEQ(result, builder.getInt32(1)),
                       choice->findCaseValue(builder.getInt32(1))->getCaseSuccessor(),
                       choice->getDefaultDest());
  choice->eraseFromParent();
  call->eraseFromParent();
  EliminateUnreachableBlocks(*with_atomics->getParent());
}

} // namespace

void translate_reductions(Function &function, bool is_teams_region) {
  const auto calls_of = [&](StringRef start) {
    return calls_in(function,
                    [&](Function *callee) { return callee->getName().starts_with(start); });
  };
  for (CallInst *end : calls_of("__kmpc_end_reduce"))
    end->eraseFromParent();
  for (CallInst *call : calls_of("__kmpc_reduce"))
    translate(call, is_teams_region ? kTeamsReduction22 : kTeamReduction);
}

} // namespace davit::flang
