// A GPU divides integers in software, in 20 to 100 instructions. Where the divisor follows from the
// captures, the runtime works out its reciprocal once, and the threads multiply:
//
//   n / d    =>    (n + high_half(n * m)) >> l
#include "tools/link/ir/formula_builder.h"
#include "tools/link/variants/variants.h"

#include <llvm/Analysis/SimplifyQuery.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace davit {
namespace {

using Step = FormulaBuilder::Step;
using enum FormulaOperation;

/// Each takes two or three of the kernel's parameters.
constexpr size_t kMostDivisors = 12;

bool is_signed(const Instruction &division) {
  return division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
}

class Divider {
public:
  explicit Divider(Formula &formula) : formula_(formula) {}

  bool rewrite(BinaryOperator &division) {
    Value *dividend = division.getOperand(0);
    Value *divisor = division.getOperand(1);
    const unsigned bits = divisor->getType()->getIntegerBitWidth();
    Step magnitude =
        is_signed(division) ? formula_.step_for(divisor) : formula_.unsigned_step_for(divisor);
    if (magnitude && is_signed(division))
      magnitude = formula_.apply(Maximum, magnitude,
                                 formula_.apply(Subtract, formula_.constant(0), magnitude));
    if (!magnitude || (divisors_.size() == kMostDivisors && !divisors_.contains(*magnitude)))
      return false;
    const Step shift = formula_.apply(DivisorShift, magnitude, magnitude);
    const Step multiplier = formula_.apply(DivisorMultiplier, magnitude, formula_.constant(bits));
    if (!shift || !multiplier)
      return false;
    divisors_.insert(*magnitude);

    IRBuilder<> entry(&*after_variables(*division.getFunction()));
    const auto read = [&](uint32_t step) {
      return entry.CreateTrunc(read_computed(entry, step), divisor->getType());
    };
    IRBuilder<> builder(&division);
    const bool is_natural =
        isKnownNonNegative(dividend, SimplifyQuery(division.getDataLayout(), &division));
    // It is used several times, so each use must see the same value.
    dividend = builder.CreateFreeze(dividend);
    const bool has_sign = is_signed(division) && !is_natural;
    Value *number =
        has_sign ? builder.CreateBinaryIntrinsic(Intrinsic::abs, dividend, builder.getFalse())
                 : dividend;
    Value *result =
        quotient(builder, number, read(*multiplier), read(*shift), is_signed(division), is_natural);
    if (is_signed(division)) {
      Value *sign =
          builder.CreateAShr(has_sign ? builder.CreateXor(dividend, divisor) : divisor, bits - 1);
      result = builder.CreateSub(builder.CreateXor(result, sign), sign);
    }
    if (division.getOpcode() == Instruction::SRem || division.getOpcode() == Instruction::URem)
      result = builder.CreateSub(dividend, builder.CreateMul(result, divisor));
    replace(&division, result);
    return true;
  }

private:
  /// The sum needs one bit more than its terms, unless the dividend's top bit is spare. The shift
  /// is by the whole width only for an unsigned divisor whose top bit is set.
  static Value *quotient(IRBuilder<> &builder, Value *number, Value *multiplier, Value *shift,
                         bool are_magnitudes, bool is_natural) {
    Type *type = number->getType();
    const unsigned bits = type->getIntegerBitWidth();
    const auto wide = [&](Value *value) {
      return builder.CreateZExt(value, builder.getIntNTy(2 * bits));
    };
    Value *high = builder.CreateTrunc(
        builder.CreateLShr(builder.CreateMul(wide(number), wide(multiplier)), bits), type);
    if (are_magnitudes)
      return builder.CreateLShr(builder.CreateAdd(number, high), shift);
    if (is_natural && bits == 32)
      return builder.CreateTrunc(
          builder.CreateLShr(wide(builder.CreateAdd(number, high)), wide(shift)), type);
    Value *first = builder.CreateZExt(builder.CreateIsNotNull(shift), type);
    Value *half = builder.CreateLShr(builder.CreateSub(number, high), first);
    return builder.CreateLShr(builder.CreateAdd(half, high), builder.CreateSub(shift, first));
  }

  FormulaBuilder formula_;
  DenseSet<uint32_t> divisors_;
};

} // namespace

bool multiply_by_reciprocals(Kernel &kernel, const Target &target) {
  Divider divider(kernel.facts.formula);
  bool changed = false;
  for (BinaryOperator *division : all_of_kind<BinaryOperator>(*kernel.function))
    // SPIR-V has no product of 128 bits.
    if (const Type *type = division->getType();
        division->isIntDivRem() && !isa<llvm::Constant>(division->getOperand(1)) &&
        (type->isIntegerTy(32) || (type->isIntegerTy(64) && !target.is_portable)))
      changed |= divider.rewrite(*division);
  return changed;
}

} // namespace davit
