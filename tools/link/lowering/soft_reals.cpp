// Computes with long double, and on SPIR-V with _Float16 and __bf16, by calls of the device's
// library (deviceRTL/libc/soft_reals.cpp). The narrow types go by way of float:
//
//   %z = fadd half %x, %y   =>   %z = from_float(fadd float to_float(%x), to_float(%y))
//
// What the library lacks becomes a call of an undefined function, which is an error if it stays.
#include "tools/link/front_end/bitcode.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/lowering/libraries.h"
#include "tools/link/lowering/lowering.h"
#include "tools/link/lowering/soft_types.h"

#include <llvm/IR/IntrinsicInst.h>

#include <cmath>

using namespace llvm;

namespace davit {
namespace {

/// Of an operation, or of the C function for double that does the same.
StringRef name_of(const Instruction &operation) {
  StringRef name = callee_name(&operation);
  if (const auto *call = dyn_cast<IntrinsicInst>(&operation))
    return Intrinsic::getBaseName(call->getIntrinsicID()).substr(strlen("llvm."));
  return name.consume_back("l") ? name : operation.getOpcodeName();
}

/// <random> takes logarithms of constants. This process has the host's long double to do that with.
bool evaluate(CallInst *call) {
  using Real = long double;
  static const StringMap<Real (*)(Real)> kUnary = {
      {"acos", acosl}, {"asin", asinl}, {"atan", atanl}, {"cbrt", cbrtl}, {"cos", cosl},
      {"exp", expl},   {"exp2", exp2l}, {"log", logl},   {"log2", log2l}, {"log10", log10l},
      {"sin", sinl},   {"sqrt", sqrtl}, {"tan", tanl}};
  static const StringMap<Real (*)(Real, Real)> kBinary = {{"atan2", atan2l}, {"pow", powl}};
  constexpr unsigned kBits = 80;
  if (!call->getType()->isX86_FP80Ty() || !callee_of(call) || !callee_of(call)->isDeclaration())
    return false;
  SmallVector<Real> arguments;
  for (Value *argument : call->args()) {
    const auto *constant = dyn_cast<ConstantFP>(argument);
    if (!constant || constant->getType() != call->getType())
      return false;
    std::memcpy(&arguments.emplace_back(), constant->getValueAPF().bitcastToAPInt().getRawData(),
                kBits / 8);
  }
  const auto unary = arguments.size() == 1 ? kUnary.lookup(name_of(*call)) : nullptr;
  const auto binary = arguments.size() == 2 ? kBinary.lookup(name_of(*call)) : nullptr;
  if (!unary && !binary)
    return false;
  const Real result = unary ? unary(arguments[0]) : binary(arguments[0], arguments[1]);
  uint64_t words[2] = {};
  std::memcpy(words, &result, kBits / 8);
  replace(call, ConstantFP::get(call->getType(),
                                APFloat(APFloat::x87DoubleExtended(), APInt(kBits, words))));
  return true;
}

class Softener : IRBuilder<> {
public:
  Softener(Instruction &operation, const SoftTypes &types)
      : IRBuilder<>(&operation), operation_(operation), types_(types) {}

  Value *result() {
    const SmallVector<Value *> operands(
        isa<CallInst>(operation_) ? cast<CallInst>(operation_).args() : operation_.operands());
    if (involves(operation_, [](Type *type) { return type->getScalarType()->isFP128Ty(); }))
      return missing("arithmetic on __float128", operands);
    if (isa<FPExtInst, FPTruncInst>(operation_))
      return convert(operands[0], operation_.getType());
    if (involves(operation_, [](Type *type) { return type->isX86_FP80Ty(); }))
      return in_long_double(operands);
    return in_float(operands);
  }

private:
  Value *library(const Twine &name, Type *result, ArrayRef<Value *> arguments) {
    CallInst *call = call_by_name(*this, "__davit_" + name, result, arguments);
    call->setDoesNotAccessMemory();
    return call;
  }

  Value *missing(const Twine &name, ArrayRef<Value *> arguments) {
    // After the dot, which messages leave out, the name is made unique.
    const auto types = map_to_vector(arguments, std::mem_fn(&Value::getType));
    Function *function =
        Function::Create(FunctionType::get(operation_.getType(), types, false),
                         GlobalValue::ExternalLinkage, name + ".", operation_.getModule());
    function->setDoesNotAccessMemory();
    function->setWillReturn();
    function->setDoesNotThrow();
    CallInst *call = CreateCall(function, arguments);
    call->copyMetadata(operation_);
    return call;
  }

  static StringRef spelling(Type *type) {
    return type->isHalfTy()     ? "half"
           : type->isBFloatTy() ? "bfloat"
           : type->isFloatTy()  ? "float"
                                : "double";
  }

  Value *each_lane(Value *operand, Type *type, function_ref<Value *(Value *)> change) {
    const auto *vector = dyn_cast<FixedVectorType>(type);
    if (!vector)
      return change(operand);
    Value *result = PoisonValue::get(type);
    for (unsigned lane = 0; lane < vector->getNumElements(); ++lane)
      result = CreateInsertElement(result, change(CreateExtractElement(operand, lane)), lane);
    return result;
  }

  /// Rounds only once: float holds each narrow value, and long double each double.
  Value *convert(Value *value, Type *to) {
    Type *from = value->getType();
    Type *widest = Type::getX86_FP80Ty(getContext());
    if (from == to || (!types_.is_soft(from) && !types_.is_soft(to)))
      return CreateFPCast(value, to);
    if (to->isVectorTy())
      return each_lane(value, to, [&](Value *lane) { return convert(lane, to->getScalarType()); });
    if (from == widest)
      return library("long_to_" + spelling(to), to, value);
    if (from->is16bitFPTy())
      return convert(types_.is_soft(from)
                         ? library(spelling(from) + "_to_float", getFloatTy(), value)
                         : CreateFPExt(value, getFloatTy()),
                     to);
    if (from->isFloatTy() && to != widest)
      return library(spelling(to) + "_from_float", to, value);
    return convert(library("long_from_" + spelling(from), widest, value), to);
  }

  Value *in_float(SmallVector<Value *> operands) {
    const auto widened = [&](Type *type) {
      return types_.is_soft(type) ? type->getWithNewType(getFloatTy()) : type;
    };
    for (Value *&operand : operands)
      if (name_of(operation_) == "is.fpclass" && operand->getType()->getScalarType()->isHalfTy())
        operand = each_lane(operand, widened(operand->getType()),
                            [&](Value *lane) { return library("half_class", getFloatTy(), lane); });
      else
        operand = convert(operand, widened(operand->getType()));
    Type *type = operation_.getType();
    if (auto *call = dyn_cast<IntrinsicInst>(&operation_))
      return convert(CreateIntrinsic(widened(type), call->getIntrinsicID(), operands), type);
    Instruction *wide = Insert(operation_.clone());
    wide->mutateType(widened(type));
    for (const auto [index, operand] : enumerate(operands))
      wide->setOperand(index, operand);
    return convert(wide, type);
  }

  Value *in_long_double(ArrayRef<Value *> operands) {
    static constexpr StringRef kInLibrary[] = {"fadd",    "fsub", "fmul", "fdiv",
                                               "fmuladd", "fneg", "fabs", "copysign"};
    const StringRef name = name_of(operation_);
    Type *type = operation_.getType();
    if (is_contained(kInLibrary, name))
      return library("long_" + name, type, operands);
    if (const auto *comparison = dyn_cast<FCmpInst>(&operation_))
      return CreateIsNotNull(
          CreateAnd(library("long_compare", getInt32Ty(), operands), comparison->getPredicate()));
    if (name == "is.fpclass")
      return CreateIntrinsic(type, Intrinsic::is_fpclass,
                             {library("long_class", getFloatTy(), operands[0]), operands[1]});
    if (!isa<CastInst>(operation_))
      return missing(name + "l", operands);
    Type *integer = type->isIntegerTy() ? type : operands[0]->getType();
    if (integer->getIntegerBitWidth() > 64)
      return missing("conversion between long double and an integer of over 64 bits", operands);
    if (type == integer)
      return CreateTrunc(library("long_to_integer", getInt64Ty(), operands), type);
    const bool is_signed = isa<SIToFPInst>(operation_);
    return library(is_signed ? "long_from_signed" : "long_from_unsigned", type,
                   CreateIntCast(operands[0], getInt64Ty(), is_signed));
  }

  Instruction &operation_;
  const SoftTypes &types_;
};

bool computes(const Instruction &instruction) {
  return isa<BinaryOperator, UnaryOperator, FCmpInst, IntrinsicInst>(instruction) ||
         (isa<CastInst>(instruction) && !isa<BitCastInst>(instruction));
}

} // namespace

Status lower_soft_reals(Module &module, const Target &target) {
  SoftTypes types(target);
  const auto holds_soft = [&](Type *type) { return types.holds_soft(type); };
  const auto users = [&] {
    std::vector<Instruction *> found = all_of_kind(module);
    erase_if(found, [&](Instruction *instruction) { return !involves(*instruction, holds_soft); });
    return found;
  };
  if (users().empty() && none_of(module.globals(), [&](const GlobalVariable &variable) {
        return holds_soft(variable.getValueType());
      }))
    return {};

  while (count_if(all_of_kind<CallInst>(module), evaluate) > 0)
    run_passes(module, target, kTidy);
  for (Instruction *user : users())
    if (auto *update = dyn_cast<AtomicRMWInst>(user))
      update_by_exchange(update);
  for (Instruction *user : users())
    if (computes(*user))
      replace(user, Softener(*user, types).result());
  for (Function &function : module)
    if (function.isDeclaration() && holds_soft(function.getFunctionType()))
      function.addFnAttr(kRemedy, "Device code can add, subtract, multiply, divide, compare and "
                                  "convert a long double, and only copy a __float128; use double.");
  types.replace_in(module);
  return link_library(module, target.library_folder + "/libc-" + target.family + ".bc", target,
                      Take::WhatIsNeeded)
      .status();
}

} // namespace davit
