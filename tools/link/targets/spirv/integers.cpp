// SPIR-V has integers of 8, 16, 32 and 64 bits. Bit-fields, __int128, _BitInt and the optimiser
// make all other widths. Each such value becomes a list of 64-bit limbs, lowest first, whose unused
// top bits are zero.
#include "tools/link/ir/rewrite.h"
#include "tools/link/targets/spirv/legalise.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>

using namespace llvm;

namespace davit {
namespace {

constexpr unsigned kLimbBits = 64;

bool is_odd(Type *type) {
  return type->isIntegerTy() && !type->isIntegerTy(1) &&
         !is_native_width(type->getIntegerBitWidth());
}

bool is_wide(Type *type) { return type->isIntegerTy() && type->getIntegerBitWidth() > kLimbBits; }

/// SPIR-V's bool has no size and no arithmetic.
bool treats_truth_as_number(const Instruction &instruction) {
  if (!involves(instruction, [](Type *type) { return type->isIntegerTy(1); }))
    return false;
  if (isa<ICmpInst>(instruction))
    return instruction.getOperand(0)->getType()->isIntegerTy(1);
  return isa<LoadInst, StoreInst, SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst, TruncInst>(
             instruction) ||
         (instruction.isBinaryOp() && !instruction.isBitwiseLogicOp());
}

/// The top 64 bits round as the whole does, if the lowest says whether any below them are set.
Value *wide_to_real(IRBuilder<> &b, Value *value, Type *result, bool is_signed) {
  Type *real = result->isDoubleTy() ? result : b.getFloatTy();
  Type *wide = value->getType();
  Value *negative = is_signed ? b.CreateIsNeg(value) : b.getFalse();
  value = b.CreateSelect(negative, b.CreateNeg(value), value);
  Value *zeros = b.CreateBinaryIntrinsic(Intrinsic::ctlz, value, b.getFalse());
  Value *shift = b.CreateSub(ConstantInt::get(wide, wide->getIntegerBitWidth() - kLimbBits), zeros);
  shift = b.CreateSelect(b.CreateIsNeg(shift), ConstantInt::get(wide, 0), shift);
  Value *top = b.CreateLShr(value, shift);
  Value *sticky = b.CreateZExt(b.CreateICmpNE(b.CreateShl(top, shift), value), b.getInt64Ty());
  Value *rounded = b.CreateUIToFP(b.CreateOr(b.CreateTrunc(top, b.getInt64Ty()), sticky), real);

  const uint64_t bias = APFloat::semanticsMaxExponent(real->getFltSemantics());
  Value *exponent = b.CreateTrunc(shift, b.getInt64Ty());
  exponent =
      b.CreateSelect(b.CreateICmpUGT(exponent, b.getInt64(bias)), b.getInt64(bias), exponent);
  Value *power =
      b.CreateShl(b.CreateAdd(exponent, b.getInt64(bias)), real->getFPMantissaWidth() - 1);
  power = b.CreateBitCast(b.CreateTrunc(power, b.getIntNTy(real->getScalarSizeInBits())), real);
  Value *size = b.CreateFMul(rounded, power);
  return b.CreateFPTrunc(b.CreateSelect(negative, b.CreateFNeg(size), size), result);
}

Value *real_to_wide(IRBuilder<> &b, Value *value, Type *wide) {
  Type *real = value->getType();
  const unsigned size = real->getScalarSizeInBits();
  const unsigned fraction = real->getFPMantissaWidth() - 1;
  const uint64_t bias = APFloat::semanticsMaxExponent(real->getFltSemantics());
  Value *bits = b.CreateBitCast(value, b.getIntNTy(size));
  Value *word = b.CreateZExt(bits, b.getInt64Ty());
  Value *digits =
      b.CreateOr(b.CreateAnd(word, maskTrailingOnes<uint64_t>(fraction)), uint64_t{1} << fraction);
  Value *exponent = b.CreateAnd(b.CreateLShr(word, fraction), 2 * bias + 1);
  Value *up = b.CreateSub(exponent, b.getInt64(bias + fraction));
  Value *small = b.CreateSelect(b.CreateICmpULT(exponent, b.getInt64(bias)), b.getInt64(0),
                                b.CreateLShr(digits, b.CreateAnd(b.CreateNeg(up), kLimbBits - 1)));
  Value *whole = b.CreateSelect(b.CreateIsNeg(up), b.CreateZExt(small, wide),
                                b.CreateShl(b.CreateZExt(digits, wide), b.CreateZExt(up, wide)));
  return b.CreateSelect(b.CreateIsNeg(bits), b.CreateNeg(whole), whole);
}

void expand_wide_division(BinaryOperator *operation) {
  const unsigned opcode = operation->getOpcode();
  if (opcode == Instruction::UDiv || opcode == Instruction::SDiv)
    expandDivision(operation);
  else if (opcode == Instruction::URem || opcode == Instruction::SRem)
    expandRemainder(operation);
}

class LimbRewriter : IRBuilder<> {
public:
  explicit LimbRewriter(Function &function) : IRBuilder<>(function.getContext()) {
    std::vector<Instruction *> done;
    for (BasicBlock *block : ReversePostOrderTraversal(&function))
      for (Instruction &instruction : make_early_inc_range(*block))
        if (involves(instruction, is_odd) || treats_truth_as_number(instruction)) {
          SetInsertPoint(&instruction);
          if (rewrite(instruction))
            done.push_back(&instruction);
        }
    for (Instruction *instruction : done)
      if (auto *phi = dyn_cast<PHINode>(instruction))
        for (auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
          for (auto [limb, incoming] : zip(limbs_[phi], limbs_of(value)))
            cast<PHINode>(limb)->addIncoming(incoming, block);
    // What could not be rewritten stays, for the final check to report.
    for (Instruction *instruction : done)
      replace(instruction,
              instruction->use_empty() ? nullptr : PoisonValue::get(instruction->getType()));
  }

private:
  using Limbs = SmallVector<Value *, 2>;

  static unsigned width_of(const Value *value) { return value->getType()->getIntegerBitWidth(); }
  static unsigned limb_count(unsigned width) { return divideCeil(width, kLimbBits); }

  Limbs limbs_of(Value *value) {
    if (!is_odd(value->getType()))
      return {CreateZExt(value, getInt64Ty())};
    if (const auto known = limbs_.find(value); known != limbs_.end())
      return known->second;
    Limbs limbs(limb_count(width_of(value)), getInt64(0));
    if (const auto *constant = dyn_cast<ConstantInt>(value))
      for (auto [index, limb] : enumerate(limbs))
        limb = getInt64(constant->getValue().getRawData()[index]);
    return limbs;
  }

  /// With the sign in the unused top bits, if `is_signed`.
  Limbs extended(Value *value, bool is_signed) {
    Limbs limbs = limbs_of(value);
    if (const unsigned unused = -width_of(value) % kLimbBits; unused && is_signed)
      limbs.back() = CreateAShr(CreateShl(limbs.back(), unused), unused);
    return limbs;
  }

  Value *filler(const Limbs &limbs, bool is_signed) {
    return is_signed ? CreateAShr(limbs.back(), kLimbBits - 1) : getInt64(0);
  }

  /// Cuts `limbs` to the width of the instruction, or pads them with zeros.
  void define(Instruction &instruction, Limbs limbs) {
    const unsigned width = width_of(&instruction);
    if (width == 1)
      return instruction.replaceAllUsesWith(CreateIsNotNull(CreateAnd(limbs[0], 1)));
    if (is_native_width(width))
      return instruction.replaceAllUsesWith(CreateTrunc(limbs[0], instruction.getType()));
    limbs.resize(limb_count(width), getInt64(0));
    if (width % kLimbBits)
      limbs.back() = CreateAnd(limbs.back(), maskTrailingOnes<uint64_t>(width % kLimbBits));
    limbs_[&instruction] = std::move(limbs);
  }

  Value *as_limb(Value *truth) { return CreateZExt(truth, getInt64Ty()); }

  Limbs add(Limbs sum, const Limbs &other, Value *carry) {
    for (auto [limb, addend] : zip(sum, other)) {
      Value *partial = CreateAdd(limb, addend);
      limb = CreateAdd(partial, carry);
      carry = as_limb(CreateOr(CreateICmpULT(partial, addend), CreateICmpULT(limb, partial)));
    }
    return sum;
  }

  Value *high_product(Value *x, Value *y) {
    const auto low = [&](Value *value) { return CreateAnd(value, UINT32_MAX); };
    const auto high = [&](Value *value) { return CreateLShr(value, 32); };
    Value *first = CreateAdd(CreateMul(high(x), low(y)), high(CreateMul(low(x), low(y))));
    Value *second = CreateAdd(CreateMul(low(x), high(y)), low(first));
    return CreateAdd(CreateMul(high(x), high(y)), CreateAdd(high(first), high(second)));
  }

  Limbs multiply(const Limbs &x, const Limbs &y) {
    const Limbs zero(x.size(), getInt64(0));
    Limbs product = zero;
    for (size_t i = 0; i < x.size(); ++i) {
      Limbs low = zero;
      Limbs high = zero;
      for (size_t at = i; at < x.size(); ++at) {
        low[at] = CreateMul(x[i], y[at - i]);
        if (at + 1 < x.size())
          high[at + 1] = high_product(x[i], y[at - i]);
      }
      product = add(add(product, low, zero[0]), high, zero[0]);
    }
    return product;
  }

  Limbs shift(Limbs limbs, Value *amount, Instruction::BinaryOps kind) {
    const bool left = kind == Instruction::Shl;
    const Instruction::BinaryOps towards = left ? Instruction::Shl : Instruction::LShr;
    const Instruction::BinaryOps away = left ? Instruction::LShr : Instruction::Shl;
    Value *fill = filler(limbs, kind == Instruction::AShr);
    if (left)
      std::ranges::reverse(limbs);
    const auto at = [&](size_t index) { return index < limbs.size() ? limbs[index] : fill; };
    for (size_t step = 1; step < limbs.size(); step *= 2) {
      Value *moves = CreateIsNotNull(CreateAnd(amount, step * kLimbBits));
      for (size_t i = 0; i < limbs.size(); ++i)
        limbs[i] = CreateSelect(moves, at(i + step), limbs[i]);
    }
    Value *bits = CreateAnd(amount, kLimbBits - 1);
    Value *rest = CreateXor(bits, kLimbBits - 1);
    for (size_t i = 0; i < limbs.size(); ++i)
      limbs[i] = CreateOr(CreateBinOp(towards, limbs[i], bits),
                          CreateBinOp(away, CreateBinOp(away, at(i + 1), getInt64(1)), rest));
    if (left)
      std::ranges::reverse(limbs);
    return limbs;
  }

  Limbs arithmetic(BinaryOperator &operation) {
    const Instruction::BinaryOps kind = operation.getOpcode();
    const bool is_signed =
        kind == Instruction::SDiv || kind == Instruction::SRem || kind == Instruction::AShr;
    Limbs x = extended(operation.getOperand(0), is_signed);
    Limbs y = extended(operation.getOperand(1), is_signed && !operation.isShift());
    if (x.size() == 1 || operation.isBitwiseLogicOp()) {
      for (auto [limb, other] : zip(x, y))
        limb = CreateBinOp(kind, limb, other);
      return x;
    }
    if (operation.isShift())
      return shift(x, y[0], kind);
    if (kind == Instruction::Mul)
      return multiply(x, y);
    if (kind == Instruction::Sub)
      for (Value *&limb : y)
        limb = CreateNot(limb);
    return add(x, y, getInt64(kind == Instruction::Sub));
  }

  /// The highest limb that differs decides.
  Value *compare(ICmpInst &comparison) {
    const Limbs x = extended(comparison.getOperand(0), comparison.isSigned());
    const Limbs y = extended(comparison.getOperand(1), comparison.isSigned());
    Value *result = nullptr;
    for (size_t i = 0; i < x.size(); ++i) {
      Value *here = CreateICmp(i + 1 == x.size() ? comparison.getPredicate()
                                                 : comparison.getUnsignedPredicate(),
                               x[i], y[i]);
      result = result ? CreateSelect(CreateICmpEQ(x[i], y[i]), result, here) : here;
    }
    return result;
  }

  Value *count_bits(IntrinsicInst &call) {
    const Intrinsic::ID id = call.getIntrinsicID();
    Limbs limbs = limbs_of(call.getArgOperand(0));
    const unsigned unused = -width_of(&call) % kLimbBits;
    if (id == Intrinsic::cttz) {
      limbs.back() = CreateOr(limbs.back(), maskLeadingOnes<uint64_t>(unused));
      std::ranges::reverse(limbs);
    }
    Value *count = getInt64(0);
    for (Value *limb : limbs) {
      if (id == Intrinsic::ctpop)
        count = CreateAdd(count, CreateUnaryIntrinsic(id, limb));
      else
        count = CreateAdd(CreateBinaryIntrinsic(id, limb, getFalse()),
                          CreateSelect(CreateIsNull(limb), count, getInt64(0)));
    }
    return id == Intrinsic::ctlz ? CreateSub(count, getInt64(unused)) : count;
  }

  /// Touches exactly the bytes of the value, because its neighbours may belong to other threads.
  void access_memory(Instruction &access) {
    const bool stores = isa<StoreInst>(access);
    const unsigned bytes = divideCeil(getLoadStoreType(&access)->getIntegerBitWidth(), 8);
    Limbs limbs =
        stores ? limbs_of(access.getOperand(0)) : Limbs(limb_count(8 * bytes), getInt64(0));
    for (uint64_t at = 0, size = 0; at < bytes; at += size) {
      size = std::min<uint64_t>(8, bit_floor(bytes - at));
      Value *address = CreateInBoundsPtrAdd(getLoadStorePointerOperand(&access), getInt64(at));
      const Align alignment = commonAlignment(getLoadStoreAlignment(&access), at);
      Value *&limb = limbs[at / 8];
      if (stores)
        CreateAlignedStore(CreateTrunc(CreateLShr(limb, at % 8 * 8), getIntNTy(8 * size)), address,
                           alignment, access.isVolatile());
      else
        limb = CreateOr(limb, CreateShl(as_limb(CreateAlignedLoad(getIntNTy(8 * size), address,
                                                                  alignment, access.isVolatile())),
                                        at % 8 * 8));
    }
    if (!stores)
      define(access, limbs);
  }

  bool convert(CastInst &cast) {
    Value *source = cast.getOperand(0);
    const bool is_signed = isa<SExtInst, SIToFPInst>(cast);
    if (isa<BitCastInst>(cast))
      return false;
    if (!cast.getSrcTy()->isIntegerTy()) {
      define(cast, {CreateCast(cast.getOpcode(), source, getInt64Ty())});
    } else if (!cast.getDestTy()->isIntegerTy()) {
      cast.replaceAllUsesWith(
          CreateCast(cast.getOpcode(), extended(source, is_signed)[0], cast.getDestTy()));
    } else {
      Limbs limbs = extended(source, is_signed);
      limbs.resize(limb_count(width_of(&cast)), filler(limbs, is_signed));
      define(cast, limbs);
    }
    return true;
  }

  bool rewrite(Instruction &instruction) {
    if (auto *cast = dyn_cast<CastInst>(&instruction))
      return convert(*cast);
    if (isa<LoadInst, StoreInst>(instruction) && !instruction.isAtomic()) {
      access_memory(instruction);
    } else if (auto *operation = dyn_cast<BinaryOperator>(&instruction)) {
      define(instruction, arithmetic(*operation));
    } else if (auto *comparison = dyn_cast<ICmpInst>(&instruction)) {
      instruction.replaceAllUsesWith(compare(*comparison));
    } else if (auto *select = dyn_cast<SelectInst>(&instruction)) {
      Limbs limbs = limbs_of(select->getTrueValue());
      for (auto [limb, other] : zip(limbs, limbs_of(select->getFalseValue())))
        limb = CreateSelect(select->getCondition(), limb, other);
      limbs_[select] = limbs;
    } else if (isa<PHINode>(instruction)) {
      for (unsigned i = 0; i < limb_count(width_of(&instruction)); ++i)
        limbs_[&instruction].push_back(CreatePHI(getInt64Ty(), 0));
    } else if (auto *call = dyn_cast<IntrinsicInst>(&instruction);
               call && is_native_intrinsic(call->getIntrinsicID())) {
      define(instruction, {count_bits(*call)});
    } else {
      return false;
    }
    return true;
  }

  DenseMap<Value *, Limbs> limbs_;
};

} // namespace

void expand_wide_conversions(Function &function) {
  for (CastInst *cast : all_of_kind<CastInst>(function)) {
    IRBuilder<> builder(cast);
    if (isa<SIToFPInst, UIToFPInst>(cast) && is_wide(cast->getSrcTy()))
      replace(cast,
              wide_to_real(builder, cast->getOperand(0), cast->getType(), isa<SIToFPInst>(cast)));
    else if (isa<FPToSIInst, FPToUIInst>(cast) && is_wide(cast->getType()))
      replace(cast, real_to_wide(builder, cast->getOperand(0), cast->getType()));
  }
}

void legalise_integers(Function &function) {
  expand_wide_conversions(function);
  for (BinaryOperator *operation : all_of_kind<BinaryOperator>(function))
    if (is_wide(operation->getType()))
      expand_wide_division(operation);
  for (FreezeInst *freeze : all_of_kind<FreezeInst>(function))
    replace(freeze, freeze->getOperand(0));
  const LimbRewriter rewriter(function);
}

} // namespace davit
