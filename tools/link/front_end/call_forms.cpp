// Leaves one plain form of call, so that the later stages need to know no other.
#include "tools/link/front_end/front_end.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/describe.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/Transforms/IPO/ExpandVariadics.h>

using namespace llvm;

namespace davit {
namespace {

/// Whether a value of one type is passed just like one of the other. Clang itself declares some of
/// the runtime's handles as pointers and as integers, and two files may name one struct
/// differently.
bool is_passed_alike(Type *from, Type *to, const DataLayout &layout) {
  auto *record = dyn_cast<StructType>(from);
  if (record && to->isStructTy())
    return record->isLayoutIdentical(cast<StructType>(to));
  return from == to || (from->isPointerTy() && to->isPointerTy()) ||
         (from->isIntOrPtrTy() && CastInst::isBitOrNoopPointerCastable(from, to, layout));
}

Value *convert(IRBuilder<> &builder, Value *value, Type *type) {
  if (value->getType()->isPointerTy() && type->isPointerTy())
    return builder.CreateAddrSpaceCast(value, type);
  return builder.CreateAggregateCast(value, type);
}

Status match_callee(CallInst *call, Function &callee) {
  const DataLayout &layout = call->getDataLayout();
  const auto fits = [&](const auto &pair) {
    return is_passed_alike(std::get<0>(pair)->getType(), std::get<1>(pair).getType(), layout);
  };
  if (call->arg_size() != callee.arg_size() || !all_of(zip(call->args(), callee.args()), fits) ||
      (!call->use_empty() && !is_passed_alike(callee.getReturnType(), call->getType(), layout)))
    return failure("%s calls %s with other types than its definition has; correct the declaration",
                   describe_origin(*call).c_str(), describe(callee).c_str());
  IRBuilder<> builder(call);
  SmallVector<Value *> arguments;
  for (auto [argument, parameter] : zip(call->args(), callee.args()))
    arguments.push_back(convert(builder, argument, parameter.getType()));
  CallInst *direct = builder.CreateCall(&callee, arguments);
  direct->copyMetadata(*call);
  replace(call, call->use_empty() ? nullptr : convert(builder, direct, call->getType()));
  return {};
}

/// No GPU can jump to an address, so a label's is a number.
void lower_computed_gotos(Function &function) {
  IRBuilder<> builder(function.getContext());
  DenseMap<BasicBlock *, ConstantInt *> numbers;
  for (BasicBlock &block : function)
    if (BlockAddress *address = BlockAddress::lookup(&block)) {
      ConstantInt *number = builder.getInt64(numbers.size() + 1);
      numbers[&block] = number;
      address->replaceAllUsesWith(ConstantExpr::getIntToPtr(number, address->getType()));
      address->destroyConstant();
    }
  for (IndirectBrInst *jump : all_of_kind<IndirectBrInst>(function)) {
    builder.SetInsertPoint(jump);
    BasicBlock *nowhere = add_block(function);
    IRBuilder<>(nowhere).CreateUnreachable();
    SwitchInst *choice = builder.CreateSwitch(
        builder.CreatePtrToInt(jump->getAddress(), builder.getInt64Ty()), nowhere);
    for (BasicBlock *label : SetVector<BasicBlock *>(succ_begin(jump), succ_end(jump)))
      choice->addCase(numbers[label], label);
    jump->eraseFromParent();
  }
}

/// Headers such as Eigen's leave comments in the assembly of any compiler that defines __x86_64__.
bool is_x86_comment(const CallInst &call) {
  const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
  return assembly && call.getType()->isVoidTy() && call.arg_empty() &&
         assembly->getAsmString().starts_with("#") && !assembly->getAsmString().contains('\n');
}

/// A `byval` parameter is a variable that has no alloca. The callee now makes the copy itself.
void make_copies_explicit(Function &function) {
  for (Argument &parameter : function.args()) {
    if (!parameter.hasByValAttr())
      continue;
    Type *type = parameter.getParamByValType();
    const Align alignment = parameter.getParamAlign().valueOrOne();
    IRBuilder<> builder(&*after_variables(function));
    AllocaInst *copy = builder.CreateAlloca(type);
    copy->setAlignment(std::max(alignment, copy->getAlign()));
    parameter.replaceAllUsesWith(builder.CreateAddrSpaceCast(copy, parameter.getType()));
    builder.CreateMemCpy(copy, alignment, &parameter, alignment, size_of(*copy));
    parameter.removeAttr(Attribute::ByVal);
    parameter.removeAttr(Attribute::NoAlias);
    forget_effects(function);
  }
}

/// On AMD GPUs, structs are passed and returned by addresses that can only mean the stack. The
/// variable may come to live elsewhere, so they become flat.
void flatten_stack_addresses(Module &module) {
  Type *flat = PointerType::get(module.getContext(), kFlatSpace);
  Type *stack = PointerType::get(module.getContext(), module.getDataLayout().getAllocaAddrSpace());
  std::vector<AddrSpaceCastInst *> parameters;
  for (Function *old : defined_functions(module)) {
    if (stack == flat || !is_contained(old->getFunctionType()->params(), stack))
      continue;
    const auto types = map_to_vector(old->getFunctionType()->params(),
                                     [&](Type *type) { return type == stack ? flat : type; });
    Function *function = move_body(*old, FunctionType::get(old->getReturnType(), types, false));
    IRBuilder<> builder(&*after_variables(*function));
    for (auto [before, after] : zip(old->args(), function->args())) {
      Value *value = builder.CreateAddrSpaceCast(&after, before.getType());
      before.replaceAllUsesWith(value);
      if (value != &after)
        parameters.push_back(cast<AddrSpaceCastInst>(value));
    }
    for (CallInst *call : calls_to(old)) {
      builder.SetInsertPoint(call);
      SmallVector<Value *> arguments;
      for (auto [argument, type] : zip(call->args(), types))
        arguments.push_back(builder.CreateAddrSpaceCast(argument, type));
      replace_call(call, *function, arguments);
    }
    old->replaceAllUsesWith(function);
    old->eraseFromParent();
  }
  for (AddrSpaceCastInst *parameter : parameters)
    relocate(parameter, parameter->getPointerOperand());
}

} // namespace

Status normalise_calls(Module &module) {
  for (CallInst *call : all_of_kind<CallInst>(module))
    if (is_x86_comment(*call))
      call->eraseFromParent();
    else if (auto *callee = dyn_cast<Function>(call->getCalledOperand()->stripPointerCasts());
             callee && !callee->isDeclaration() && !callee_of(call))
      DAVIT_TRY(match_callee(call, *callee));
  // Stages append parameters, so each list must have an end.
  ModuleAnalysisManager unused;
  ExpandVariadicsPass(ExpandVariadicsMode::Lowering).run(module, unused);
  // Whether an argument is copied is for the callee to say.
  for (CallInst *call : all_of_kind<CallInst>(module))
    for (unsigned i = 0; i < call->arg_size(); ++i)
      if (call->isByValArgument(i)) {
        call->removeParamAttr(i, Attribute::ByVal);
        call->setTailCall(false);
      }
  for (Function *function : defined_functions(module))
    lower_computed_gotos(*function);
  return {};
}

void normalise_parameters(Module &module) {
  for (Function *function : defined_functions(module))
    if (!is_kernel(*function))
      make_copies_explicit(*function);
  flatten_stack_addresses(module);
}

} // namespace davit
