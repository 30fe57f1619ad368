#include "tools/link/ir/calls.h"

#include <llvm/ADT/MapVector.h>

using namespace llvm;

namespace davit {
namespace {

/// The instructions that are a handed-down call, or that use a handed-down variable.
std::vector<Instruction *> readers_of(Value *value) {
  std::vector<Instruction *> readers;
  if (auto *model = dyn_cast<CallInst>(value)) {
    for (CallInst *call : calls_to(model->getCalledFunction()))
      if (equal(call->args(), model->args()))
        readers.push_back(call);
    return readers;
  }
  for (User *user : SetVector<User *>(value->user_begin(), value->user_end()))
    if (auto *instruction = dyn_cast<Instruction>(user))
      readers.push_back(instruction);
  return readers;
}

/// For each function, the indices of the values that it or its callees read.
using Needs = MapVector<Function *, SmallVector<size_t>>;

Needs find_needs(ArrayRef<Value *> values) {
  Needs needs;
  for (const auto [index, value] : enumerate(values)) {
    Functions readers;
    for (Instruction *reader : readers_of(value))
      readers.insert(reader->getFunction());
    for (size_t i = 0; i < readers.size(); ++i) {
      needs[readers[i]].push_back(index);
      for (CallInst *call : calls_to(readers[i]))
        readers.insert(call->getFunction());
    }
  }
  return needs;
}

} // namespace

Function *callee_of(const Value *value) {
  const auto *call = dyn_cast<CallInst>(value);
  return call ? call->getCalledFunction() : nullptr;
}

StringRef callee_name(const Value *value) {
  const Function *callee = callee_of(value);
  return callee ? callee->getName() : "";
}

std::vector<CallInst *> calls_to(Function *callee) {
  std::vector<CallInst *> calls;
  if (callee)
    for (const Use &use : callee->uses())
      if (callee_of(use.getUser()) == callee && cast<CallInst>(use.getUser())->isCallee(&use))
        calls.push_back(cast<CallInst>(use.getUser()));
  return calls;
}

std::vector<CallInst *> calls_to(Module &module, StringRef name) {
  return calls_to(module.getFunction(name));
}

std::vector<CallInst *> calls_in(Function &caller, function_ref<bool(Function *)> wanted) {
  std::vector<CallInst *> calls = all_of_kind<CallInst>(caller);
  erase_if(calls, [&](CallInst *call) { return !callee_of(call) || !wanted(callee_of(call)); });
  return calls;
}

std::vector<CallInst *> calls_in(Function &caller, StringRef name) {
  return calls_in(caller, [&](Function *callee) { return callee->getName() == name; });
}

CallInst *call_function(IRBuilder<> &builder, Function &callee, ArrayRef<Value *> arguments) {
  CallInst *call = builder.CreateCall(&callee, arguments);
  call->setCallingConv(callee.getCallingConv());
  return call;
}

CallInst *call_runtime(IRBuilder<> &builder, StringRef name, ArrayRef<Value *> arguments) {
  Function *callee = builder.GetInsertBlock()->getModule()->getFunction(name);
  if (!callee || callee->arg_size() != arguments.size())
    reportFatalUsageError("the device runtime has no matching " + name + "; install Davit again");
  SmallVector<Value *> converted;
  for (const auto [value, parameter] : zip(arguments, callee->args()))
    converted.push_back(value->getType()->isPointerTy()
                            ? builder.CreateAddrSpaceCast(value, parameter.getType())
                            : builder.CreateZExtOrTrunc(value, parameter.getType()));
  return call_function(builder, *callee, converted);
}

CallInst *call_by_name(IRBuilder<> &builder, const Twine &name, Type *result,
                       ArrayRef<Value *> arguments) {
  const auto types = map_to_vector(arguments, std::mem_fn(&Value::getType));
  Module &module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module.getOrInsertFunction(name.str(), FunctionType::get(result, types, false)), arguments);
}

Value *read_launch_value(IRBuilder<> &builder, LaunchValue which) {
  return call_by_name(builder, kLaunchValueFunction, builder.getInt64Ty(),
                      builder.getInt32(static_cast<uint32_t>(which)));
}

void answer(Module &module, StringRef marker, function_ref<bool(Function *)> is_so) {
  for (CallInst *call : calls_to(module, marker))
    replace(call, ConstantInt::getBool(module.getContext(), is_so(call->getFunction())));
}

CallInst *replace_call(CallInst *old, Function &callee, ArrayRef<Value *> arguments) {
  IRBuilder<> builder(old);
  CallInst *call = call_function(builder, callee, arguments);
  call->setAttributes(old->getAttributes());
  call->copyMetadata(*old);
  replace(old, call);
  return call;
}

Function *add_parameters(Function &old, ArrayRef<Type *> types) {
  SmallVector<Type *> parameters(old.getFunctionType()->params());
  append_range(parameters, types);
  Function *longer = move_body(old, FunctionType::get(old.getReturnType(), parameters, false));
  for (auto [from, to] : zip(old.args(), longer->args()))
    from.replaceAllUsesWith(&to);
  for (CallInst *call : calls_to(&old)) {
    SmallVector<Value *> arguments(call->args());
    append_range(arguments, map_range(types, PoisonValue::get));
    replace_call(call, *longer, arguments);
  }
  old.replaceAllUsesWith(longer);
  old.eraseFromParent();
  return longer;
}

std::vector<Value *> distinct_calls_to(Function *callee) {
  std::vector<Value *> distinct;
  for (CallInst *call : calls_to(callee))
    if (all_of(call->args(), IsaPred<Constant>) && none_of(distinct, [&](Value *known) {
          return equal(call->args(), cast<CallInst>(known)->args());
        }))
      distinct.push_back(call);
  return distinct;
}

void hand_down(ArrayRef<Value *> values) {
  DenseMap<std::pair<Function *, size_t>, Value *> local;
  Needs takers;
  for (auto &[old, indices] : find_needs(values)) {
    Function *function = old;
    if (is_kernel(*function)) {
      IRBuilder<> builder(&*after_variables(*function));
      for (const size_t index : indices) {
        auto *call = dyn_cast<CallInst>(values[index]);
        local[{function, index}] = call ? builder.Insert(call->clone()) : values[index];
      }
      continue;
    }
    const size_t first = old->arg_size();
    function = add_parameters(
        *old, map_to_vector(indices, [&](size_t index) { return values[index]->getType(); }));
    // It may now reach memory through its parameters.
    forget_effects(*function);
    for (const auto [position, index] : enumerate(indices))
      local[{function, index}] = function->getArg(first + position);
    takers[function] = std::move(indices);
  }

  for (const auto [index, value] : enumerate(values)) {
    const bool is_variable = !isa<CallInst>(value);
    for (Instruction *reader : readers_of(value)) {
      Value *own = local[{reader->getFunction(), index}];
      if (is_variable)
        reader->replaceUsesOfWith(value, own);
      else if (reader != own)
        replace(reader, own);
    }
  }
  for (const auto &[function, indices] : takers)
    for (CallInst *call : calls_to(function))
      for (const auto [position, index] : enumerate(indices))
        call->setArgOperand(call->arg_size() - indices.size() + position,
                            local[{call->getFunction(), index}]);
}

void set_inlined(Function &function, bool always) {
  function.removeFnAttr(always ? Attribute::NoInline : Attribute::AlwaysInline);
  function.addFnAttr(always ? Attribute::AlwaysInline : Attribute::NoInline);
}

} // namespace davit
