// Chooses what of a file the devices get, and makes a module of it.
#include "tools/link/flang/forks.h"
#include "tools/link/flang/steps.h"

#include <llvm/Frontend/Offloading/Utility.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace davit::flang {
namespace {

constexpr StringRef kPointerSuffix = "_decl_tgt_ref_ptr";

bool is_region(const Function &function) {
  return function.getName().starts_with("__omp_offloading_");
}

bool is_used_only_by(const Value &value, const Functions &functions) {
  return all_of(value.users(), [&](const User *user) {
    const auto *instruction = dyn_cast<Instruction>(user);
    return instruction ? functions.contains(const_cast<Function *>(instruction->getFunction()))
                       : isa<ConstantExpr>(user) && is_used_only_by(*user, functions);
  });
}

/// Any other stays undefined, so that the link names it. A copy would never see the host's value.
bool belongs_to_device(const GlobalVariable &variable, const Functions &functions,
                       const Notes &notes) {
  const StringRef name = variable.getName();
  if (notes.declare_target.contains(name))
    return !notes.reached_by_pointer.contains(name);
  if (name.starts_with("llvm.") || name.starts_with(".offloading.") || name.ends_with(".region_id"))
    return false;
  return variable.isConstant() || name.starts_with(".gomp_") || variable.hasLinkOnceLinkage() ||
         (variable.hasLocalLinkage() && is_used_only_by(variable, functions));
}

/// The runtime points this at the variable's storage when that is mapped.
void reach_through_pointer(GlobalVariable &variable, const Module &host) {
  Module &module = *variable.getParent();
  std::string name = (variable.getName() + kPointerSuffix).str();
  for (const User *user : host.getNamedValue(variable.getName())->users())
    if (isa<GlobalVariable>(user) && user->getName().ends_with(kPointerSuffix))
      name = user->getName();
  GlobalVariable *pointer = module.getOrInsertGlobal(name, variable.getType());
  pointer->setInitializer(Constant::getNullValue(variable.getType()));
  pointer->setLinkage(GlobalValue::WeakAnyLinkage);
  pointer->setVisibility(GlobalValue::ProtectedVisibility);
  convertUsersOfConstantsToInstructions(&variable);
  DenseMap<Function *, Value *> addresses;
  for (Use &use : make_early_inc_range(variable.uses()))
    if (auto *user = dyn_cast<Instruction>(use.getUser())) {
      Value *&address = addresses[user->getFunction()];
      if (!address)
        address = IRBuilder<>(&*after_variables(*user->getFunction()))
                      .CreateLoad(variable.getType(), pointer);
      use = address;
    }
}

/// A construct that a device meets runs there, and its data is there already.
void drop_offloading(Module &module) {
  for (CallInst *call : all_of_kind<CallInst>(module))
    if (callee_name(call).starts_with("__tgt_"))
      replace(call, call->use_empty() ? nullptr : ConstantInt::get(call->getType(), 1));
}

/// Without `use omp_lib`, a routine's name has an underscore, and its arguments are addresses.
void call_routines_as_c_does(Module &module) {
  for (CallInst *call : all_of_kind<CallInst>(module)) {
    StringRef name = callee_name(call);
    if (!name.starts_with("omp_") || !callee_of(call)->isDeclaration() || !name.consume_back("_"))
      continue;
    IRBuilder<> builder(call);
    SmallVector<Value *> arguments(call->args());
    if (!name.ends_with("_lock"))
      for (Value *&argument : arguments)
        argument = builder.CreateLoad(builder.getInt32Ty(), argument);
    replace(call, call_by_name(builder, name, call->getType(), arguments));
  }
}

void discard_unused(Module &module) {
  for (Function *function : defined_functions(module))
    removeUnreachableBlocks(*function);
  ModuleAnalysisManager unused;
  GlobalDCEPass().run(module, unused);
}

} // namespace

Functions find_device_functions(Module &host, const Notes &notes) {
  Functions found;
  for (Function *function : defined_functions(host))
    if (is_region(*function) || notes.declare_target.contains(function->getName()))
      found.insert(function);
  for (size_t i = 0; i < found.size(); ++i)
    for (Instruction &instruction : instructions(*found[i]))
      for (Value *operand : instruction.operand_values())
        if (auto *function = dyn_cast<Function>(operand); function && !function->isDeclaration())
          found.insert(function);
  return found;
}

std::unique_ptr<Module> copy_device_code(Module &host, const Notes &notes,
                                         ValueToValueMapTy &copies) {
  const Functions functions = find_device_functions(host, notes);
  std::unique_ptr<Module> device = CloneModule(host, copies, [&](const GlobalValue *value) {
    if (const auto *variable = dyn_cast<GlobalVariable>(value))
      return belongs_to_device(*variable, functions, notes);
    return isa<Function>(value) &&
           functions.contains(cast<Function>(const_cast<GlobalValue *>(value)));
  });
  // Flang loads every word of a descriptor, and only those that it uses should count.
  for (Function *function : defined_functions(*device))
    for (BasicBlock &block : *function)
      for (Instruction &instruction : make_early_inc_range(reverse(block)))
        if (isInstructionTriviallyDead(&instruction))
          instruction.eraseFromParent();
  return device;
}

void finish_device_code(Module &device, const Module &host, const Notes &notes) {
  for (const StringRef name : notes.declare_target.keys())
    if (GlobalVariable *variable = device.getNamedGlobal(name); !variable) {
      continue;
    } else if (notes.reached_by_pointer.contains(name)) {
      reach_through_pointer(*variable, host);
    } else if (!variable->isDeclaration()) {
      if (variable->hasLocalLinkage())
        variable->setLinkage(GlobalValue::WeakAnyLinkage);
      variable->setVisibility(GlobalValue::ProtectedVisibility);
    }
  drop_offloading(device);
  call_routines_as_c_does(device);
  if (NamedMDNode *symbols = device.getNamedMetadata("llvm.offloading.symbols"))
    symbols->eraseFromParent();
  discard_unused(device);
  // A type's table names all its bound procedures, also those that only the host has.
  for (Function &function : device)
    if (function.isDeclaration() && none_of(function.users(), IsaPred<Instruction>) &&
        !notes.declare_target.contains(function.getName()))
      function.setLinkage(GlobalValue::ExternalWeakLinkage);
  for (GlobalValue &value : device.global_values())
    if (value.hasDefaultVisibility() && !value.hasLocalLinkage())
      value.setDSOLocal(false);
  device.setModuleFlag(Module::Min, "PIC Level", uint32_t{PICLevel::BigPIC});
  device.setModuleFlag(Module::Max, "PIE Level", 0U);
  device.setModuleFlag(Module::Max, "openmp-device", 52U);
}

/// Flang tells the runtime of no `declare target` variable of a procedure or of the main program.
void list_saved_variables(Module &host, const Notes &notes) {
  for (GlobalVariable *variable : to_vector(make_pointer_range(host.globals())))
    if (const StringRef name = variable->getName();
        variable->hasLocalLinkage() && !variable->isConstant() &&
        notes.declare_target.contains(name) && !notes.reached_by_pointer.contains(name))
      offloading::emitOffloadingEntry(
          host, object::OFK_OpenMP, variable, name,
          host.getDataLayout().getTypeAllocSize(variable->getValueType()), 0, 0);
}

} // namespace davit::flang
