// The vector unit's integer opcodes.
#include "test/drivers/hsa_sim/gfx90a/vector_unit.h"

#include <algorithm>
#include <limits>

namespace davit::sim {
namespace {

constexpr VectorTraits kKeepsHalf{.keeps_other_half = true};

template <class T> T saturated(i64 wide) {
  return T(std::clamp<i64>(wide, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

Flagged<u32> carried(u64 wide) { return {u32(wide), wide >> 32 != 0}; }

template <class T> i64 low_24(T value) { return bit_field(value, 0, 24); }

/// The sum of the products of corresponding `Element`s, plus `sum`.
template <class Element> u32 dot(u32 a, u32 b, u32 sum) {
  for (unsigned shift = 0; shift < 32; shift += kBits<Element>)
    sum += u32(Element(a >> shift)) * u32(Element(b >> shift));
  return sum;
}

u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) {
    const u32 selector = selectors >> shift & 0xff;
    // 8 to 11 spread the sign of a 16-bit word; 12 gives zeros, and anything above ones.
    const u64 byte = selector < 8    ? bytes >> 8 * selector
                     : selector < 12 ? -(bytes >> (16 * (selector - 8) + 15) & 1)
                                     : -u64{selector > 12};
    result |= (byte & 0xff) << shift;
  }
  return result;
}

template <class T> void add_comparisons(VectorTable add, const std::string &type) {
  add.comparisons<T>(type, {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"});
}

template <class T> void add_arithmetic(VectorTable add, const std::string &type) {
  const VectorTraits two_sources{.keeps_other_half = std::is_signed_v<T>};
  add("add" + type, [](T a, T b) { return T(u32(a) + u32(b)); }, two_sources);
  add("sub" + type, [](T a, T b) { return T(u32(a) - u32(b)); }, two_sources);
  add("subrev" + type, [](T a, T b) { return T(u32(b) - u32(a)); });
  add("add" + type + " clamp", [](T a, T b) { return saturated<T>(i64{a} + b); }, two_sources);
  add("sub" + type + " clamp", [](T a, T b) { return saturated<T>(i64{a} - b); }, two_sources);
  add("subrev" + type + " clamp", [](T a, T b) { return saturated<T>(i64{b} - a); });
  add("min" + type, [](T a, T b) { return std::min(a, b); });
  add("max" + type, [](T a, T b) { return std::max(a, b); });
  add("min3" + type, [](T a, T b, T c) { return std::min(std::min(a, b), c); }, kKeepsHalf);
  add("max3" + type, [](T a, T b, T c) { return std::max(std::max(a, b), c); }, kKeepsHalf);
  add(
      "med3" + type, [](T a, T b, T c) { return std::clamp(c, std::min(a, b), std::max(a, b)); },
      kKeepsHalf);
  add_comparisons<T>(add, type);
}

template <class U> void add_shifts(VectorTable add) {
  using Count = std::conditional_t<sizeof(U) == 2, u16, u32>;
  const std::string n = std::to_string(kBits<U>);
  add("lshlrev_b" + n, [](Count count, U a) { return shift_left(a, count); });
  add("lshrrev_b" + n, [](Count count, U a) { return shift_right(a, count); });
  add("ashrrev_i" + n, [](Count count, std::make_signed_t<U> a) { return shift_right(a, count); });
}

void add_carries(VectorTable add) {
  add("add_co_u32", [](u32 a, u32 b) { return carried(u64{a} + b); });
  add("sub_co_u32", [](u32 a, u32 b) { return carried(u64{a} - b); });
  add("subrev_co_u32", [](u32 a, u32 b) { return carried(u64{b} - a); });
  add("addc_co_u32", [](u32 a, u32 b, MaskBit c) { return carried(u64{a} + b + u64(c)); });
  add("subb_co_u32", [](u32 a, u32 b, MaskBit c) { return carried(u64{a} - b - u64(c)); });
  add("subbrev_co_u32", [](u32 a, u32 b, MaskBit c) { return carried(u64{b} - a - u64(c)); });
}

void add_products(VectorTable add) {
  const auto mad_16 = [](u16 a, u16 b, u16 c) { return u16(u32{a} * b + c); };
  add("mul_lo_u16", [](u16 a, u16 b) { return u16(u32{a} * b); });
  add("mul_lo_u32", [](u32 a, u32 b) { return a * b; });
  add("mul_hi_u32", [](u32 a, u32 b) { return u32(u64{a} * b >> 32); });
  add("mul_hi_i32", [](i32 a, i32 b) { return i32(i64{a} * b >> 32); });
  add("mul_u32_u24", [](u32 a, u32 b) { return u32(low_24(a) * low_24(b)); });
  add("mul_i32_i24", [](i32 a, i32 b) { return u32(low_24(a) * low_24(b)); });
  add("mul_hi_u32_u24", [](u32 a, u32 b) { return u32(low_24(a) * low_24(b) >> 32); });
  add("mul_hi_i32_i24", [](i32 a, i32 b) { return u32(low_24(a) * low_24(b) >> 32); });
  add("mad_u32_u24", [](u32 a, u32 b, u32 c) { return u32(low_24(a) * low_24(b) + c); });
  add("mad_i32_i24", [](i32 a, i32 b, i32 c) { return u32(low_24(a) * low_24(b) + c); });
  add("mad_u16", mad_16, kKeepsHalf);
  add("mad_i16", mad_16, kKeepsHalf);
  add("mad_legacy_u16", mad_16);
  add("mad_legacy_i16", mad_16);
  add("mad_u32_u16", [](u16 a, u16 b, u32 c) { return u32{a} * b + c; });
  add("mad_i32_i16", [](i16 a, i16 b, u32 c) { return u32(a * b) + c; });
  add("mad_u64_u32", [](u32 a, u32 b, u64 c) {
    const u64 sum = u64{a} * b + c;
    return Flagged<u64>{sum, sum < c};
  });
  add("mad_i64_i32", [](i32 a, i32 b, i64 c) {
    const __int128 sum = __int128{a} * b + c;
    return Flagged<i64>{i64(sum), sum < 0};
  });
  for (const std::string accumulates : {"", "c"}) {
    add("dot2" + accumulates + "_i32_i16", [](u32 a, u32 b, u32 c) { return dot<i16>(a, b, c); });
    add("dot4" + accumulates + "_i32_i8", [](u32 a, u32 b, u32 c) { return dot<int8_t>(a, b, c); });
  }
  add("dot2_u32_u16", [](u32 a, u32 b, u32 c) { return dot<u16>(a, b, c); });
  add("dot4_u32_u8", [](u32 a, u32 b, u32 c) { return dot<uint8_t>(a, b, c); });
}

void add_bit_operations(VectorTable add) {
  const auto move = [](u32 a) { return a; };
  for (const char *name : {"mov_b32", "accvgpr_read_b32", "accvgpr_write_b32", "accvgpr_mov_b32"})
    add(name, move);
  add("cndmask_b32", [](u32 a, u32 b, MaskBit second) { return second == MaskBit{} ? a : b; });
  add("not_b32", [](u32 a) { return ~a; });
  add("and_b32", [](u32 a, u32 b) { return a & b; });
  add("or_b32", [](u32 a, u32 b) { return a | b; });
  add("xor_b32", [](u32 a, u32 b) { return a ^ b; });
  add("xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
  add("or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
  add("and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
  add("add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
  add("xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  add("sad_u32", [](u32 a, u32 b, u32 c) { return std::max(a, b) - std::min(a, b) + c; });
  add("lshl_or_b32", [](u32 a, u32 b, u32 c) { return shift_left(a, b) | c; });
  add("lshl_add_u32", [](u32 a, u32 b, u32 c) { return shift_left(a, b) + c; });
  add("add_lshl_u32", [](u32 a, u32 b, u32 c) { return shift_left(a + b, c); });
  add("bfe_u32", [](u32 a, u32 offset, u32 width) { return bit_field(a, offset, width % 32); });
  add("bfe_i32", [](i32 a, u32 offset, u32 width) { return bit_field(a, offset, width % 32); });
  add("bfi_b32", [](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
  add("bfm_b32", [](u32 width, u32 offset) { return bit_mask<u32>(width, offset); });
  add("bfrev_b32", [](u32 a) { return __builtin_bitreverse32(a); });
  add("bcnt_u32_b32", [](u32 a, u32 sum) { return sum + std::popcount(a); });
  add("ffbl_b32", [](u32 a) { return lowest_one(a); });
  add("ffbh_u32", [](u32 a) { return leading_zeros(a); });
  add("ffbh_i32", [](i32 a) { return leading_sign_bits(a); });
  add("alignbit_b32", [](u32 a, u32 b, u32 c) { return u32((u64{a} << 32 | b) >> c % 32); });
  add("alignbyte_b32", [](u32 a, u32 b, u32 c) { return u32((u64{a} << 32 | b) >> c % 4 * 8); });
  add("perm_b32", [](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); });
  add("cvt_pk_u16_u32",
      [](u32 a, u32 b) { return saturated<u16>(a) | u32{saturated<u16>(b)} << 16; });
  add("cvt_pk_i16_i32",
      [](i32 a, i32 b) { return u16(saturated<i16>(a)) | u32(saturated<i16>(b)) << 16; });
}

} // namespace

void add_integer_opcodes(OpcodeTable &table) {
  const VectorTable add{table};
  add_arithmetic<u16>(add, "_u16");
  add_arithmetic<i16>(add, "_i16");
  add_arithmetic<u32>(add, "_u32");
  add_arithmetic<i32>(add, "_i32");
  add_comparisons<u64>(add, "_u64");
  add_comparisons<i64>(add, "_i64");
  add_shifts<u16>(add);
  add_shifts<u32>(add);
  add_shifts<u64>(add);
  add_carries(add);
  add_products(add);
  add_bit_operations(add);
}

} // namespace davit::sim
