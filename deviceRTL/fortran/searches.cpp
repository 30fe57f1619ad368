// maxloc, minloc, findloc, maxval and minval. Reals are compared by their bits, so that one copy of
// the code serves all types, also on a device without doubles.
#include "deviceRTL/fortran/lines.h"

namespace davit::fortran {
namespace {

/// A number of any type and kind, in a form that is the same for all.
struct Exact {
  bool is_negative = false;
  bool is_nan = false;
  int exponent = INT32_MIN;
  uint64_t digits = 0; ///< The highest bit is set, unless the number is zero.

  Exact() = default;
  Exact(bool negative, uint64_t magnitude, int scale) {
    if (magnitude == 0)
      return;
    is_negative = negative;
    exponent = scale - __builtin_clzl(magnitude);
    digits = magnitude << __builtin_clzl(magnitude);
  }
};

/// For numbers that are not NaN.
int compare(const Exact &a, const Exact &b) {
  if (a.is_negative != b.is_negative)
    return a.is_negative ? -1 : 1;
  if (a.exponent == b.exponent && a.digits == b.digits)
    return 0;
  const bool is_nearer = a.exponent != b.exponent ? a.exponent < b.exponent : a.digits < b.digits;
  return is_nearer == a.is_negative ? 1 : -1;
}

bool equals(const Exact &a, const Exact &b) { return !a.is_nan && !b.is_nan && compare(a, b) == 0; }

int fraction_bits(int64_t bytes) { return bytes == sizeof(float) ? 23 : 52; }
int64_t largest_integer(int64_t bytes) { return INT64_MAX >> (64 - 8 * bytes); }

Exact real_at(const char *address, int64_t bytes) {
  const int64_t bits = load_integer(address, bytes), one = int64_t{1} << fraction_bits(bytes);
  const int64_t fraction = bits & (one - 1);
  const auto top = static_cast<int>(largest_integer(bytes) >> fraction_bits(bytes));
  const int field = static_cast<int>(bits >> fraction_bits(bytes)) & top;
  Exact number = field == top ? Exact(bits < 0, 1, INT16_MAX)
                              : Exact(bits < 0, field == 0 ? fraction : one + fraction,
                                      max(field, 1) - top / 2 - fraction_bits(bytes));
  number.is_nan = field == top && fraction != 0;
  return number;
}

bool is_real(const Descriptor &array) { return array.is_among(TypeCode::Real4, TypeCode::Real8); }
bool is_complex(const Descriptor &array) {
  return array.is_among(TypeCode::Complex4, TypeCode::Complex8);
}
bool is_unsigned(const Descriptor &array) {
  return array.is_among(TypeCode::Unsigned1, TypeCode::Unsigned8);
}

/// `part` is 0 for the real one, and 1 for the imaginary.
[[gnu::noinline]] Exact number_at(const Descriptor &array, int64_t index, int part = 0) {
  const int64_t bytes = is_complex(array) ? array.element_bytes / 2 : array.element_bytes;
  const char *address = array.at(index) + part * bytes;
  if (part == 1 && !is_complex(array))
    return {};
  if (is_real(array) || is_complex(array))
    return real_at(address, bytes);
  const int64_t value = load_integer(address, bytes);
  if (array.is_logical())
    return {false, value != 0, 0};
  if (is_unsigned(array))
    return {false, value & (UINT64_MAX >> (64 - 8 * bytes)), 0};
  return {value < 0, value < 0 ? -static_cast<uint64_t>(value) : value, 0};
}

void check_kind(const Descriptor &array, Place place) {
  if (!is_real(array) && !is_complex(array) && !is_unsigned(array) && !array.is_logical() &&
      !array.letter_bytes() && !array.is_among(TypeCode::Integer1, TypeCode::Integer8))
    crash(kUnsupportedKind, place);
}

enum class Goal : int8_t { Smallest = -1, Value = 0, Largest = 1 };

struct Search {
  const Descriptor &array;
  Goal goal;
  const Descriptor *mask;
  bool prefers_last;
  Place place;
  const Descriptor *value = nullptr;

  bool has_value(int64_t index) const {
    if (array.letter_bytes())
      return compare(array.text_at(index), value->text_at(0)) == 0;
    return equals(number_at(array, index), number_at(*value, 0)) &&
           equals(number_at(array, index, 1), number_at(*value, 0, 1));
  }

  /// Positive if `a` is nearer to the goal than `b`. Any number is nearer than a NaN.
  int advantage(int64_t a, int64_t b) const {
    if (array.letter_bytes())
      return static_cast<int>(goal) * compare(array.text_at(a), array.text_at(b));
    const Exact first = number_at(array, a), second = number_at(array, b);
    return first.is_nan || second.is_nan ? second.is_nan - first.is_nan
                                         : static_cast<int>(goal) * compare(first, second);
  }

  /// The position in the line, or -1.
  [[gnu::noinline]] int64_t find(const Lines &lines, int64_t line) const {
    check_kind(array, place);
    check_kind(value ? *value : array, place);
    int64_t best = -1;
    for (int64_t step = 0; step < lines.length(); ++step) {
      const int64_t position = prefers_last ? lines.length() - 1 - step : step;
      const int64_t index = lines.index(line, position);
      if (!is_selected(mask, index))
        continue;
      if (goal == Goal::Value && has_value(index))
        return position;
      if (goal != Goal::Value && (best < 0 || advantage(index, lines.index(line, best)) > 0))
        best = position;
    }
    return best;
  }
};

void locate(Descriptor &result, int kind, const Search &search) {
  const Descriptor &array = search.array;
  result.establish(type_code(Category::Integer, kind), kind, 1);
  result.set_extent(0, array.rank);
  allocate(result);
  const int64_t index = search.find(Lines(array), 0);
  for (int i = 0; i < array.rank; ++i)
    store_integer(result.at(i), kind,
                  index < 0 ? 0 : index / array.count(i) % array.dim(i).extent + 1);
}

void locate_along(Descriptor &result, int kind, int dim, const Search &search) {
  const Lines lines = allocate_reduced(result, type_code(Category::Integer, kind), kind,
                                       search.array, dim, search.place);
  for (int64_t line = 0; line < lines.count(); ++line)
    store_integer(result.base + line * kind, kind, search.find(lines, line) + 1);
}

/// The maximum or minimum of no elements.
void store_limit(char *to, const Descriptor &array, Goal goal) {
  const int64_t bytes = array.element_bytes;
  const bool is_lowest = goal == Goal::Largest;
  if (array.letter_bytes() || is_unsigned(array)) {
    const char highest = array.type == TypeCode::Character1 ? '\x7f' : '\xff';
    for (int64_t i = 0; i < bytes; ++i)
      to[i] = is_lowest ? '\0' : highest;
    return;
  }
  const int64_t largest = largest_integer(bytes);
  const int64_t huge = largest - (int64_t{1} << fraction_bits(bytes));
  store_integer(to, bytes,
                is_real(array) ? (is_lowest ? huge | ~largest : huge)
                               : (is_lowest ? ~largest : largest));
}

void take_extremes(Descriptor &result, const Lines &lines, const Search &search) {
  const int64_t bytes = result.element_bytes;
  for (int64_t line = 0; line < lines.count(); ++line)
    if (const int64_t position = search.find(lines, line); position >= 0)
      move_bytes(result.base + line * bytes, search.array.at(lines.index(line, position)), bytes);
    else
      store_limit(result.base + line * bytes, search.array, search.goal);
}

} // namespace

#define DAVIT_LOCATION(name, goal)                                                                 \
  void DAVIT_FLANG(name)(Descriptor & result, const Descriptor &array, int kind, const char *file, \
                         int line, const Descriptor *mask, bool back) {                            \
    locate(result, kind, {array, Goal::goal, mask, back, {file, line}});                           \
  }
#define DAVIT_EXTREME(name, goal)                                                                  \
  DAVIT_LOCATION(name##locInteger1, goal)                                                          \
  DAVIT_LOCATION(name##locInteger2, goal)                                                          \
  DAVIT_LOCATION(name##locInteger4, goal)                                                          \
  DAVIT_LOCATION(name##locInteger8, goal)                                                          \
  DAVIT_LOCATION(name##locReal4, goal)                                                             \
  DAVIT_LOCATION(name##locReal8, goal)                                                             \
  DAVIT_LOCATION(name##locCharacter, goal)                                                         \
  void DAVIT_FLANG(name##locDim)(Descriptor & result, const Descriptor &array, int kind, int dim,  \
                                 const char *file, int line, const Descriptor *mask, bool back) {  \
    locate_along(result, kind, dim, {array, Goal::goal, mask, back, {file, line}});                \
  }                                                                                                \
  void DAVIT_FLANG(name##valDim)(Descriptor & result, const Descriptor &array, int dim,            \
                                 const char *file, int line, const Descriptor *mask) {             \
    take_extremes(                                                                                 \
        result,                                                                                    \
        allocate_reduced(result, array.type, array.element_bytes, array, dim, {file, line}),       \
        {array, Goal::goal, mask, false, {file, line}});                                           \
  }                                                                                                \
  void DAVIT_FLANG(name##valCharacter)(Descriptor & result, const Descriptor &array,               \
                                       const char *file, int line, const Descriptor *mask) {       \
    result.establish(array.type, array.element_bytes, 0);                                          \
    allocate(result);                                                                              \
    take_extremes(result, Lines(array), {array, Goal::goal, mask, false, {file, line}});           \
  }

extern "C" {

DAVIT_EXTREME(Max, Largest)
DAVIT_EXTREME(Min, Smallest)

void DAVIT_FLANG(Findloc)(Descriptor &result, const Descriptor &array, const Descriptor &value,
                          int kind, const char *file, int line, const Descriptor *mask, bool back) {
  locate(result, kind, {array, Goal::Value, mask, back, {file, line}, &value});
}

void DAVIT_FLANG(FindlocDim)(Descriptor &result, const Descriptor &array, const Descriptor &value,
                             int kind, int dim, const char *file, int line, const Descriptor *mask,
                             bool back) {
  locate_along(result, kind, dim, {array, Goal::Value, mask, back, {file, line}, &value});
}
}

} // namespace davit::fortran
