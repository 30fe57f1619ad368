// -fsanitize=offload for the code that Clang itself optimises. davit-link checks the rest.
#pragma once

#include "common/llvm/checked_accesses.h"

namespace davit::cc {

void describe_captures(llvm::Module &module);
void check_host_code(llvm::Module &module);
void check_host_device_code(llvm::Module &module);

/// For a call by which the host device leaves the module, and may allocate or free.
void follow_heap(llvm::CallBase &call);
/// Gives the deallocators whose address is taken a body, in which they are then called directly.
void wrap_deallocators(llvm::Module &module);

/// Those of its accesses that may be to memory which is mapped, or which threads share.
std::vector<sanitizer::MemoryAccess> accesses_to_check(llvm::Function &function);
std::vector<llvm::CallBase *> direct_calls_in(llvm::Function &function);
llvm::CallInst *call_hook(llvm::IRBuilder<> &builder, const llvm::Twine &name,
                          llvm::ArrayRef<llvm::Value *> arguments = {},
                          llvm::Type *result = nullptr);
void call_hook_after(llvm::CallBase &call, const llvm::Twine &name,
                     llvm::ArrayRef<llvm::Value *> arguments = {});
/// Moves the builder into a block that runs only if the condition holds, which it seldom does.
void enter_if(llvm::IRBuilder<> &builder, llvm::Value *condition);

/// Lets other files tell that it has the checks, if it takes a pointer.
void mark_as_checked(llvm::Function &function);
llvm::Value *is_unchecked(llvm::IRBuilder<> &builder, llvm::StringRef function);

} // namespace davit::cc
