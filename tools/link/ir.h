// Small tools for rewriting IR, which several steps share.
#pragma once

#include "common/abi/launch_abi.h"
#include "common/support/status.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <string>
#include <vector>

namespace davit {

/// The instructions of one kind, as a list that stays valid while more are added.
template <class Kind = llvm::Instruction>
std::vector<Kind *> all_of_kind(llvm::Function &function) {
  std::vector<Kind *> found;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (auto *wanted = llvm::dyn_cast<Kind>(&instruction))
      found.push_back(wanted);
  return found;
}

template <class Kind = llvm::Instruction> std::vector<Kind *> all_of_kind(llvm::Module &module) {
  std::vector<Kind *> found;
  for (llvm::Function &function : module)
    llvm::append_range(found, all_of_kind<Kind>(function));
  return found;
}

/// The functions that have a body, likewise.
std::vector<llvm::Function *> defined_functions(llvm::Module &module);

using Functions = llvm::SetVector<llvm::Function *>;
/// `root`, and every function that it names, directly or not.
Functions reachable_from(llvm::Function &root);

/// Erases `old`. `value` may be null if nothing uses it.
void replace(llvm::Instruction *old, llvm::Value *value);

/// Whether `test` holds for the type of the result or of an operand.
bool involves(const llvm::Instruction &instruction, llvm::function_ref<bool(llvm::Type *)> test);

/// Whether every call of its function comes to the instruction, and only once.
bool runs_exactly_once(llvm::Instruction *instruction);

/// A function of another type that takes over the name, attributes and body of `old`. The caller
/// replaces the uses of `old` and of its arguments, and erases it.
llvm::Function *move_body(llvm::Function &old, llvm::FunctionType *type);

/// A kernel with Clang's first parameter, which only returns.
llvm::Function *add_empty_kernel(llvm::Module &module, llvm::StringRef name);

llvm::Value *read_launch_value(llvm::IRBuilder<> &builder, LaunchValue which);

/// Turns the constant expressions that instructions use into instructions.
void expand_constant_expressions(llvm::Module &module);

/// Moves every pointer of address space `from` to `to`, but for the results of allocas. No
/// variable, constant expression or aggregate may involve `from`.
void change_address_space(llvm::Module &module, unsigned from, unsigned to);

/// Erases llvm.used and llvm.compiler.used, so that what they list can be discarded.
void erase_used_lists(llvm::Module &module);

/// For messages: "'area(double)'", "the target region in 'main' at line 12".
std::string describe(const llvm::GlobalValue &value);

/// Makes the instruction remember its function for messages, wherever it is inlined later.
void remember_origin(llvm::Instruction &instruction);
std::string describe_origin(const llvm::Instruction &instruction);

} // namespace davit
