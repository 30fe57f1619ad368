// Variadic calls: the further arguments are laid out like a struct's members, and its address
// becomes the last parameter. That is what Clang does for printf on NVIDIA.
#include "tools/link/ir/calls.h"
#include "tools/link/ir/variables.h"
#include "tools/link/lowering/libraries.h"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace davit {
namespace {

void pack_arguments(CallInst *call, Value *callee) {
  const unsigned fixed = call->getFunctionType()->getNumParams();
  IRBuilder<> builder(call);
  const auto further = drop_begin(call->args(), fixed);
  const auto type_of = [](Value *value) { return value->getType(); };
  auto *layout = StructType::get(call->getContext(), map_to_vector(further, type_of));
  Value *packed =
      further.empty() ? Constant::getNullValue(builder.getPtrTy()) : add_variable(builder, layout);
  for (const auto &[index, value] : enumerate(further))
    builder.CreateStore(value, builder.CreateStructGEP(layout, packed, index));
  SmallVector<Value *> arguments(call->arg_begin(), call->arg_begin() + fixed);
  arguments.push_back(packed);
  CallInst *packed_call = builder.CreateCall(
      FunctionType::get(call->getType(), map_to_vector(arguments, type_of), false), callee,
      arguments);
  for (unsigned i = 0; i < fixed; ++i)
    for (const Attribute attribute : call->getParamAttributes(i))
      packed_call->addParamAttr(i, attribute);
  packed_call->copyMetadata(*call);
  replace(call, packed_call);
}

FunctionType *packed_type_of(const Function &variadic) {
  SmallVector<Type *> parameters(variadic.getFunctionType()->params());
  parameters.push_back(PointerType::getUnqual(variadic.getContext()));
  return FunctionType::get(variadic.getReturnType(), parameters, false);
}

/// A va_list is a pointer to the next packed argument.
void lower_argument_list(Instruction &instruction, Value *packed) {
  IRBuilder<> builder(&instruction);
  Type *pointer = builder.getPtrTy();
  Value *result = nullptr;
  if (auto *start = dyn_cast<VAStartInst>(&instruction)) {
    builder.CreateStore(packed, start->getArgList());
  } else if (auto *copy = dyn_cast<VACopyInst>(&instruction)) {
    builder.CreateStore(builder.CreateLoad(pointer, copy->getSrc()), copy->getDest());
  } else if (auto *next = dyn_cast<VAArgInst>(&instruction)) {
    const uint64_t alignment = next->getDataLayout().getABITypeAlign(next->getType()).value();
    Value *address = builder.CreateLoad(pointer, next->getPointerOperand());
    Value *negated = builder.CreateNeg(builder.CreatePtrToInt(address, builder.getInt64Ty()));
    address = builder.CreatePtrAdd(address, builder.CreateAnd(negated, alignment - 1));
    result = builder.CreateLoad(next->getType(), address);
    builder.CreateStore(builder.CreateConstGEP1_64(next->getType(), address, 1),
                        next->getPointerOperand());
  } else if (!isa<VAEndInst>(instruction)) {
    return;
  }
  replace(&instruction, result);
}

} // namespace

void pack_library_calls(Module &module) {
  static constexpr std::pair<StringRef, StringRef> kVariadic[] = {
      {"printf", "__davit_printf"},
      {"fprintf", "__davit_fprintf"},
      {"sprintf", "__davit_sprintf"},
      {"snprintf", "__davit_snprintf"},
      {"_ZNSt3__122__libcpp_verbose_abortEPKcz", "__davit_verbose_abort"},
      {"_ZSt24__throw_out_of_range_fmtPKcz", "__davit_throw_out_of_range"}};
  for (const auto &[name, replacement] : kVariadic)
    if (Function *function = module.getFunction(name); function && function->isDeclaration())
      for (CallInst *call : calls_to(function))
        pack_arguments(
            call, module.getOrInsertFunction(replacement, packed_type_of(*function)).getCallee());
}

void pack_variadic_functions(Module &module) {
  for (CallInst *call : all_of_kind<CallInst>(module)) {
    const auto *callee = dyn_cast<Function>(call->getCalledOperand());
    if (call->getFunctionType()->isVarArg() &&
        (!callee || (callee->isVarArg() && !callee->isDeclaration())))
      pack_arguments(call, call->getCalledOperand());
  }
  for (Function *function : defined_functions(module)) {
    Value *packed = nullptr;
    if (function->isVarArg()) {
      Function *variadic = std::exchange(function, move_body(*function, packed_type_of(*function)));
      for (auto [old, fresh] : zip(variadic->args(), function->args()))
        old.replaceAllUsesWith(&fresh);
      variadic->replaceAllUsesWith(function);
      variadic->eraseFromParent();
      forget_effects(*function);
      packed = std::prev(function->arg_end());
    }
    for (Instruction *instruction : all_of_kind(*function))
      lower_argument_list(*instruction, packed);
  }
}

} // namespace davit
