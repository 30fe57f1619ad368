// -fsanitize=offload for the code that Clang itself optimises. davit-link checks the rest.
#pragma once

#include "common/llvm/checked_accesses.h"

namespace davit::cc {

void check_host_code(llvm::Module &module);
void check_host_device_code(llvm::Module &module);

/// Those of its accesses that may be to memory which is mapped, or which threads share.
std::vector<sanitizer::MemoryAccess> accesses_to_check(llvm::Function &function);
std::vector<llvm::CallBase *> direct_calls_in(llvm::Function &function);
llvm::CallInst *call_hook(llvm::IRBuilder<> &builder, const llvm::Twine &name,
                          llvm::ArrayRef<llvm::Value *> arguments = {},
                          llvm::Type *result = nullptr);
void call_hook_after(llvm::CallBase &call, const llvm::Twine &name,
                     llvm::ArrayRef<llvm::Value *> arguments = {});

} // namespace davit::cc
