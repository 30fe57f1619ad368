// Rewrites into calls of the C library whatever a back end cannot compile, or would compile
// imprecisely.
#include "tools/link/front_end/bitcode.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/variables.h"
#include "tools/link/lowering/libraries.h"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace davit {
namespace {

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
    arguments.push_back(add_variable(builder, second));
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

} // namespace

void call_library_for_intrinsics(Module &module, const Target &target) {
  for (Instruction *instruction : all_of_kind(module))
    if (is_trap(*instruction)) {
      IRBuilder<> builder(instruction);
      replace(instruction, call_by_name(builder, "__davit_trap", builder.getVoidTy()));
    } else if (const StringRef name = math_function(*instruction, target); !name.empty()) {
      lower_math(*instruction, name);
    }
}

} // namespace davit
