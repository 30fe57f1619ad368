// Small tools for rewriting IR, which several stages share.
#pragma once

#include "common/support/status.h"
#include "tools/link/ir/names.h"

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

using Functions = llvm::SetVector<llvm::Function *>;

/// The functions that have a body, likewise.
std::vector<llvm::Function *> defined_functions(llvm::Module &module);
inline bool is_kernel(const llvm::Function &function) { return function.hasKernelCallingConv(); }

/// Erases `old`. `value` may be null if nothing uses it.
void replace(llvm::Instruction *old, llvm::Value *value);

/// Whether `test` holds for the type of the result or of an operand.
bool involves(const llvm::Instruction &instruction, llvm::function_ref<bool(llvm::Type *)> test);

/// Whether every call of their function comes to each of the instructions, and only once.
bool run_exactly_once(llvm::ArrayRef<llvm::Instruction *> instructions);

/// Computes `value` again at the builder's place. Gives null if `allowed` refuses a step, or if it
/// takes many. What the block `at_hand` computes is used as it is.
llvm::Value *recompute(llvm::IRBuilder<> &builder, llvm::Value *value,
                       llvm::function_ref<bool(llvm::Instruction &)> allowed,
                       const llvm::BasicBlock *at_hand = nullptr);

llvm::BasicBlock *add_block(llvm::Function &function);
/// The place in the entry block after its stack variables, which are gathered before it.
llvm::BasicBlock::iterator after_variables(llvm::Function &function);

/// A new internal function for the same processor as `model`, and named after it.
llvm::Function *add_function(llvm::Function &model, const llvm::Twine &suffix,
                             llvm::FunctionType *type);
/// A function of another type that takes over the name, attributes and body of `old`. The caller
/// replaces the uses of `old` and of its arguments, and erases it.
llvm::Function *move_body(llvm::Function &old, llvm::FunctionType *type);
llvm::Function *copy_function(llvm::Function &function);
llvm::CallingConv::ID kernel_convention(const llvm::Triple &triple);
/// A kernel with Clang's first parameter, which only returns.
llvm::Function *add_empty_kernel(llvm::Module &module, llvm::StringRef name);

/// Drops what was inferred about the effects of a function that has gained some.
void forget_effects(llvm::Function &function);
/// Likewise which of the inputs of an AMD GPU's kernel it does without.
void forget_unused_inputs(llvm::Function &function);

/// Turns the constant expressions that instructions use into instructions.
void expand_constant_expressions(llvm::Module &module);

/// Moves every pointer of address space `from` to `to`, but for the results of allocas. No
/// variable, constant expression or aggregate may involve `from`.
void change_address_space(llvm::Module &module, unsigned from, unsigned to);

} // namespace davit
