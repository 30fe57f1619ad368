// The exact digits of a 64-bit integer or of a double, found with integer arithmetic alone.
#pragma once

#include <stdint.h>

namespace davit {

/// A number in base 2, 8, 10 or 16. The digit at place `p` counts units of base^p.
class Digits {
public:
  /// `lowest` is the place of the last digit of `value`.
  void assign(uint64_t value, uint32_t base, int32_t lowest = 0) {
    base_ = base;
    limb_digits_ = base == 16 ? 7 : 9;
    limb_base_ = power(base, limb_digits_);
    lowest_ = lowest;
    for (count_ = 0; value; value /= limb_base_)
      limbs_[count_++] = value % limb_base_;
  }

  /// Multiplies a decimal integer by 2^exponent. Halving is multiplying by 5 and moving the point.
  void scale(int32_t exponent) {
    constexpr uint32_t kDecimalLimb = 1'000'000'000;
    constexpr int32_t kStep = 12; // 5^12 is less than a limb, so a carry fits in one.
    if (exponent < 0)
      lowest_ = exponent;
    for (int32_t left = exponent < 0 ? -exponent : exponent; left > 0; left -= kStep) {
      const uint64_t factor = power(exponent < 0 ? 5 : 2, left < kStep ? left : kStep);
      uint32_t carry = 0;
      for (uint32_t i = 0; i < count_; ++i) {
        const uint64_t product = limbs_[i] * factor + carry;
        carry = product / kDecimalLimb;
        limbs_[i] = static_cast<uint32_t>(product) - carry * kDecimalLimb;
      }
      if (carry)
        limbs_[count_++] = carry;
    }
  }

  /// Rounds to nearest, ties to even. The digits below `place` mean nothing afterwards.
  void round_at(int64_t place) {
    const uint32_t doubled = 2 * at(place - 1);
    if (doubled < base_ ||
        (doubled == base_ && at(place) % 2 == 0 && skip_zeros(lowest_, place) == place - 1))
      return;
    const uint32_t index = place - lowest_;
    uint32_t carry = power(base_, index % limb_digits_);
    for (uint32_t i = index / limb_digits_; carry; ++i) {
      if (i == count_)
        limbs_[count_++] = 0;
      const uint32_t sum = limbs_[i] + carry;
      carry = sum >= limb_base_;
      limbs_[i] = sum - carry * limb_base_;
    }
  }

  [[gnu::noinline]] uint32_t at(int64_t place) const {
    if (static_cast<uint64_t>(place - lowest_) >= count_ * limb_digits_)
      return 0;
    const uint32_t index = place - lowest_;
    return limbs_[index / limb_digits_] / power(base_, index % limb_digits_) % base_;
  }

  /// The place of the first digit that is not 0; for zero itself, 0.
  int32_t highest() const {
    if (count_ == 0)
      return 0;
    int32_t place = lowest_ + static_cast<int32_t>((count_ - 1) * limb_digits_);
    for (uint32_t limb = limbs_[count_ - 1]; limb >= base_; limb /= base_)
      ++place;
    return place;
  }

  /// The lowest place from `place` up whose digit is not 0, but at most `limit`.
  int64_t skip_zeros(int64_t place, int64_t limit) const {
    if (place < lowest_)
      place = lowest_;
    while (place < limit && at(place) == 0)
      ++place;
    return place;
  }

private:
  static uint32_t power(uint32_t base, uint32_t exponent) {
    uint32_t result = 1;
    for (; exponent > 0; --exponent)
      result *= base;
    return result;
  }

  /// The longest double, nearly 2^53 * 5^1074 before its point moves, has 767 digits.
  static constexpr uint32_t kMostLimbs = 86;

  uint32_t base_;
  uint32_t limb_digits_;
  uint32_t limb_base_;
  int32_t lowest_;
  uint32_t count_;
  uint32_t limbs_[kMostLimbs]; ///< The least significant comes first; the last is not 0.
};

} // namespace davit
