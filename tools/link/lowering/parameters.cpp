// Gives kernels the parameters that the runtime passes: see common/abi/launch_abi.h.
#include "tools/link/ir/describe.h"
#include "tools/link/ir/named_pass.h"
#include "tools/link/lowering/lowering.h"

#include <map>

using namespace llvm;

namespace davit {
namespace {

/// OpenCL promises 1024 bytes of parameters, and PoCL offers no more.
constexpr size_t kMaxParameters = 1024 / sizeof(uint64_t);

/// A kernel's one call for each launch value that it or its callees use.
using Reads = std::map<Image::Parameter, CallInst *>;

Image::Parameter value_read_by(const CallInst *read) {
  const uint32_t which = cast<ConstantInt>(read->getArgOperand(0))->getZExtValue();
  return which < kFirstComputed ? Image::Parameter{static_cast<LaunchValue>(which)}
                                : Image::Parameter{LaunchValue::Computed, which - kFirstComputed};
}

Value *from_word(IRBuilder<> &builder, Value *word, Type *type) {
  if (type->isPointerTy())
    return builder.CreateAddrSpaceCast(builder.CreateIntToPtr(word, builder.getPtrTy(kGlobalSpace)),
                                       type);
  return builder.CreateBitCast(
      builder.CreateTrunc(word, builder.getIntNTy(type->getScalarSizeInBits())), type);
}

std::vector<Image::Parameter> choose_parameters(const Function &kernel, const Reads &reads) {
  std::vector<Image::Parameter> parameters;
  for (const Argument &capture : drop_begin(kernel.args()))
    if (!capture.use_empty())
      parameters.push_back({LaunchValue::Argument, capture.getArgNo() - 1});
  if (parameters.size() + reads.size() > kMaxParameters)
    parameters = {{LaunchValue::ArgumentBlock}};
  append_range(parameters, make_first_range(reads));
  return parameters;
}

void rewrite_kernel(Function &old, ArrayRef<Image::Parameter> parameters, const Reads &reads) {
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
      reads.at(parameter)->replaceAllUsesWith(
          builder.CreatePtrToInt(builder.CreateAddrSpaceCast(&argument, builder.getPtrTy()), word));
    } else {
      reads.at(parameter)->replaceAllUsesWith(&argument);
    }
  }
  for (CallInst *read : make_second_range(reads))
    read->eraseFromParent();
  old.eraseFromParent();
}

const NamedPass kPass("parameters", [](Module &module, const Target &target) {
  KernelParameters kernels = DAVIT_UNWRAP(lower_parameters(module, target));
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

Result<KernelParameters> lower_parameters(Module &module, const Target &target) {
  Constant *group_memory = nullptr;
  for (CallInst *read : calls_to(module, kLaunchValueFunction)) {
    if (!isa<ConstantInt>(read->getArgOperand(0)))
      return failure("%s reads a launch value that is not a constant",
                     describe_origin(*read).c_str());
    if (target.is_portable || value_read_by(read).source != LaunchValue::GroupMemory)
      continue;
    group_memory = group_memory ? group_memory : dynamic_group_memory(module);
    replace(read, group_memory);
  }
  hand_down(distinct_calls_to(module.getFunction(kLaunchValueFunction)));

  KernelParameters kernels;
  for (Function *kernel : defined_functions(module)) {
    if (!is_kernel(*kernel))
      continue;
    Reads reads;
    for (CallInst *read : calls_in(*kernel, kLaunchValueFunction))
      reads[value_read_by(read)] = read;
    rewrite_kernel(*kernel, kernels[kernel->getName()] = choose_parameters(*kernel, reads), reads);
  }
  return kernels;
}

} // namespace davit
