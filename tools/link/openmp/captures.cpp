// Passes by value the kernel's variables that a parallel region only reads, so that they need no
// memory that the team shares:
//
//   call @region(ptr %n)    =>    %value = load %n;  call @region(ptr poison, i32 %value)
#include "tools/link/openmp/placement.h"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/AttributeMask.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

/// The loads through `pointer` and their offsets; false if it has any other use.
bool find_loads(Value *pointer, int64_t offset,
                std::vector<std::pair<LoadInst *, int64_t>> &loads) {
  return all_of(pointer->users(), [&](User *user) {
    if (auto *load = dyn_cast<LoadInst>(user)) {
      loads.emplace_back(load, offset);
      return load->isSimple();
    }
    auto *step = dyn_cast<GetElementPtrInst>(user);
    APInt more(64, 0);
    return step && step->accumulateConstantOffset(step->getDataLayout(), more) &&
           find_loads(step, offset + more.getSExtValue(), loads);
  });
}

/// The kernel's variable that the region can reach through this argument and in no other way.
AllocaInst *exclusive_variable(CallInst &fork, unsigned index) {
  auto *variable = dyn_cast<AllocaInst>(fork.getArgOperand(index)->stripPointerCasts());
  const auto points_into = [&](const Value *argument) {
    SmallVector<const Value *> objects;
    if (argument->getType()->isPointerTy())
      getUnderlyingObjects(argument, objects);
    return is_contained(objects, variable);
  };
  return variable && count_if(fork.args(), points_into) == 1 &&
                 !PointerMayBeCaptured(variable, true)
             ? variable
             : nullptr;
}

bool pass_by_value(CallInst *fork) {
  Function *region = fork->getCalledFunction();
  if (!region->hasOneUse())
    return false;
  IRBuilder<> builder(fork);
  SmallVector<Value *> values;
  std::vector<std::pair<LoadInst *, size_t>> replacements;
  for (Argument &parameter : region->args()) {
    const unsigned index = parameter.getArgNo();
    AllocaInst *variable = exclusive_variable(*fork, index);
    std::vector<std::pair<LoadInst *, int64_t>> loads;
    if (!variable || !find_loads(&parameter, 0, loads))
      continue;
    std::map<std::pair<int64_t, Type *>, size_t> known;
    for (const auto [load, offset] : loads) {
      const auto [entry, is_new] = known.try_emplace({offset, load->getType()}, values.size());
      if (is_new)
        values.push_back(builder.CreateAlignedLoad(
            load->getType(),
            builder.CreatePtrAdd(fork->getArgOperand(index), builder.getInt64(offset)),
            commonAlignment(variable->getAlign(), offset)));
      replacements.emplace_back(load, entry->second);
    }
    fork->setArgOperand(index, PoisonValue::get(parameter.getType()));
    fork->removeParamAttrs(index, AttributeFuncs::getUBImplyingAttributes());
    region->removeParamAttrs(index, AttributeFuncs::getUBImplyingAttributes());
  }
  if (values.empty())
    return false;

  const size_t first = region->arg_size();
  region = add_parameters(*region, map_to_vector(values, std::mem_fn(&Value::getType)));
  for (const auto [index, value] : enumerate(values))
    cast<CallInst>(region->user_back())->setArgOperand(first + index, value);
  for (const auto [load, index] : replacements)
    replace(load, region->getArg(first + index));
  return true;
}

} // namespace

bool pass_captures_by_value(Function &kernel) {
  return count_if(forks_of(kernel), pass_by_value) > 0;
}

} // namespace davit
