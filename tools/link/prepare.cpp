// Brings the linked program into the form that the OpenMP passes and the optimiser start from.
#include "tools/link/ir.h"
#include "tools/link/lowering.h"
#include "tools/link/named_pass.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/IPO/ExpandVariadics.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

void keep_one_copy(GlobalVariable &variable) {
  if (!variable.hasName())
    variable.setName("variable");
  variable.addAttribute(kOneCopy);
  variable.setLinkage(GlobalValue::ExternalLinkage);
}

bool is_ordinary_definition(const GlobalVariable &variable) {
  return !variable.isDeclaration() && !variable.hasAppendingLinkage() &&
         variable.getAddressSpace() != kGroupSpace;
}

/// For some allocators Clang turns a local variable into one for the whole device, which all
/// threads would share. Nothing else in the flat space starts as poison.
void restore_allocated_locals(Module &module) {
  for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
    if (!variable.hasLocalLinkage() || variable.getAddressSpace() != kFlatSpace ||
        !isa<PoisonValue>(variable.getInitializer()))
      continue;
    convertUsersOfConstantsToInstructions({&variable});
    SmallPtrSet<Function *, 2> owners;
    for (User *user : variable.users())
      owners.insert(isa<Instruction>(user) ? cast<Instruction>(user)->getFunction() : nullptr);
    if (owners.size() != 1 || owners.contains(nullptr))
      continue;
    BasicBlock &entry = (*owners.begin())->getEntryBlock();
    IRBuilder<> builder(&entry, entry.begin());
    AllocaInst *local = builder.CreateAlloca(variable.getValueType());
    local->setAlignment(std::max(local->getAlign(), variable.getAlign().valueOrOne()));
    variable.replaceAllUsesWith(builder.CreateAddrSpaceCast(local, variable.getType()));
    variable.eraseFromParent();
  }
}

/// Clang lists each `declare target` variable as {1, name, flags, order}. It gives the host an
/// entry for those that are visible outside their file.
void mark_host_visible_variables(Module &module) {
  constexpr uint64_t kVariableEntry = 1;
  constexpr uint64_t kIndirectFlag = 8;
  NamedMDNode *entries = module.getOrInsertNamedMetadata("omp_offload.info");
  for (const MDNode *entry : entries->operands()) {
    const auto number = [&](unsigned index) {
      return mdconst::extract<ConstantInt>(entry->getOperand(index))->getZExtValue();
    };
    if (number(0) != kVariableEntry)
      continue;
    GlobalVariable *variable =
        module.getGlobalVariable(cast<MDString>(entry->getOperand(1))->getString());
    if (!variable || !is_ordinary_definition(*variable))
      continue;
    variable->addAttribute(kHostVisible);
    keep_one_copy(*variable);
    if (number(2) & kIndirectFlag)
      module.setModuleFlag(Module::Max, kHostFunctionPointers, 1U);
  }
  module.eraseNamedMetadata(entries);
}

void make_kernel_of_list(Module &module, StringRef list_name, StringRef kernel_name,
                         bool backwards) {
  GlobalVariable *list = module.getNamedGlobal(list_name);
  if (!list)
    return;
  std::multimap<uint64_t, Function *> by_priority;
  for (const Use &use : list->getInitializer()->operands()) {
    const auto *entry = cast<Constant>(use);
    if (auto *function = dyn_cast<Function>(entry->getAggregateElement(1)->stripPointerCasts()))
      by_priority.emplace(cast<ConstantInt>(entry->getAggregateElement(0U))->getZExtValue(),
                          function);
  }
  list->eraseFromParent();
  SmallVector<Function *> calls(make_second_range(by_priority));
  if (calls.empty())
    return;
  if (backwards)
    std::ranges::reverse(calls);
  IRBuilder<> builder(&add_empty_kernel(module, kernel_name)->front().front());
  for (Function *function : calls) {
    function->removeDeadConstantUsers();
    builder.CreateCall(function);
  }
}

void resolve_aliases_and_weak_references(Module &module) {
  for (GlobalAlias &alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (GlobalObject &object : module.global_objects()) {
    object.setComdat(nullptr);
    if (object.hasExternalWeakLinkage())
      object.replaceAllUsesWith(Constant::getNullValue(object.getType()));
  }
}

/// Outlined regions that are only handed to the device runtime do not count.
bool address_escapes(const Function &function) {
  return any_of(function.uses(), [](const Use &use) {
    const auto *call = dyn_cast<CallBase>(use.getUser());
    return !call ||
           !(call->isCallee(&use) || call->getCalledOperand()->getName().starts_with("__kmpc_"));
  });
}

/// One shape may store a function's address, and another call it.
void mark_escaping_functions(Module &module) {
  if (none_of(all_of_kind<CallBase>(module), std::mem_fn(&CallBase::isIndirectCall)))
    return;
  std::vector<GlobalValue *> escaping;
  for (Function *function : defined_functions(module))
    if (!is_kernel(*function) && address_escapes(*function)) {
      function->addFnAttr(kAddressEscapes);
      escaping.push_back(function);
    }
  appendToCompilerUsed(module, escaping);
}

const NamedPass kPrepare("prepare", [](Module &module, const Target &target) {
  prepare_program(module, target);
  prepare_for_shapes(module);
  return Status();
});

} // namespace

void prepare_program(Module &module, const Target &target) {
  erase_used_lists(module);
  resolve_aliases_and_weak_references(module);
  restore_allocated_locals(module);
  mark_host_visible_variables(module);
  make_kernel_of_list(module, "llvm.global_ctors", kConstructorKernel, false);
  make_kernel_of_list(module, "llvm.global_dtors", kDestructorKernel, true);
  internalise(module);
  run_passes(module, target, "globaldce");
  mark_escaping_functions(module);

  // A constant needs one address only if the program can compare it.
  for (GlobalVariable &variable : module.globals())
    if (is_ordinary_definition(variable) && !variable.hasGlobalUnnamedAddr() &&
        !variable.getName().ends_with("_environment"))
      keep_one_copy(variable);
  for (Instruction *instruction : all_of_kind(module)) {
    const auto *call = dyn_cast<CallBase>(instruction);
    const auto *callee = call ? call->getCalledFunction() : nullptr;
    const auto *array = dyn_cast<AllocaInst>(instruction);
    if ((array && !array->isStaticAlloca()) || (call && (!callee || callee->isDeclaration())))
      remember_origin(*instruction);
  }
}

void prepare_for_shapes(Module &module) {
  // Launch values will be appended to parameter lists, so these must have an end.
  ModuleAnalysisManager unused;
  ExpandVariadicsPass(ExpandVariadicsMode::Lowering).run(module, unused);

  for (GlobalVariable &variable : module.globals())
    if (is_ordinary_definition(variable) && !variable.isConstant() &&
        !variable.getName().ends_with("_dynamic_environment"))
      keep_one_copy(variable);
  if (Function *reader = module.getFunction(kLaunchValueFunction)) {
    // Merging two calls would make a variable of the argument.
    for (const auto kind : {Attribute::NoMerge, Attribute::Speculatable, Attribute::WillReturn,
                            Attribute::NoUnwind, Attribute::NoSync, Attribute::NoCallback})
      reader->addFnAttr(kind);
    reader->setDoesNotAccessMemory();
    reader->setNotConvergent();
    for (User *call : reader->users())
      cast<CallBase>(call)->setNotConvergent();
  }
  // A call through a bad function pointer will need it.
  if (Function *fail = module.getFunction(kFailFunction))
    appendToCompilerUsed(module, {fail});
}

} // namespace davit
