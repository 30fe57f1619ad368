#include "tools/link/ir.h"

#include "tools/link/pipeline.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit {
namespace {

constexpr StringRef kOrigin = "davit.origin";

CallingConv::ID kernel_convention(const Triple &triple) {
  if (triple.isNVPTX())
    return CallingConv::PTX_Kernel;
  return triple.isAMDGCN() ? CallingConv::AMDGPU_KERNEL : CallingConv::SPIR_KERNEL;
}

} // namespace

bool is_kernel(const Function &function) { return function.hasKernelCallingConv(); }

std::vector<Function *> defined_functions(Module &module) {
  std::vector<Function *> found;
  for (Function &function : module)
    if (!function.isDeclaration())
      found.push_back(&function);
  return found;
}

Functions reachable_from(Function &root) {
  Functions found;
  found.insert(&root);
  for (size_t i = 0; i < found.size(); ++i)
    for (Instruction &instruction : instructions(*found[i]))
      for (Value *operand : instruction.operands())
        if (auto *function = dyn_cast<Function>(operand))
          found.insert(function);
  return found;
}

void replace(Instruction *old, Value *value) {
  if (value && !old->use_empty())
    old->replaceAllUsesWith(value);
  old->eraseFromParent();
}

bool runs_exactly_once(Instruction *instruction) {
  BasicBlock *block = instruction->getParent();
  Function &function = *block->getParent();
  SmallVector<BasicBlock *> next(successors(block));
  return PostDominatorTree(function).dominates(block, &function.front()) &&
         (next.empty() || !isPotentiallyReachableFromMany(next, block, nullptr));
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

Value *read_launch_value(IRBuilder<> &builder, LaunchValue which) {
  const FunctionCallee reader = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      kLaunchValueFunction, builder.getInt64Ty(), builder.getInt32Ty());
  return builder.CreateCall(reader, builder.getInt32(static_cast<uint32_t>(which)));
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

void erase_used_lists(Module &module) {
  for (const char *name : {"llvm.used", "llvm.compiler.used"})
    if (GlobalVariable *list = module.getNamedGlobal(name))
      list->eraseFromParent();
  for (const GlobalValue &value : module.global_values())
    value.removeDeadConstantUsers();
}

std::string describe(const GlobalValue &value) {
  // Clang names a region's functions after the file, the enclosing function and the line.
  static const Regex region("^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l([0-9]+)");
  SmallVector<StringRef, 3> parts;
  if (region.match(value.getName(), &parts))
    return "the target region in '" + demangle(parts[1]) + "' at line " + parts[2].str();
  // Copies that the optimiser makes have a suffix after a dot.
  const StringRef name = value.getName();
  return "'" + demangle(name.substr(0, name.find('.', 1))) + "'";
}

void remember_origin(Instruction &instruction) {
  LLVMContext &context = instruction.getContext();
  instruction.setMetadata(
      kOrigin, MDNode::get(context, MDString::get(context, describe(*instruction.getFunction()))));
}

std::string describe_origin(const Instruction &instruction) {
  if (const MDNode *origin = instruction.getMetadata(kOrigin))
    return cast<MDString>(origin->getOperand(0))->getString().str();
  return describe(*instruction.getFunction());
}

} // namespace davit
