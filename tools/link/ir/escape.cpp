#include "tools/link/ir/escape.h"

#include "tools/link/ir/calls.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace davit {
namespace {

/// Greater depths count as this one, which can only make more escape.
constexpr unsigned kGreatestDepth = 6;

/// Integers can, as a copy of memory may take a pointer apart.
bool can_hold_address(const Value *value) {
  return !isa<Constant>(value) && !value->getType()->isFPOrFPVectorTy() &&
         !value->getType()->isIntOrIntVectorTy(1);
}

} // namespace

Escapes::Escapes(Module &module) {
  for (const Instruction *instruction : all_of_kind(module)) {
    if (const auto *store = dyn_cast<StoreInst>(instruction))
      note_write(store->getPointerOperand(), store->getValueOperand(), 0);
    else if (const auto *copy = dyn_cast<MemTransferInst>(instruction))
      note_write(copy->getDest(), copy->getSource(), 1);
    else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
      lower(instruction->getOperand(instruction->getNumOperands() - 1), 0);
    else if (isa<ReturnInst>(instruction) && instruction->getNumOperands() > 0)
      results_[instruction->getFunction()].push_back(instruction->getOperand(0));
    else if (const auto *call = dyn_cast<CallInst>(instruction); call && call->isInlineAsm())
      for (const Value *argument : call->args())
        lower(argument, 0);
  }
  settle();
}

void Escapes::add(const Value *value, unsigned depth) {
  lower(value, depth);
  settle();
}

void Escapes::settle() {
  while (!pending_.empty()) {
    const Value *next = pending_.pop_back_val();
    pass_on(next, depths_[next]);
  }
}

void Escapes::note_write(const Value *destination, const Value *source, unsigned loads) {
  if (!can_hold_address(source))
    return;
  SmallVector<const Value *> objects;
  getUnderlyingObjects(destination, objects, nullptr, 0);
  for (const Value *object : objects)
    if (isa<AllocaInst>(object))
      writes_[object].push_back({source, loads});
    else
      lower(source, loads);
}

void Escapes::lower(const Value *value, unsigned depth) {
  if (!can_hold_address(value))
    return;
  depth = std::min(depth, kGreatestDepth);
  const auto [known, is_new] = depths_.try_emplace(value, depth);
  if (!is_new && known->second <= depth)
    return;
  known->second = depth;
  pending_.push_back(value);
}

void Escapes::pass_on(const Value *value, unsigned depth) {
  if (const auto *parameter = dyn_cast<Argument>(value)) {
    for (const CallInst *call : calls_to(const_cast<Function *>(parameter->getParent())))
      lower(call->getArgOperand(parameter->getArgNo()), depth);
    return;
  }
  const auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction)
    return;
  if (isa<AllocaInst>(instruction)) {
    for (const Write &write : writes_.lookup(instruction))
      lower(write.source, std::max(depth, 1U) - 1 + write.loads);
  } else if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    lower(instruction->getOperand(0), depth + 1);
  } else if (isa<GetElementPtrInst>(instruction)) {
    lower(instruction->getOperand(0), depth);
  } else if (const Function *callee = callee_of(instruction); callee && !callee->isDeclaration()) {
    for (const Value *result : results_.lookup(callee))
      lower(result, depth);
  } else {
    for (const Value *operand : instruction->operands())
      lower(operand, depth);
  }
}

} // namespace davit
