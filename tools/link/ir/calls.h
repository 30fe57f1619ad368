// Finding and making calls.
#pragma once

#include "common/abi/launch_abi.h"
#include "tools/link/ir/rewrite.h"

namespace davit {

/// Null for anything but a direct call.
llvm::Function *callee_of(const llvm::Value *value);
/// Empty for anything but a direct call.
llvm::StringRef callee_name(const llvm::Value *value);
std::vector<llvm::CallInst *> calls_to(llvm::Function *callee);
std::vector<llvm::CallInst *> calls_to(llvm::Module &module, llvm::StringRef name);
std::vector<llvm::CallInst *> calls_in(llvm::Function &caller, llvm::StringRef name);
std::vector<llvm::CallInst *> calls_in(llvm::Function &caller,
                                       llvm::function_ref<bool(llvm::Function *callee)> wanted);

/// With the callee's convention, which LLVM's optimiser may have changed.
llvm::CallInst *call_function(llvm::IRBuilder<> &builder, llvm::Function &callee,
                              llvm::ArrayRef<llvm::Value *> arguments);
/// Calls into the device runtime, converting each argument to its parameter's type.
llvm::CallInst *call_runtime(llvm::IRBuilder<> &builder, llvm::StringRef name,
                             llvm::ArrayRef<llvm::Value *> arguments = {});
/// Calls a function that need not be declared yet: a marker, or one of a library.
llvm::CallInst *call_by_name(llvm::IRBuilder<> &builder, const llvm::Twine &name,
                             llvm::Type *result, llvm::ArrayRef<llvm::Value *> arguments = {});
llvm::Value *read_launch_value(llvm::IRBuilder<> &builder, LaunchValue which);
/// The launch values from this number on are the steps of the kernel's formula.
inline constexpr uint32_t kFirstComputed = 1 << 16;
inline llvm::Value *read_computed(llvm::IRBuilder<> &builder, uint32_t step) {
  return call_by_name(builder, kLaunchValueFunction, builder.getInt64Ty(),
                      builder.getInt32(kFirstComputed + step));
}

/// Replaces each call of a marker that asks a question by the answer for the calling function.
void answer(llvm::Module &module, llvm::StringRef marker,
            llvm::function_ref<bool(llvm::Function *caller)> is_so);

/// Puts a call with other arguments in the place of `old`, with its attributes and metadata.
llvm::CallInst *replace_call(llvm::CallInst *old, llvm::Function &callee,
                             llvm::ArrayRef<llvm::Value *> arguments);
/// Replaces `old` and its calls by versions with more parameters, passing poison for them.
llvm::Function *add_parameters(llvm::Function &old, llvm::ArrayRef<llvm::Type *> types);

/// Leaves only the kernels using these values, which hand them down to the other functions as
/// parameters. Each is a variable, or a call with constant arguments that stands for all its like.
void hand_down(llvm::ArrayRef<llvm::Value *> values);
/// One call for each list of constant arguments that the function is called with.
std::vector<llvm::Value *> distinct_calls_to(llvm::Function *callee);

void set_inlined(llvm::Function &function, bool always);

} // namespace davit
