// Finding and making calls, and passing the thread's state down them.
#include "tools/link/openmp/passes.h"

using namespace llvm;

namespace davit {
namespace {

constexpr StringRef kCurrentThread = "__davit_thread";

CallInst *add_arguments(CallInst *call, FunctionCallee callee) {
  SmallVector<Value *> arguments(call->args());
  for (Type *type : callee.getFunctionType()->params().drop_front(arguments.size()))
    arguments.push_back(PoisonValue::get(type));
  CallInst *longer = IRBuilder<>(call).CreateCall(callee, arguments);
  longer->setAttributes(call->getAttributes());
  longer->setCallingConv(call->getCallingConv());
  longer->copyMetadata(*call);
  replace(call, longer);
  return longer;
}

FunctionType *with_parameters(FunctionType *type, ArrayRef<Type *> more) {
  SmallVector<Type *> parameters(type->params());
  append_range(parameters, more);
  return FunctionType::get(type->getReturnType(), parameters, false);
}

/// Who needs the thread's state. Functions that are called through pointers must stay
/// interchangeable, so if one needs it then all of its type do.
struct Needs {
  Functions functions;
  SetVector<FunctionType *> pointer_types;

  explicit Needs(Function &marker) {
    Module &module = *marker.getParent();
    std::vector<CallInst *> indirect = all_of_kind<CallInst>(module);
    erase_if(indirect, [](CallInst *call) { return !call->isIndirectCall(); });
    functions.insert(&marker);
    for (size_t i = 0; i < functions.size(); ++i) {
      Function *function = functions[i];
      for (User *user : function->users())
        if (auto *call = dyn_cast<CallInst>(user); call && call->getCalledOperand() == function)
          add(*call->getFunction());
      if (!function->hasAddressTaken() || !pointer_types.insert(function->getFunctionType()))
        continue;
      for (Function *other : defined_functions(module))
        if (other->getFunctionType() == function->getFunctionType() && other->hasAddressTaken())
          add(*other);
      for (CallInst *call : indirect)
        if (call->getFunctionType() == function->getFunctionType())
          add(*call->getFunction());
    }
    functions.remove(&marker);
  }

  void add(Function &function) {
    if (!is_kernel(function))
      functions.insert(&function);
  }
};

} // namespace

StringRef callee_name(const Value *value) {
  const auto *call = dyn_cast<CallInst>(value);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee ? callee->getName() : "";
}

std::vector<CallInst *> calls_to(Function &caller, StringRef prefix) {
  std::vector<CallInst *> calls = all_of_kind<CallInst>(caller);
  erase_if(calls, [&](CallInst *call) { return !callee_name(call).starts_with(prefix); });
  return calls;
}

std::vector<CallInst *> calls_to(Module &module, StringRef prefix) {
  std::vector<CallInst *> calls;
  for (Function &callee : module)
    if (callee.getName().starts_with(prefix))
      for (User *user : callee.users())
        if (auto *call = dyn_cast<CallInst>(user); call && call->getCalledFunction() == &callee)
          calls.push_back(call);
  return calls;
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
  CallInst *call = builder.CreateCall(callee, converted);
  call->setCallingConv(callee->getCallingConv());
  return call;
}

CallInst *call_marker(IRBuilder<> &builder, StringRef name, Type *result,
                      ArrayRef<Value *> arguments) {
  const auto types = map_to_vector(arguments, std::mem_fn(&Value::getType));
  Module &module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module.getOrInsertFunction(name, FunctionType::get(result, types, false)), arguments);
}

Value *add_variable(IRBuilder<> &builder, Type *type, Align alignment) {
  BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  IRBuilder<> at_entry(&entry, entry.begin());
  AllocaInst *variable = at_entry.CreateAlloca(type, entry.getDataLayout().getAllocaAddrSpace());
  variable->setAlignment(std::max(alignment, variable->getAlign()));
  return at_entry.CreateAddrSpaceCast(variable, builder.getPtrTy());
}

Function *add_parameters(Function &old, ArrayRef<Type *> types) {
  Function *longer = move_body(old, with_parameters(old.getFunctionType(), types));
  longer->setAttributes(old.getAttributes());
  for (auto [from, to] : zip(old.args(), longer->args()))
    from.replaceAllUsesWith(&to);
  for (User *user : SetVector<User *>(old.user_begin(), old.user_end())) {
    auto *call = dyn_cast<CallInst>(user);
    if (call && call->getCalledFunction() == &old)
      add_arguments(call, longer);
  }
  old.replaceAllUsesWith(longer);
  old.eraseFromParent();
  return longer;
}

Value *recompute(IRBuilder<> &builder, Value *value, function_ref<bool(Instruction &)> allowed) {
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || isa<AllocaInst>(instruction))
    return value;
  if (isa<PHINode>(instruction) || !allowed(*instruction))
    return nullptr;
  SmallVector<Value *> operands;
  for (Value *operand : instruction->operands())
    if (!operands.emplace_back(recompute(builder, operand, allowed)))
      return nullptr;
  Instruction *copy = builder.Insert(instruction->clone());
  for (const auto [index, operand] : enumerate(operands))
    copy->setOperand(index, operand);
  return copy;
}

void set_inlined(Function &function, bool always) {
  function.removeFnAttr(always ? Attribute::NoInline : Attribute::AlwaysInline);
  function.addFnAttr(always ? Attribute::AlwaysInline : Attribute::NoInline);
}

void pass_thread_state(Module &module) {
  Type *pointer = PointerType::get(module.getContext(), kFlatSpace);
  auto *marker = cast<Function>(module.getOrInsertFunction(kCurrentThread, pointer).getCallee());
  const Needs needs(*marker);
  Functions takers;
  for (Function *function : needs.functions) {
    takers.insert(add_parameters(*function, pointer));
    // What was inferred no longer holds once the state is reached through a parameter.
    takers.back()->removeFnAttr(Attribute::Memory);
  }

  for (Function *function : defined_functions(module)) {
    Value *thread = takers.contains(function) ? std::prev(function->arg_end()) : nullptr;
    // An adoption is in the entry block, so it governs all that follows it in the function.
    for (CallInst *call : all_of_kind<CallInst>(*function)) {
      if (callee_name(call) == kAdoptThread) {
        thread = call->getArgOperand(0);
        call->eraseFromParent();
        continue;
      }
      if (call->getCalledFunction() == marker) {
        replace(call, thread);
        continue;
      }
      const bool by_pointer =
          call->isIndirectCall() && needs.pointer_types.contains(call->getFunctionType());
      if (by_pointer)
        call = add_arguments(
            call, {with_parameters(call->getFunctionType(), pointer), call->getCalledOperand()});
      if (thread && (by_pointer || takers.contains(call->getCalledFunction()))) {
        call->setArgOperand(call->arg_size() - 1, thread);
        call->removeFnAttr(Attribute::Memory);
      }
    }
  }
}

} // namespace davit
