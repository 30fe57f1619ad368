// Making variables, and moving them from one kind of memory to another.
#pragma once

#include "tools/link/ir/rewrite.h"

namespace davit {

/// The flat address of a new stack variable of the builder's function.
llvm::Value *add_variable(llvm::IRBuilder<> &builder, llvm::Type *type, llvm::Align alignment = {});
llvm::Value *add_variable(llvm::IRBuilder<> &builder, uint64_t bytes, llvm::Align alignment);
llvm::GlobalVariable *add_group_variable(llvm::Module &module, uint64_t bytes,
                                         llvm::Align alignment);

/// The stack variables that exist once in each call of the function, and have a constant size.
std::vector<llvm::AllocaInst *> fixed_variables(llvm::Function &function);
/// 0 if it is known only at run time.
uint64_t size_of(const llvm::AllocaInst &variable);
llvm::Value *compute_size(llvm::IRBuilder<> &builder, llvm::AllocaInst &variable);

/// Replaces a stack address by a flat one, which on AMD GPUs is of another type, and erases it.
void relocate(llvm::Instruction *old, llvm::Value *flat);

/// Lays out variables in a block of memory whose own alignment may be less than theirs.
class BlockLayout {
public:
  BlockLayout(uint64_t used, llvm::Align alignment) : used_(used), alignment_(alignment) {}

  uint64_t size() const { return used_; }
  /// Gives the address of new room after what is used of `block`.
  llvm::Value *append(llvm::IRBuilder<> &builder, llvm::Value *block, uint64_t bytes,
                      llvm::Align alignment);
  /// Likewise in a block that is filled from its end.
  llvm::Value *prepend(llvm::IRBuilder<> &builder, llvm::Value *block_end, uint64_t bytes,
                       llvm::Align alignment);

private:
  uint64_t padding_for(llvm::Align alignment) const;
  llvm::Value *address_at(llvm::IRBuilder<> &builder, llvm::Value *base, uint64_t offset,
                          llvm::Align alignment) const;

  uint64_t used_;
  llvm::Align alignment_;
};

/// Puts every value that crosses a block boundary on the stack, so that edges can be changed.
void demote_registers(llvm::Function &function);

} // namespace davit
