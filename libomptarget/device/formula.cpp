#include "libomptarget/device/formula.h"

#include <bit>

namespace davit {
namespace {

int64_t as_signed(uint64_t bits) { return static_cast<int64_t>(bits); }
uint64_t as_mask(bool condition) { return condition ? UINT64_MAX : 0; }

uint64_t divisor_shift(uint64_t divisor) { return divisor ? std::bit_width(divisor - 1) : 0; }

uint64_t divisor_multiplier(uint64_t divisor, uint64_t bits) {
  if (divisor == 0)
    return 0;
  const __uint128_t excess = (__uint128_t{1} << divisor_shift(divisor)) - divisor;
  return static_cast<uint64_t>((excess << std::min<uint64_t>(bits, 64)) / divisor) + 1;
}

uint64_t apply(FormulaOperation operation, uint64_t left, uint64_t right) {
  using enum FormulaOperation;
  switch (operation) {
  case Constant:
  case Argument:
    break;
  case Add:
    return left + right;
  case Subtract:
    return left - right;
  case Multiply:
    return left * right;
  case Divide:
    return right == 0 || right == UINT64_MAX ? left * right : as_signed(left) / as_signed(right);
  case DivideUnsigned:
    return right ? left / right : 0;
  case And:
    return left & right;
  case Or:
    return left | right;
  case Xor:
    return left ^ right;
  case ShiftLeft:
    return left << (right & 63);
  case ShiftRight:
    return as_signed(left) >> (right & 63);
  case ShiftRightUnsigned:
    return left >> (right & 63);
  case SignExtend:
    return as_signed(left << (-right & 63)) >> (-right & 63);
  case Less:
    return as_mask(as_signed(left) < as_signed(right));
  case LessUnsigned:
    return as_mask(left < right);
  case Maximum:
    return std::max(as_signed(left), as_signed(right));
  case DivisorShift:
    return divisor_shift(left);
  case DivisorMultiplier:
    return divisor_multiplier(left, right);
  }
  return 0;
}

} // namespace

FormulaValues evaluate(const Formula &formula, std::span<const uint64_t> captures) {
  FormulaValues values;
  for (const FormulaStep &step : formula)
    if (step.operation == FormulaOperation::Constant)
      values.push_back(step.left);
    else if (step.operation == FormulaOperation::Argument)
      values.push_back(step.left < captures.size() ? captures[step.left] : 0);
    else
      values.push_back(apply(step.operation, values[step.left], values[step.right]));
  return values;
}

} // namespace davit
