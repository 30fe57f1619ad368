// Links the device's C library and the vendor's math library, after rewriting into calls of them
// whatever a back end cannot compile, or would compile imprecisely.
#include "tools/link/libraries.h"

#include "common/support/settings.h"
#include "tools/link/ir.h"
#include "tools/link/pipeline.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/TargetParser/TargetParser.h>

namespace davit {
namespace {

using namespace llvm;

/// A flat pointer to new stack memory of the builder's function.
Value *stack_slot(IRBuilder<> &builder, Type *type) {
  BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  IRBuilder<> at_entry(&entry, entry.begin());
  return at_entry.CreateAddrSpaceCast(at_entry.CreateAlloca(type), builder.getPtrTy());
}

CallInst *call_by_name(IRBuilder<> &builder, const Twine &name, Type *result,
                       ArrayRef<Value *> arguments) {
  const auto types = map_to_vector(arguments, [](Value *value) { return value->getType(); });
  return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                name.str(), FunctionType::get(result, types, false)),
                            arguments);
}

// Variadic calls: the further arguments are laid out like a struct's members, and its address
// becomes the last parameter. That is what Clang does for printf on NVIDIA.

void pack_variadic_calls(Function &variadic, StringRef replacement) {
  for (User *user : make_early_inc_range(variadic.users())) {
    auto *call = dyn_cast<CallInst>(user);
    const unsigned fixed = variadic.arg_size();
    if (!call || call->getCalledOperand() != &variadic || call->arg_size() < fixed)
      continue;
    IRBuilder<> builder(call);
    const auto further = drop_begin(call->args(), fixed);
    auto *layout = StructType::get(
        call->getContext(), map_to_vector(further, [](Value *value) { return value->getType(); }));
    Value *packed =
        further.empty() ? Constant::getNullValue(builder.getPtrTy()) : stack_slot(builder, layout);
    for (const auto &[index, value] : enumerate(further))
      builder.CreateStore(value, builder.CreateStructGEP(layout, packed, index));
    SmallVector<Value *> arguments(call->arg_begin(), call->arg_begin() + fixed);
    arguments.push_back(packed);
    CallInst *packed_call = call_by_name(builder, replacement, call->getType(), arguments);
    for (unsigned i = 0; i < fixed; ++i)
      for (const Attribute attribute : call->getParamAttributes(i))
        packed_call->addParamAttr(i, attribute);
    replace(call, packed_call);
  }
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

/// Only for SPIR-V: the other back ends do this themselves.
void lower_variadic_definitions(Module &module) {
  for (Function &function : make_early_inc_range(module)) {
    Function *body = &function;
    if (function.isVarArg() && !function.isDeclaration()) {
      SmallVector<Type *> parameters(function.getFunctionType()->params());
      parameters.push_back(PointerType::getUnqual(module.getContext()));
      body = Function::Create(FunctionType::get(function.getReturnType(), parameters, false),
                              GlobalValue::InternalLinkage, function.getName() + ".packed");
      module.getFunctionList().insert(function.getIterator(), body);
      body->setAttributes(function.getAttributes());
      body->removeFnAttr(Attribute::Memory);
      body->copyMetadata(&function, 0);
      body->splice(body->end(), &function);
      for (auto [old, fresh] : zip(function.args(), body->args()))
        old.replaceAllUsesWith(&fresh);
      function.deleteBody();
      function.setComdat(nullptr);
      pack_variadic_calls(function, body->getName());
    }
    Value *packed = body == &function ? nullptr : body->getArg(body->arg_size() - 1);
    for (Instruction &instruction : make_early_inc_range(instructions(*body)))
      lower_argument_list(instruction, packed);
  }
}

/// The C function, by its name for double, that is to compute `instruction`; empty to leave it.
StringRef math_function(const Instruction &instruction, const Target &target) {
  if (instruction.getOpcode() == Instruction::FRem)
    return "fmod";
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call)
    return {};
  StringRef name = Intrinsic::getBaseName(call->getIntrinsicID());
  name.consume_front("llvm.");
  // AMD's back end is as precise on these as its library, which a program then does not need.
  if (target.architecture == Architecture::Amdgcn &&
      (name == "ldexp" || name == "frexp" ||
       ((name.starts_with("exp") || name.starts_with("log")) &&
        call->getType()->getScalarType()->isFloatTy())))
    return {};
  if (name == "powi")
    return "__davit_powi";
  static constexpr StringRef kSameName[] = {
      "acos",   "asin",    "atan", "atan2", "cos",  "cosh",  "exp",   "exp10", "exp2",
      "frexp",  "ldexp",   "log",  "log10", "log2", "modf",  "pow",   "sin",   "sincos",
      "llrint", "llround", "sinh", "tan",   "tanh", "lrint", "lround"};
  return is_contained(kSameName, name) ? name : StringRef();
}

/// The results, in the intrinsic's order, of the C function `name` for scalar `arguments`.
SmallVector<Value *, 2> call_math(IRBuilder<> &builder, StringRef name,
                                  SmallVector<Value *> arguments) {
  Type *real = arguments[0]->getType()->isDoubleTy() ? builder.getDoubleTy() : builder.getFloatTy();
  for (Value *&argument : arguments)
    argument = argument->getType()->isIntegerTy()
                   ? builder.CreateSExtOrTrunc(argument, builder.getInt32Ty())
                   : builder.CreateFPExt(argument, real);
  const auto call = [&](StringRef stem, Type *result) {
    return call_by_name(builder, stem + (real->isFloatTy() ? "f" : ""), result, arguments);
  };
  if (name == "sincos")
    return {call("sin", real), call("cos", real)};
  if (name == "frexp" || name == "modf") {
    Type *second = name == "frexp" ? builder.getInt32Ty() : real;
    arguments.push_back(stack_slot(builder, second));
    return {call(name, real), builder.CreateLoad(second, arguments.back())};
  }
  const bool integral = name.ends_with("rint") || name.ends_with("round");
  return {call(name, integral ? builder.getInt64Ty() : real)};
}

/// Takes vectors lane by lane, and half precision by way of float.
void lower_math(Instruction &instruction, StringRef name) {
  Type *operand_type = instruction.getOperand(0)->getType();
  if (operand_type->getScalarSizeInBits() > 64)
    return;
  IRBuilder<> builder(&instruction);
  auto *call = dyn_cast<CallInst>(&instruction);
  auto *pair = dyn_cast<StructType>(instruction.getType());
  auto *vector = dyn_cast<FixedVectorType>(operand_type);
  SmallVector<Value *, 2> results;
  for (unsigned i = 0; i < (pair ? pair->getNumElements() : 1); ++i)
    results.push_back(PoisonValue::get(pair ? pair->getElementType(i) : instruction.getType()));

  for (unsigned lane = 0; lane < (vector ? vector->getNumElements() : 1); ++lane) {
    SmallVector<Value *> arguments;
    for (Value *operand : call ? call->args() : instruction.operands())
      arguments.push_back(
          operand->getType()->isVectorTy() ? builder.CreateExtractElement(operand, lane) : operand);
    for (auto [result, value] : zip(results, call_math(builder, name, arguments))) {
      Type *type = result->getType()->getScalarType();
      Value *scalar = type->isIntegerTy() ? builder.CreateSExtOrTrunc(value, type)
                                          : builder.CreateFPTrunc(value, type);
      result = vector ? builder.CreateInsertElement(result, scalar, lane) : scalar;
    }
  }
  Value *whole = pair ? PoisonValue::get(pair) : results[0];
  if (pair)
    for (const auto &[index, result] : enumerate(results))
      whole = builder.CreateInsertValue(whole, result, static_cast<unsigned>(index));
  replace(&instruction, whole);
}

bool is_trap(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && is_contained({Intrinsic::trap, Intrinsic::debugtrap, Intrinsic::ubsantrap},
                              call->getIntrinsicID());
}

void rewrite_into_library_calls(Module &module, const Target &target) {
  static constexpr std::pair<StringRef, StringRef> kVariadic[] = {
      {"printf", "__davit_printf"},
      {"fprintf", "__davit_fprintf"},
      {"sprintf", "__davit_sprintf"},
      {"snprintf", "__davit_snprintf"},
      {"_ZSt24__throw_out_of_range_fmtPKcz", "__davit_throw_out_of_range"}};
  for (const auto &[name, replacement] : kVariadic)
    if (Function *function = module.getFunction(name); function && function->isDeclaration())
      pack_variadic_calls(*function, replacement);
  if (target.is_spirv())
    lower_variadic_definitions(module);

  for (Function &function : module)
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      if (is_trap(instruction)) {
        IRBuilder<> builder(&instruction);
        replace(&instruction, call_by_name(builder, "__davit_trap", builder.getVoidTy(), {}));
      } else if (const StringRef name = math_function(instruction, target); !name.empty()) {
        lower_math(instruction, name);
      }
    }
}

/// Links what the module lacks and `path` has. Returns those definitions.
Result<std::vector<GlobalObject *>> link_needed(Module &module, const std::string &path,
                                                const Target &target) {
  StringSet<> defined;
  for (const GlobalObject &object : module.global_objects())
    if (!object.isDeclaration())
      defined.insert(object.getName());
  DAVIT_TRY(link_library(module, path, target, Take::WhatIsNeeded));
  std::vector<GlobalObject *> added;
  for (GlobalObject &object : module.global_objects())
    if (!object.isDeclaration() && !defined.contains(object.getName()))
      added.push_back(&object);
  // Left external, they would count as the program's own and take room on the device.
  for (GlobalObject *object : added)
    if (isa<GlobalVariable>(object) && !object->hasAppendingLinkage())
      object->setLinkage(GlobalValue::InternalLinkage);
  return added;
}

struct VendorLibrary {
  Architecture architecture;
  StringRef prefix; ///< Of its functions.
  const char *file;
  const Setting *root;
  const char *folder; ///< Within the root.
  const char *usual_root;
  const char *package;
};

constexpr VendorLibrary kVendorLibraries[] = {
    {Architecture::Nvptx64, "__nv_", "libdevice.10.bc", &settings::kCudaPath, "/nvvm/libdevice/",
     "/usr/local/cuda", "the CUDA toolkit"},
    {Architecture::Amdgcn, "__ocml_", "ocml.bc", &settings::kRocmPath, "/amdgcn/bitcode/",
     "/opt/rocm", "ROCm's device libraries"}};

/// The user's choice, then the copy beside davit-link, then the vendor's usual place.
std::string find_library(const VendorLibrary &library, const Target &target) {
  const std::string root = library.root->text();
  for (const std::string &folder : {root + library.folder, target.library_folder + "/",
                                    std::string(library.usual_root) + library.folder})
    if (folder != library.folder && sys::fs::exists(folder + library.file))
      return folder + library.file;
  return {};
}

/// libdevice asks how to round; left alone, LLVM answers so that sqrtf is approximate.
void configure_libdevice(Module &module, const Target &target) {
  Function *reflect = module.getFunction("__nvvm_reflect");
  if (!reflect)
    return;
  unsigned generation = 0;
  StringRef(target.processor).substr(strlen("sm_")).consumeInteger(10, generation);
  for (User *user : make_early_inc_range(reflect->users())) {
    auto *call = cast<CallInst>(user);
    StringRef question;
    if (!getConstantStringInfo(call->getArgOperand(0), question))
      continue;
    const unsigned answer = StringSwitch<unsigned>(question)
                                .Case("__CUDA_ARCH", generation * 10)
                                .StartsWith("__CUDA_PREC_", 1)
                                .Default(0);
    replace(call, ConstantInt::get(call->getType(), answer));
  }
}

/// OCML reads its options from constants, which ROCm ships as one file for each value.
void configure_ocml(Module &module, const Target &target) {
  const AMDGPU::IsaVersion isa = AMDGPU::getIsaVersion(target.processor);
  for (GlobalVariable &option : module.globals()) {
    StringRef name = option.getName();
    if (!option.isDeclaration() || !name.consume_front("__oclc_"))
      continue;
    const unsigned value =
        StringSwitch<unsigned>(name)
            .Case("ISA_version", isa.Major * 1000 + isa.Minor * 100 + isa.Stepping)
            .Case("correctly_rounded_sqrt32", 1)
            .Case("wavefrontsize64", target.warp_size == 64)
            .Default(0);
    option.setInitializer(ConstantInt::get(option.getValueType(), value));
    option.setConstant(true);
    option.setLinkage(GlobalValue::InternalLinkage);
  }
}

} // namespace

void discard_inline_new(Module &module) {
  for (const char *name : {"_Znwm", "_Znam", "_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t"})
    if (Function *function = module.getFunction(name); function && function->hasLinkOnceLinkage()) {
      function->deleteBody();
      function->setComdat(nullptr);
    }
}

Status link_libraries(Module &module, const Target &target) {
  rewrite_into_library_calls(module, target);
  const std::string libc = target.library_folder + "/libc-" + target.family + ".bc";
  for (GlobalObject *object : DAVIT_UNWRAP(link_needed(module, libc, target)))
    if (auto *function = dyn_cast<Function>(object))
      function->addFnAttr(kNeverWaits);

  for (const VendorLibrary &library : kVendorLibraries) {
    if (library.architecture != target.architecture || none_of(module, [&](Function &function) {
          return function.isDeclaration() && function.getName().starts_with(library.prefix);
        }))
      continue;
    // Whether a missing library matters shows only when dead code has gone.
    const std::string path = find_library(library, target);
    if (path.empty())
      continue;
    DAVIT_TRY(link_needed(module, path, target).status());
    configure_libdevice(module, target);
    configure_ocml(module, target);
  }
  return {};
}

std::string missing_library_remedy(StringRef symbol) {
  for (const VendorLibrary &library : kVendorLibraries)
    if (symbol.starts_with(library.prefix))
      return std::string("it belongs to ") + library.file + ": install " + library.package +
             " in " + library.usual_root + ", or set " + library.root->name + " to its folder";
  return {};
}

} // namespace davit
