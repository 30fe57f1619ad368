// Gives kernels the parameters that the runtime passes: see common/abi/launch_abi.h.
#include "tools/link/ir.h"
#include "tools/link/lowering.h"
#include "tools/link/named_pass.h"

#include <map>
#include <set>

using namespace llvm;

namespace davit {
namespace {

/// OpenCL promises 1024 bytes of parameters, and PoCL offers no more.
constexpr size_t kMaxParameters = 1024 / sizeof(uint64_t);

using Needs = std::set<LaunchValue>;
/// Where one function finds each launch value.
using Values = std::map<LaunchValue, Value *>;

LaunchValue value_read_by(const CallInst *read) {
  return static_cast<LaunchValue>(cast<ConstantInt>(read->getArgOperand(0))->getZExtValue());
}

void add_need(Function *function, LaunchValue value, DenseMap<Function *, Needs> &needs) {
  if (needs[function].insert(value).second)
    for (User *call : function->users())
      add_need(cast<CallInst>(call)->getFunction(), value, needs);
}

Value *from_word(IRBuilder<> &builder, Value *word, Type *type) {
  if (type->isPointerTy())
    return builder.CreateAddrSpaceCast(builder.CreateIntToPtr(word, builder.getPtrTy(kGlobalSpace)),
                                       type);
  return builder.CreateBitCast(
      builder.CreateTrunc(word, builder.getIntNTy(type->getScalarSizeInBits())), type);
}

std::vector<Image::Parameter> choose_parameters(const Function &kernel, const Needs &needs) {
  std::vector<Image::Parameter> parameters;
  for (const Argument &capture : drop_begin(kernel.args()))
    if (!capture.use_empty())
      parameters.push_back({LaunchValue::Argument, capture.getArgNo() - 1});
  if (parameters.size() + needs.size() > kMaxParameters)
    parameters = {{LaunchValue::ArgumentBlock}};
  for (const LaunchValue value : needs)
    parameters.push_back({value});
  return parameters;
}

Function *rewrite_kernel(Function &old, ArrayRef<Image::Parameter> parameters, Values &values) {
  IRBuilder<> builder(old.getContext());
  Type *word = builder.getInt64Ty();
  const auto types = map_to_vector(parameters, [&](const Image::Parameter &parameter) -> Type * {
    return parameter.source == LaunchValue::GroupMemory ? builder.getPtrTy(kGroupSpace) : word;
  });
  Function *kernel = move_body(old, FunctionType::get(builder.getVoidTy(), types, false));
  kernel->setAttributes(
      AttributeList::get(old.getContext(), old.getAttributes().getFnAttrs(), {}, {}));
  kernel->removeFnAttr(Attribute::Memory); // It no longer reaches memory through pointer arguments.

  builder.SetInsertPoint(kernel->front().getFirstNonPHIOrDbgOrAlloca());
  const auto define = [&](Argument &capture, Value *bits) {
    capture.replaceAllUsesWith(from_word(builder, bits, capture.getType()));
  };
  old.getArg(0)->replaceAllUsesWith(Constant::getNullValue(old.getArg(0)->getType()));
  for (auto [parameter, argument] : zip(parameters, kernel->args())) {
    if (parameter.source == LaunchValue::Argument) {
      define(*old.getArg(parameter.argument + 1), &argument);
    } else if (parameter.source == LaunchValue::ArgumentBlock) {
      Value *block = from_word(builder, &argument, builder.getPtrTy(kGlobalSpace));
      for (Argument &capture : drop_begin(old.args()))
        define(capture, builder.CreateLoad(
                            word, builder.CreateConstGEP1_64(word, block, capture.getArgNo() - 1)));
    } else if (parameter.source == LaunchValue::GroupMemory) {
      values[parameter.source] =
          builder.CreatePtrToInt(builder.CreateAddrSpaceCast(&argument, builder.getPtrTy()), word);
    } else {
      values[parameter.source] = &argument;
    }
  }
  return kernel;
}

Function *append_parameters(Function &old, const Needs &needs, Values &values) {
  SmallVector<Type *> types(old.getFunctionType()->params());
  types.append(needs.size(), Type::getInt64Ty(old.getContext()));
  Function *function = move_body(old, FunctionType::get(old.getReturnType(), types, false));
  for (Argument &argument : old.args())
    argument.replaceAllUsesWith(function->getArg(argument.getArgNo()));
  for (auto [value, argument] : zip(needs, drop_begin(function->args(), old.arg_size())))
    values[value] = &argument;
  return function;
}

const NamedPass kPass("parameters", [](Module &module, const Target &) {
  KernelParameters kernels = DAVIT_UNWRAP(lower_parameters(module));
  for (const Function &function : module)
    for (const Image::Parameter &parameter : kernels[function.getName()])
      outs() << "; " << function.getName() << ": source " << static_cast<unsigned>(parameter.source)
             << ", argument " << parameter.argument << "\n";
  return Status();
});

/// Only SPIR-V passes dynamic group memory. Elsewhere it is what an undefined variable names.
Constant *dynamic_group_memory(Module &module) {
  IRBuilder<> builder(module.getContext());
  auto *start = new GlobalVariable(module, ArrayType::get(builder.getInt8Ty(), 0), false,
                                   GlobalValue::ExternalLinkage, nullptr, "davit_group_memory",
                                   nullptr, GlobalValue::NotThreadLocal, kGroupSpace);
  start->setAlignment(Align(16));
  return ConstantExpr::getPtrToInt(ConstantExpr::getAddrSpaceCast(start, builder.getPtrTy()),
                                   builder.getInt64Ty());
}

} // namespace

Result<KernelParameters> lower_parameters(Module &module) {
  std::vector<CallInst *> reads;
  if (Function *reader = module.getFunction(kLaunchValueFunction))
    for (User *read : reader->users())
      reads.push_back(cast<CallInst>(read));
  Constant *group_memory = nullptr;
  erase_if(reads, [&](CallInst *read) {
    if (module.getTargetTriple().isSPIRV() || !isa<ConstantInt>(read->getArgOperand(0)) ||
        value_read_by(read) != LaunchValue::GroupMemory)
      return false;
    group_memory = group_memory ? group_memory : dynamic_group_memory(module);
    replace(read, group_memory);
    return true;
  });
  DenseMap<Function *, Needs> needs;
  for (CallInst *read : reads) {
    if (!isa<ConstantInt>(read->getArgOperand(0)))
      return failure("%s reads a launch value that is not a constant",
                     describe_origin(*read).c_str());
    add_need(read->getFunction(), value_read_by(read), needs);
  }

  KernelParameters kernels;
  MapVector<Function *, Function *> replacements;
  DenseMap<Function *, Values> values;
  for (Function *old : defined_functions(module)) {
    Values own;
    if (is_kernel(*old)) {
      const auto &parameters = kernels[old->getName()] = choose_parameters(*old, needs[old]);
      replacements[old] = rewrite_kernel(*old, parameters, own);
    } else if (needs.contains(old)) {
      replacements[old] = append_parameters(*old, needs[old], own);
    } else {
      continue;
    }
    values[replacements[old]] = std::move(own);
  }

  for (CallInst *read : reads)
    replace(read, values[read->getFunction()][value_read_by(read)]);
  for (auto [old, function] : replacements) {
    for (User *user : make_early_inc_range(old->users())) {
      auto *call = cast<CallInst>(user);
      SmallVector<Value *> arguments(call->args());
      for (const LaunchValue value : needs[old])
        arguments.push_back(values[call->getFunction()][value]);
      CallInst *longer = IRBuilder<>(call).CreateCall(function, arguments);
      longer->setAttributes(call->getAttributes());
      longer->setCallingConv(call->getCallingConv());
      replace(call, longer);
    }
    old->eraseFromParent();
  }
  return kernels;
}

} // namespace davit
