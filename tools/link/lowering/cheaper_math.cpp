// Gives a program the cheapest math that it allows. A call that may be approximate, as all are
// under -ffast-math, goes to the hardware's instructions. A power with a simple exponent becomes
// arithmetic, and the sine and cosine of one angle are computed together. Those functions are kept
// out of line until the code around them is simple.
#include "tools/link/lowering/libraries.h"
#include "tools/link/lowering/lowering.h"

#include <llvm/IR/PatternMatch.h>

#include <cmath>

using namespace llvm;

namespace davit {
namespace {

/// deviceRTL/libc/approximate_math.cpp has these, for floats.
constexpr StringRef kApproximate[] = {"cos",   "exp",  "exp10", "exp2",   "log",
                                      "log10", "log2", "sin",   "sincos", "tan"};
constexpr StringRef kPowers[] = {"__davit_pow", "__davit_powf", "__davit_approximate_powf"};
constexpr StringRef kPairs[] = {"__davit_sine_and_cosine", "__davit_sine_and_cosinef"};
constexpr int kLargestExpandedPower = 32;

/// "sin" for llvm.sin.f32, and for each name that Clang's headers or the C library give sinf.
StringRef stem_of(const CallInst &call) {
  const Function *callee = callee_of(&call);
  if (!callee || !callee->isDeclaration() || call.arg_empty())
    return {};
  StringRef name = callee->getName();
  if (name.consume_front("llvm."))
    return name.starts_with("sincos") ? "" : name.split('.').first;
  if (name.consume_front("__ocml_"))
    return name.starts_with("sincos") ? "" : name.rsplit('_').first;
  if (name.consume_front("__nv_"))
    name.consume_front("fast_");
  return !call.getArgOperand(0)->getType()->isFloatTy() || name.consume_back("f") ? name : "";
}

bool may_approximate(const CallInst &call) {
  // A call without a result has no flags of its own.
  return isa<FPMathOperator>(call) ? call.hasApproxFunc()
                                   : callee_name(&call).starts_with("__nv_fast_");
}

void redirect(CallInst *call, const Twine &name) {
  IRBuilder<> builder(call);
  CallInst *cheaper =
      call_by_name(builder, name, call->getType(), SmallVector<Value *>(call->args()));
  cheaper->copyIRFlags(call);
  replace(call, cheaper);
}

void take_from_pair(CallInst *call, bool is_cosine) {
  IRBuilder<> builder(call);
  Type *type = call->getType();
  Value *pair = call_by_name(builder, kPairs[type->isFloatTy()], FixedVectorType::get(type, 2),
                             {call->getArgOperand(0), builder.getInt32(1), builder.getInt32(1)});
  replace(call, builder.CreateExtractElement(pair, is_cosine));
}

void ask_for_what_is_used(CallInst *pair) {
  using namespace PatternMatch;
  for (const unsigned lane : {0, 1})
    if (all_of(pair->users(), [&](User *user) {
          return match(user, m_ExtractElt(m_Value(), m_SpecificInt(1 - lane)));
        }))
      pair->setArgOperand(1 + lane, ConstantInt::get(pair->getArgOperand(1)->getType(), 0));
}

Value *product_of(IRBuilder<> &builder, Value *base, unsigned count) {
  if (count <= 1)
    return count ? base : ConstantFP::get(base->getType(), 1);
  Value *half = product_of(builder, base, count / 2);
  Value *square = builder.CreateFMul(half, half);
  return count % 2 ? builder.CreateFMul(square, base) : square;
}

/// Without the program's leave, only what takes one rounding, and so is at least as precise.
Value *expand_power(CallInst &call) {
  const auto *constant = dyn_cast<ConstantFP>(call.getArgOperand(1));
  const double exponent = constant ? constant->getValueAPF().convertToDouble() : NAN;
  IRBuilder<> builder(&call);
  builder.setFastMathFlags(call.getFastMathFlags());
  Value *base = call.getArgOperand(0);
  Type *type = call.getType();
  if (exponent == 0.5) {
    // The root of -0 is -0. Mesa would drop an absolute value there.
    Constant *zero = ConstantFP::getZero(type);
    Value *root = builder.CreateSelect(builder.CreateFCmpOEQ(base, zero), zero,
                                       builder.CreateUnaryIntrinsic(Intrinsic::sqrt, base));
    return call.hasNoInfs() ? root
                            : builder.CreateSelect(
                                  builder.CreateFCmpOEQ(base, ConstantFP::getInfinity(type, true)),
                                  ConstantFP::getInfinity(type), root);
  }
  if (exponent != std::trunc(exponent) || std::abs(exponent) > kLargestExpandedPower ||
      (!call.hasApproxFunc() && (exponent < -1 || exponent > 2)))
    return nullptr;
  Value *product = product_of(builder, base, static_cast<unsigned>(std::abs(exponent)));
  return exponent < 0 ? builder.CreateFDiv(ConstantFP::get(type, 1), product) : product;
}

} // namespace

bool is_all_fast_math(Module &module) {
  std::vector<BinaryOperator *> arithmetic = all_of_kind<BinaryOperator>(module);
  erase_if(arithmetic, [](BinaryOperator *operation) { return !isa<FPMathOperator>(operation); });
  return !arithmetic.empty() && all_of(arithmetic, [](BinaryOperator *operation) {
    return operation->hasApproxFunc() && operation->hasAllowReassoc() &&
           operation->hasNoSignedZeros();
  });
}

void choose_math_functions(Module &module, const Target &target) {
  for (CallInst *call : all_of_kind<CallInst>(module)) {
    const StringRef stem = stem_of(*call);
    if (stem.empty())
      continue;
    const Type *type = call->getArgOperand(0)->getType();
    const bool is_rough = type->isFloatTy() && may_approximate(*call);
    const bool is_real = type->isFloatTy() || type->isDoubleTy();
    if (stem == "pow" && is_real)
      redirect(call, kPowers[type->isFloatTy() + is_rough]);
    else if (is_rough && is_contained(kApproximate, stem))
      redirect(call, "__davit_approximate_" + stem + "f");
    else if ((stem == "sin" || stem == "cos") && is_real &&
             target.architecture == Architecture::Nvptx64)
      take_from_pair(call, stem == "cos");
  }
}

void hold_math_functions(Module &module) {
  for (const StringRef name : concat<const StringRef>(kPowers, kPairs))
    if (Function *function = module.getFunction(name)) {
      set_inlined(*function, false);
      function->setDoesNotAccessMemory();
      function->setWillReturn();
      function->setNotConvergent();
    }
}

void release_math_functions(Program &program) {
  for (const StringRef name : kPairs)
    if (Function *pair = program.module.getFunction(name)) {
      set_inlined(*pair, true);
      for_each(calls_to(pair), ask_for_what_is_used);
    }
  for (const StringRef name : kPowers)
    if (Function *power = program.module.getFunction(name)) {
      power->removeFnAttr(Attribute::NoInline);
      for (CallInst *call : calls_to(power))
        if (Value *result = program.is_on(Optimisation::Powers) ? expand_power(*call) : nullptr)
          replace(call, result);
    }
}

} // namespace davit
