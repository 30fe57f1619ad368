// Spells out LLVM's intrinsics as plain instructions, of any integer width and vector length.
#include "tools/link/ir/rewrite.h"
#include "tools/link/targets/spirv/legalise.h"

#include <llvm/ADT/APSInt.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

/// Copies of up to this many words get no loop.
constexpr uint64_t kUnrolledWords = 16;

void expand_memory_operation(MemIntrinsic *call) {
  IRBuilder<> builder(call);
  const auto *copy = dyn_cast<MemTransferInst>(call);
  Value *bytes = builder.CreateZExt(call->getLength(), builder.getInt64Ty());
  const auto *known = dyn_cast<ConstantInt>(bytes);
  Align word_size = std::min({call->getDestAlign().valueOrOne(), Align(8),
                              copy ? copy->getSourceAlign().valueOrOne() : Align(8)});
  word_size = commonAlignment(word_size, known ? known->getZExtValue() : 1);
  IntegerType *word = builder.getIntNTy(8 * word_size.value());
  Value *count = builder.CreateLShr(bytes, Log2(word_size));

  Value *fill = nullptr;
  Value *backwards = nullptr;
  if (!copy)
    fill = builder.CreateMul(builder.CreateZExt(cast<MemSetInst>(call)->getValue(), word),
                             builder.getInt(APInt::getSplat(word->getBitWidth(), APInt(8, 1))));
  else if (isa<MemMoveInst>(call))
    backwards = builder.CreateICmpUGT(
        builder.CreateAddrSpaceCast(copy->getRawDest(), builder.getPtrTy()),
        builder.CreateAddrSpaceCast(copy->getRawSource(), builder.getPtrTy()));
  const auto move_word = [&](Value *index) {
    if (backwards)
      index = builder.CreateSelect(backwards, builder.CreateAdd(count, builder.CreateNot(index)),
                                   index);
    Value *value =
        fill ? fill
             : builder.CreateAlignedLoad(word, builder.CreateGEP(word, copy->getRawSource(), index),
                                         word_size, call->isVolatile());
    builder.CreateAlignedStore(value, builder.CreateGEP(word, call->getRawDest(), index), word_size,
                               call->isVolatile());
  };

  if (known && known->getZExtValue() <= kUnrolledWords * word_size.value()) {
    for (uint64_t i = 0; i < cast<ConstantInt>(count)->getZExtValue(); ++i)
      move_word(builder.getInt64(i));
  } else {
    Instruction *start =
        known ? call : SplitBlockAndInsertIfThen(builder.CreateIsNotNull(count), call, false);
    const auto [body, index] = SplitBlockAndInsertSimpleForLoop(count, start->getIterator());
    builder.SetInsertPoint(body);
    move_word(index);
  }
  call->eraseFromParent();
}

class Expander : IRBuilder<> {
public:
  explicit Expander(IntrinsicInst &call)
      : IRBuilder<>(&call), call_(call), x_(call.getArgOperand(0)),
        y_(call.arg_size() > 1 ? call.getArgOperand(1) : nullptr), type_(x_->getType()),
        width_(type_->getScalarSizeInBits()) {}

  /// Null for an intrinsic that stays.
  Value *expand() {
    if (const auto *extreme = dyn_cast<MinMaxIntrinsic>(&call_))
      return CreateSelect(CreateICmp(extreme->getPredicate(), x_, y_), x_, y_);
    if (const auto *order = dyn_cast<CmpIntrinsic>(&call_))
      return CreateSub(CreateZExt(CreateICmp(order->getGTPredicate(), x_, y_), call_.getType()),
                       CreateZExt(CreateICmp(order->getLTPredicate(), x_, y_), call_.getType()));
    if (const auto *checked = dyn_cast<BinaryOpIntrinsic>(&call_))
      return checked_arithmetic(*checked);

    switch (const Intrinsic::ID id = call_.getIntrinsicID()) {
    case Intrinsic::expect:
    case Intrinsic::expect_with_probability:
    case Intrinsic::annotation:
    case Intrinsic::ptr_annotation:
    case Intrinsic::launder_invariant_group:
    case Intrinsic::strip_invariant_group:
    case Intrinsic::arithmetic_fence:
    case Intrinsic::canonicalize:
      return x_;
    case Intrinsic::ptrmask: {
      Value *address = CreatePtrToInt(x_, y_->getType());
      return CreatePtrAdd(x_, CreateSub(CreateAnd(address, y_), address));
    }
    case Intrinsic::abs:
      return CreateSelect(CreateIsNeg(x_), CreateNeg(x_), x_);
    case Intrinsic::fshl:
    case Intrinsic::fshr:
      return funnel_shift(id == Intrinsic::fshl);
    case Intrinsic::bswap:
      return reversed(8);
    case Intrinsic::bitreverse:
      return reversed(1);
    case Intrinsic::nearbyint:
    case Intrinsic::roundeven:
    case Intrinsic::rint:
      return width_ == 64 ? nearest_even() : CreateUnaryIntrinsic(Intrinsic::rint, x_);
    case Intrinsic::minimumnum:
      return CreateMinNum(x_, y_);
    case Intrinsic::maximumnum:
      return CreateMaxNum(x_, y_);
    case Intrinsic::minimum:
    case Intrinsic::maximum:
      return ieee_extreme(id == Intrinsic::minimum);
    case Intrinsic::copysign: {
      const APInt sign = APInt::getSignMask(width_);
      return CreateBitCast(CreateOr(CreateAnd(bits_of(x_), ~sign), CreateAnd(bits_of(y_), sign)),
                           type_);
    }
    case Intrinsic::is_fpclass:
      return is_in_class(static_cast<FPClassTest>(cast<ConstantInt>(y_)->getZExtValue()));
    case Intrinsic::fptosi_sat:
    case Intrinsic::fptoui_sat:
      return saturating_conversion(id == Intrinsic::fptosi_sat);
    default:
      return nullptr;
    }
  }

private:
  /// Mesa's rint of a double rounds a tie towards zero.
  Value *nearest_even() {
    Constant *half = ConstantFP::get(type_, 0.5);
    Value *away = CreateUnaryIntrinsic(Intrinsic::round, x_);
    Value *is_tie =
        CreateFCmpOEQ(CreateUnaryIntrinsic(Intrinsic::fabs, CreateFSub(away, x_)), half);
    Value *halved = CreateUnaryIntrinsic(Intrinsic::round, CreateFMul(x_, half));
    return CreateSelect(is_tie, CreateFAdd(halved, halved), away);
  }

  Type *integer_type() const {
    return type_->getWithNewType(IntegerType::get(type_->getContext(), width_));
  }
  Value *bits_of(Value *real) { return CreateBitCast(real, integer_type()); }
  Constant *number(const APInt &value) const { return ConstantInt::get(integer_type(), value); }
  Constant *number(uint64_t value) const { return number(APInt(width_, value)); }

  Value *overflows(const BinaryOpIntrinsic &operation, Value *result) {
    const bool is_signed = operation.isSigned();
    if (operation.getBinaryOp() == Instruction::Add)
      return is_signed ? CreateIsNeg(CreateAnd(CreateXor(result, x_), CreateXor(result, y_)))
                       : CreateICmpULT(result, x_);
    if (operation.getBinaryOp() == Instruction::Sub)
      return is_signed ? CreateIsNeg(CreateAnd(CreateXor(x_, y_), CreateXor(result, x_)))
                       : CreateICmpULT(x_, y_);
    const auto widen = [&](Value *value) {
      return CreateIntCast(value, type_->getWithNewBitWidth(2 * width_), is_signed);
    };
    return CreateICmpNE(CreateMul(widen(x_), widen(y_)), widen(result));
  }

  Value *checked_arithmetic(const BinaryOpIntrinsic &operation) {
    Value *result = CreateBinOp(operation.getBinaryOp(), x_, y_);
    Value *overflow = overflows(operation, result);
    if (isa<WithOverflowInst>(operation))
      return CreateInsertValue(CreateInsertValue(PoisonValue::get(call_.getType()), result, 0),
                               overflow, 1);
    Value *limit = operation.getBinaryOp() == Instruction::Add ? number(APInt::getMaxValue(width_))
                                                               : number(0);
    if (operation.isSigned())
      limit = CreateSelect(CreateIsNeg(x_), number(APInt::getSignedMinValue(width_)),
                           number(APInt::getSignedMaxValue(width_)));
    return CreateSelect(overflow, limit, result);
  }

  Value *funnel_shift(bool left) {
    if (width_ == 1)
      return left ? x_ : y_;
    // The other half moves in two steps, so that neither is by the whole width.
    Value *amount = CreateURem(call_.getArgOperand(2), number(width_));
    Value *rest = CreateSub(number(width_ - 1), amount);
    return left ? CreateOr(CreateShl(x_, amount), CreateLShr(CreateLShr(y_, 1), rest))
                : CreateOr(CreateShl(CreateShl(x_, 1), rest), CreateLShr(y_, amount));
  }

  Value *reversed(unsigned piece) {
    Value *result = number(0);
    for (unsigned at = 0; at < width_; at += piece) {
      Value *taken = CreateAnd(CreateLShr(x_, at), APInt::getLowBitsSet(width_, piece));
      result = CreateOr(result, CreateShl(taken, width_ - piece - at));
    }
    return result;
  }

  /// Unlike fmin and fmax, these pass a NaN on and put -0 below +0.
  Value *ieee_extreme(bool smallest) {
    Value *ordered = CreateSelect(smallest ? CreateFCmpOLT(x_, y_) : CreateFCmpOGT(x_, y_), x_, y_);
    Value *merged =
        CreateBinOp(smallest ? Instruction::Or : Instruction::And, bits_of(x_), bits_of(y_));
    ordered = CreateSelect(CreateFCmpOEQ(x_, y_), CreateBitCast(merged, type_), ordered);
    return CreateSelect(CreateFCmpUNO(x_, y_), CreateFAdd(x_, y_), ordered);
  }

  /// Each class is a range of bit patterns.
  Value *is_in_class(FPClassTest classes) {
    const fltSemantics &format = type_->getScalarType()->getFltSemantics();
    const APInt sign = APInt::getSignMask(width_);
    const APInt zero(width_, 0);
    const APInt normal = APFloat::getSmallestNormalized(format).bitcastToAPInt();
    const APInt infinity = APFloat::getInf(format).bitcastToAPInt();
    const APInt quiet = APFloat::getQNaN(format).bitcastToAPInt();
    Value *result = ConstantInt::getFalse(call_.getType());
    const auto range = [&](FPClassTest positive, FPClassTest negative, const APInt &first,
                           const APInt &end) {
      for (const auto &[wanted, base] : {std::pair(positive, zero), std::pair(negative, sign)})
        if (classes & wanted)
          result = CreateOr(result, CreateICmpULT(CreateSub(bits_of(x_), number(base + first)),
                                                  number(end - first)));
    };
    range(fcPosZero, fcNegZero, zero, zero + 1);
    range(fcPosSubnormal, fcNegSubnormal, zero + 1, normal);
    range(fcPosNormal, fcNegNormal, normal, infinity);
    range(fcPosInf, fcNegInf, infinity, infinity + 1);
    range(fcSNan, fcSNan, infinity + 1, quiet);
    range(fcQNan, fcQNan, quiet, sign);
    return result;
  }

  Value *saturating_conversion(bool is_signed) {
    Type *integer = call_.getType();
    const unsigned bits = integer->getScalarSizeInBits();
    Value *result = is_signed ? CreateFPToSI(x_, integer) : CreateFPToUI(x_, integer);
    const auto clamp = [&](CmpInst::Predicate beyond, const APSInt &limit) {
      APFloat bound(type_->getScalarType()->getFltSemantics());
      bound.convertFromAPInt(limit, is_signed, APFloat::rmTowardZero);
      result = CreateSelect(CreateFCmp(beyond, x_, ConstantFP::get(type_, bound)),
                            ConstantInt::get(integer, limit), result);
    };
    clamp(CmpInst::FCMP_OLT, APSInt::getMinValue(bits, !is_signed));
    clamp(CmpInst::FCMP_OGT, APSInt::getMaxValue(bits, !is_signed));
    return CreateSelect(CreateFCmpUNO(x_, x_), Constant::getNullValue(integer), result);
  }

  IntrinsicInst &call_;
  Value *x_;
  Value *y_;
  Type *type_;
  unsigned width_;
};

bool is_only_a_hint(Intrinsic::ID id) {
  using namespace Intrinsic;
  return is_contained({assume, lifetime_start, lifetime_end, invariant_start, invariant_end,
                       experimental_noalias_scope_decl, prefetch, sideeffect, donothing, fake_use,
                       var_annotation, stacksave, stackrestore},
                      id);
}

} // namespace

bool is_native_intrinsic(Intrinsic::ID id) {
  namespace i = Intrinsic;
  return is_contained({i::sqrt, i::fabs, i::floor, i::ceil, i::trunc, i::rint, i::round, i::fma,
                       i::fmuladd, i::minnum, i::maxnum, i::ctlz, i::cttz, i::ctpop},
                      id);
}

void expand_intrinsics(Function &function) {
  for (IntrinsicInst *call : all_of_kind<IntrinsicInst>(function)) {
    if (is_only_a_hint(call->getIntrinsicID()))
      replace(call, call->use_empty() ? nullptr : Constant::getNullValue(call->getType()));
    else if (auto *memory = dyn_cast<MemIntrinsic>(call))
      expand_memory_operation(memory);
    else if (Value *result = call->arg_empty() ? nullptr : Expander(*call).expand())
      replace(call, result);
  }
}

} // namespace davit
