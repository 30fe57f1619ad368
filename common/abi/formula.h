// Arithmetic on a region's captures, which davit-link records and the runtime works out at each
// launch. Stored in users' binaries: see image_codec.cpp before changing anything here.
#pragma once

#include <cstdint>
#include <vector>

namespace davit {

/// All are on 64 bits, wrap, and are defined for any operands. A comparison gives -1 or 0.
enum class FormulaOperation : uint32_t {
  Constant,
  Argument, ///< The capture whose index is `left`.
  Add,
  Subtract,
  Multiply,
  Divide,
  DivideUnsigned,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  ShiftRightUnsigned,
  SignExtend, ///< From as many bits as the right operand says.
  Less,
  LessUnsigned,
  Maximum,
  /// For an unsigned divisor d of N bits, which are the operands: the l and the m for which
  /// n / d == (n + (n * m >> N)) >> l. See Granlund and Montgomery, PLDI 1994.
  DivisorShift,
  DivisorMultiplier
};
inline constexpr FormulaOperation kLastFormulaOperation = FormulaOperation::DivisorMultiplier;

/// The operands are the indices of earlier steps.
struct FormulaStep {
  FormulaOperation operation = FormulaOperation::Constant;
  uint64_t left = 0; ///< Or the constant itself.
  uint64_t right = 0;

  bool operator==(const FormulaStep &) const = default;
  template <class Self, class Archive> static void members(Self &self, Archive &archive) {
    archive(self.operation, self.left, self.right);
  }
};

using Formula = std::vector<FormulaStep>;

} // namespace davit
