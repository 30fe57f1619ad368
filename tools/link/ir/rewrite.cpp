#include "tools/link/ir/rewrite.h"

#include "common/abi/remark_marks.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace davit {
namespace {

constexpr size_t kMostRecomputedSteps = 64;

/// Lists the instructions that compute `value`, each after its operands.
bool find_steps(Value *value, function_ref<bool(Instruction &)> allowed, const BasicBlock *at_hand,
                size_t depth, SetVector<Instruction *> &steps) {
  auto *step = dyn_cast<Instruction>(value);
  if (!step || isa<AllocaInst>(step) || step->getParent() == at_hand || steps.contains(step))
    return true;
  return !isa<PHINode>(step) && depth + steps.size() < kMostRecomputedSteps && allowed(*step) &&
         all_of(
             step->operands(),
             [&](Value *operand) {
               return find_steps(operand, allowed, at_hand, depth + 1, steps);
             }) &&
         steps.insert(step);
}

} // namespace

std::vector<Function *> defined_functions(Module &module) {
  std::vector<Function *> found;
  for (Function &function : module)
    if (!function.isDeclaration())
      found.push_back(&function);
  return found;
}

void replace(Instruction *old, Value *value) {
  if (value && !old->use_empty())
    old->replaceAllUsesWith(value);
  old->eraseFromParent();
}

bool run_exactly_once(ArrayRef<Instruction *> instructions) {
  if (instructions.empty())
    return true;
  Function &function = *instructions.front()->getFunction();
  SmallPtrSet<BasicBlock *, 8> in_cycles;
  for (auto part = scc_begin(&function); !part.isAtEnd(); ++part)
    if (part.hasCycle())
      in_cycles.insert_range(*part);
  const PostDominatorTree tree(function);
  return all_of(instructions, [&](Instruction *instruction) {
    return tree.dominates(instruction->getParent(), &function.front()) &&
           !in_cycles.contains(instruction->getParent());
  });
}

Value *recompute(IRBuilder<> &builder, Value *value, function_ref<bool(Instruction &)> allowed,
                 const BasicBlock *at_hand) {
  SetVector<Instruction *> steps;
  if (!find_steps(value, allowed, at_hand, 0, steps))
    return nullptr;
  DenseMap<Value *, Value *> copies;
  for (Instruction *step : steps) {
    Instruction *copy = builder.Insert(step->clone());
    for (Use &operand : copy->operands())
      operand = copies.lookup_or(operand, operand.get());
    copies[step] = copy;
  }
  return copies.lookup_or(value, value);
}

BasicBlock *add_block(Function &function) {
  return BasicBlock::Create(function.getContext(), "", &function);
}

BasicBlock::iterator after_variables(Function &function) {
  BasicBlock &entry = function.getEntryBlock();
  const auto is_variable = [](const Instruction &instruction) {
    return isa<AllocaInst>(instruction) && cast<AllocaInst>(instruction).isStaticAlloca();
  };
  const BasicBlock::iterator place = find_if_not(entry, is_variable);
  for (Instruction &instruction : make_early_inc_range(make_range(place, entry.end())))
    if (is_variable(instruction))
      instruction.moveBefore(place);
  return place;
}

Function *add_function(Function &model, const Twine &suffix, FunctionType *type) {
  auto *function = Function::Create(type, GlobalValue::InternalLinkage, model.getName() + suffix,
                                    model.getParent());
  for (const StringRef name : {"target-cpu", "target-features", kPlace.data(),
                               kRemarkKinds[0].attribute, kRemarkKinds[1].attribute})
    if (model.hasFnAttribute(name))
      function->addFnAttr(model.getFnAttribute(name));
  function->setConvergent();
  function->setDoesNotThrow();
  return function;
}

Function *copy_function(Function &function) {
  ValueToValueMapTy unused;
  Function *copy = CloneFunction(&function, unused);
  copy->setLinkage(GlobalValue::InternalLinkage);
  return copy;
}

void forget_effects(Function &function) {
  constexpr Attribute::AttrKind kInferred[] = {Attribute::Memory, Attribute::NoSync,
                                               Attribute::NoFree, Attribute::Speculatable,
                                               Attribute::WillReturn};
  for (const Attribute::AttrKind kind : kInferred) {
    function.removeFnAttr(kind);
    for (User *user : function.users())
      if (auto *call = dyn_cast<CallBase>(user))
        call->removeFnAttr(kind);
  }
}

void forget_unused_inputs(Function &function) {
  for (const Attribute attribute : function.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute() && attribute.getKindAsString().starts_with("amdgpu-no-"))
      function.removeFnAttr(attribute.getKindAsString());
}

bool involves(const Instruction &instruction, function_ref<bool(Type *)> test) {
  return test(instruction.getType()) ||
         any_of(instruction.operands(), [&](const Use &use) { return test(use->getType()); });
}

Function *move_body(Function &old, FunctionType *type) {
  Function *function = Function::Create(type, old.getLinkage(), old.getAddressSpace());
  old.getParent()->getFunctionList().insert(old.getIterator(), function);
  function->copyAttributesFrom(&old);
  function->copyMetadata(&old, 0);
  function->takeName(&old);
  function->splice(function->begin(), &old);
  return function;
}

CallingConv::ID kernel_convention(const Triple &triple) {
  if (triple.isNVPTX())
    return CallingConv::PTX_Kernel;
  return triple.isAMDGCN() ? CallingConv::AMDGPU_KERNEL : CallingConv::SPIR_KERNEL;
}

Function *add_empty_kernel(Module &module, StringRef name) {
  IRBuilder<> builder(module.getContext());
  Function *kernel =
      Function::Create(FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                       GlobalValue::ExternalLinkage, name, module);
  kernel->setCallingConv(kernel_convention(module.getTargetTriple()));
  kernel->setVisibility(GlobalValue::ProtectedVisibility);
  kernel->setConvergent();
  kernel->setDoesNotThrow();
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", kernel));
  builder.CreateRetVoid();
  return kernel;
}

void expand_constant_expressions(Module &module) {
  SetVector<Constant *> expressions;
  for (Instruction *instruction : all_of_kind(module))
    for (Value *operand : instruction->operands())
      if (auto *constant = dyn_cast<Constant>(operand);
          isa_and_present<ConstantExpr, ConstantAggregate>(constant) &&
          (isa<ConstantExpr>(constant) || constant->needsRelocation() ||
           !constant->getType()->isVectorTy() || constant->containsConstantExpression()))
        expressions.insert(constant);
  if (expressions.empty())
    return;
  convertUsersOfConstantsToInstructions(expressions.getArrayRef(), nullptr,
                                        /*RemoveDeadConstants=*/false, /*IncludeSelf=*/true);
  expand_constant_expressions(module); // Those that were nested.
}

void change_address_space(Module &module, unsigned from, unsigned to) {
  PointerType *old_type = PointerType::get(module.getContext(), from);
  PointerType *new_type = PointerType::get(module.getContext(), to);
  const auto changed = [&](Type *type) -> Type * { return type == old_type ? new_type : type; };

  for (Function *old : defined_functions(module)) {
    FunctionType *type =
        FunctionType::get(changed(old->getReturnType()),
                          map_to_vector(old->getFunctionType()->params(), changed), false);
    if (type == old->getFunctionType())
      continue;
    Function *function = move_body(*old, type);
    for (auto [before, after] : zip(old->args(), function->args())) {
      before.mutateType(after.getType());
      before.replaceAllUsesWith(&after);
    }
    for (User *call : old->users())
      cast<CallInst>(call)->mutateFunctionType(type);
    old->replaceAllUsesWith(function);
    old->eraseFromParent();
  }

  for (Instruction *instruction : all_of_kind(module)) {
    for (Use &operand : instruction->operands())
      if (operand->getType() == old_type && isa<ConstantData>(operand))
        operand = ConstantPointerNull::get(new_type);
    if (instruction->getType() != old_type)
      continue;
    if (isa<AllocaInst>(instruction)) {
      auto *moved =
          new AddrSpaceCastInst(instruction, new_type, "", std::next(instruction->getIterator()));
      for (Use &use : make_early_inc_range(instruction->uses()))
        if (use.getUser() != moved)
          use = moved;
    } else {
      instruction->mutateType(new_type);
    }
  }
  for (AddrSpaceCastInst *cast : all_of_kind<AddrSpaceCastInst>(module))
    if (cast->getSrcTy() == cast->getDestTy())
      replace(cast, cast->getOperand(0));
}

} // namespace davit
