// A decoded gfx90a instruction, and the table that turns LLVM's disassembly into one.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <vector>

namespace davit::sim {

inline constexpr unsigned kLanes = 64;
using Row = std::array<uint32_t, kLanes>;
using Half = _Float16;

struct Wave;
struct VectorOperation;

/// One lane's bit of a 64-bit mask, as an operation's parameter.
enum class MaskBit : uint8_t {};
/// The lane's own number, as an operation's parameter. It takes no operand.
enum class LaneId : uint8_t {};

/// How an operation reads or writes an operand. It decides what a constant's text means.
enum class Type : uint8_t { None, Mask, Lane, B16, F16, B32, F32, U64, I64, F64 };

template <class T> constexpr Type type_of() {
  if constexpr (std::is_same_v<T, MaskBit> || std::is_same_v<T, bool>)
    return Type::Mask;
  else if constexpr (std::is_same_v<T, LaneId>)
    return Type::Lane;
  else if constexpr (sizeof(T) == 2)
    return std::is_integral_v<T> ? Type::B16 : Type::F16;
  else if constexpr (sizeof(T) == 4)
    return std::is_integral_v<T> ? Type::B32 : Type::F32;
  else if constexpr (std::is_integral_v<T>)
    return std::is_signed_v<T> ? Type::I64 : Type::U64;
  else
    return Type::F64;
}
constexpr bool is_wide(Type type) { return type >= Type::U64; }
constexpr bool is_narrow(Type type) { return type == Type::B16 || type == Type::F16; }

struct Operand {
  enum class Kind : uint8_t { Absent, Scalar, Vector, Constant, Symbolic };
  enum class Spelling : uint8_t { Integer, Literal, Real };
  /// What becomes of a destination's bits outside its field.
  enum class Rest : uint8_t { Zero, SignExtend, Preserve };

  Kind kind = Kind::Absent;
  Spelling spelling = Spelling::Integer;
  Rest rest = Rest::Zero;
  bool negate = false;
  bool absolute = false;
  bool sign_extend = false;
  bool from_half = false; ///< Converted from f16 to f32 as it is read.
  uint8_t shift = 0;      ///< With `width`, the field that SDWA or op_sel selects.
  uint8_t width = 32;
  uint8_t count = 1; ///< Registers.
  uint16_t index = 0;
  uint64_t value = 0;

  static Operand constant(uint64_t value) { return {.kind = Kind::Constant, .value = value}; }
  /// The same operand, with a constant turned into the bits that it has as a `type`.
  Operand as(Type type) const;
};

/// Which lane feeds each lane's first source, for data-parallel primitives.
struct LaneShuffle {
  std::array<int8_t, kLanes> from; ///< Negative where there is no such lane.
  uint64_t writable;
  bool missing_reads_zero;
};

struct Instruction {
  void (*execute)(Wave &, const Instruction &) = nullptr;
  uint8_t size = 0;
  bool clamp = false;
  bool writes_exec = false;
  int32_t offset = 0;
  int32_t second_offset = 0;
  Operand result;
  Operand second_result; ///< A carry, or the upper half of a packed result.
  std::array<Operand, 3> sources;
  std::array<Operand, 3> second_sources; ///< A packed upper half's, or a memory address's parts.
  const VectorOperation *operation = nullptr;
  void (*addresses)(const Wave &, const Instruction &, uint64_t *) = nullptr;
  std::unique_ptr<LaneShuffle> shuffle;
  std::string text;
};

/// One line of disassembly, taken apart.
struct Assembly {
  std::string mnemonic; ///< Without _e32, _e64, _sdwa or _dpp.
  std::vector<Operand> operands;
  /// Each is removed as it is understood; one that is left over makes the instruction unknown.
  std::map<std::string, std::string> modifiers;
  uint16_t immediate = 0; ///< The encoding's low bits, which the text may show only by name.

  std::optional<std::string> take(const std::string &modifier);
  int32_t take_number(const std::string &modifier, int32_t fallback = 0);
  /// "[1,0,1]" as a bit mask, first element lowest.
  unsigned take_bits(const std::string &modifier, unsigned fallback = 0);
};

using Builder = std::function<void(Assembly &, Instruction &)>;
using OpcodeTable = std::unordered_map<std::string, Builder>;

void add_scalar_opcodes(OpcodeTable &table);
void add_integer_opcodes(OpcodeTable &table);
void add_float_opcodes(OpcodeTable &table);
void add_cross_lane_opcodes(OpcodeTable &table);
void add_memory_opcodes(OpcodeTable &table);

/// Decodes the first instruction of `bytes`. One that the table lacks has no `execute`.
std::unique_ptr<Instruction> decode(std::span<uint8_t> bytes);

} // namespace davit::sim
