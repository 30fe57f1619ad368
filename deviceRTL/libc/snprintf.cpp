// snprintf and its relatives, which format on the device. Where C leaves the text open, it is
// glibc's. No floating-point instruction is used, so a device need not have doubles.

// Drivers compile this at a program's first launch, so its loops must not be unrolled.
#pragma clang attribute push([[clang::minsize]], apply_to = function)

#include "deviceRTL/libc/arguments.h"
#include "deviceRTL/libc/digits.h"

#include <stddef.h>

extern "C" size_t strnlen(const char *text, size_t limit);

namespace davit {
namespace {

/// What follows a % in the format.
struct Conversion {
  bool left = false;
  bool zeros = false;
  bool alternative = false;
  char positive_sign = 0;
  int64_t width = 0;
  int64_t precision = -1; ///< Negative if there is none.
  uint32_t bits = 32;     ///< Of an integer argument.
  bool long_double = false;
  char letter = 0; ///< In lower case.
  bool capitals = false;

  char in_case(char lower) const { return static_cast<char>(capitals ? lower - 'a' + 'A' : lower); }
};

/// Up to eight characters, in a register.
struct Affix {
  uint64_t letters = 0;
  uint32_t size = 0;

  constexpr void append(uint8_t letter) { letters |= uint64_t{letter} << 8 * size++; }
  char at(uint64_t index) const { return static_cast<char>(letters >> 8 * index); }
};

consteval Affix word(const char *text) {
  Affix affix;
  while (*text)
    affix.append(*text++);
  return affix;
}

/// The text of one conversion, without its padding.
struct Field {
  Affix prefix;
  const char *text = nullptr; ///< If null, the body is digits.
  int64_t size = 0;           ///< Of the body, without the point.
  int64_t first_place = 0;
  int64_t point = INT64_MAX; ///< How many digits come before the point, if there is one.
  Affix suffix;
  bool takes_zeros = false;
};

/// The caller's buffer. It counts what does not fit, too.
class Output {
public:
  Output(char *buffer, size_t size) : buffer_(buffer), size_(size) {}

  template <class Letters> void put(uint64_t count, Letters letter_at) {
    for (uint64_t i = 0; i < count && length_ + i + 1 < size_; ++i)
      buffer_[length_ + i] = letter_at(i);
    length_ += count;
  }

  void put(const Affix &affix) {
    put(affix.size, [&](uint64_t i) { return affix.at(i); });
  }

  void repeat(char letter, uint64_t count) {
    put(count, [&](uint64_t) { return letter; });
  }

  void terminate() {
    if (size_ > 0)
      buffer_[length_ < size_ ? length_ : size_ - 1] = '\0';
  }

  uint64_t length() const { return length_; }

private:
  char *buffer_;
  size_t size_;
  uint64_t length_ = 0;
};

/// Stops growing beyond what an int holds.
int64_t read_number(const char *&format) {
  int64_t number = 0;
  for (; *format >= '0' && *format <= '9'; ++format)
    if (number <= INT32_MAX)
      number = number * 10 + (*format - '0');
  return number;
}

int64_t read_amount(const char *&format, Arguments &arguments) {
  if (*format != '*')
    return read_number(format);
  ++format;
  return arguments.next<int32_t>();
}

void read_flags(const char *&format, Conversion &conversion) {
  for (;; ++format) {
    const char flag = *format;
    if (flag == '-')
      conversion.left = true;
    else if (flag == '0')
      conversion.zeros = true;
    else if (flag == '#')
      conversion.alternative = true;
    else if (flag == '+' || flag == ' ')
      conversion.positive_sign = conversion.positive_sign == '+' ? '+' : flag;
    else if (flag != '\'') // The C locale does not group digits.
      return;
  }
}

void read_length(const char *&format, Conversion &conversion) {
  const char letter = *format;
  if (letter == 'h' || letter == 'l') {
    const bool twice = *++format == letter;
    format += twice;
    conversion.bits = letter == 'l' ? 64 : twice ? 8 : 16;
  } else if (letter == 'j' || letter == 'z' || letter == 't' || letter == 'L') {
    ++format;
    conversion.bits = 64;
    conversion.long_double = letter == 'L';
  } else if (letter == 'w') {
    const bool fast = *++format == 'f';
    format += fast;
    const int64_t bits = read_number(format);
    conversion.bits = bits <= 8 ? 8 : fast || bits > 32 ? 64 : bits > 16 ? 32 : 16;
  }
}

Conversion read_conversion(const char *&format, Arguments &arguments) {
  Conversion conversion;
  read_flags(format, conversion);
  conversion.width = read_amount(format, arguments);
  if (conversion.width < 0) {
    conversion.left = true;
    conversion.width = -conversion.width;
  }
  if (*format == '.')
    conversion.precision = read_amount(++format, arguments);
  read_length(format, conversion);
  const char letter = *format++;
  conversion.capitals =
      letter == 'X' || letter == 'A' || letter == 'B' || (letter >= 'E' && letter <= 'G');
  conversion.letter = static_cast<char>(conversion.capitals ? letter - 'A' + 'a' : letter);
  return conversion;
}

void add_sign(Field &field, const Conversion &conversion, bool negative) {
  if (negative || conversion.positive_sign)
    field.prefix.append(negative ? '-' : conversion.positive_sign);
}

void add_base(Field &field, const Conversion &conversion, char letter) {
  field.prefix.append('0');
  field.prefix.append(conversion.in_case(letter));
}

Field string_field(const Conversion &conversion, const char *text) {
  const size_t limit = conversion.precision; // A negative one becomes more than any length.
  if (!text)
    return {.suffix = limit < word("(null)").size ? word("") : word("(null)")};
  return {.text = text, .size = static_cast<int64_t>(strnlen(text, limit))};
}

Field integer_field(const Conversion &conversion, Arguments &arguments, Digits &digits) {
  const char letter = conversion.letter;
  const bool is_pointer = letter == 'p', is_signed = letter == 'd' || letter == 'i';
  const uint32_t unused_bits = is_pointer ? 0 : 64 - conversion.bits;
  uint64_t value = unused_bits == 0 ? arguments.next<uint64_t>() : arguments.next<uint32_t>();
  if (is_pointer && value == 0)
    return {.suffix = word("(nil)")};
  value <<= unused_bits;
  const bool negative = is_signed && static_cast<int64_t>(value) < 0;
  value = (negative ? -value : value) >> unused_bits;

  Field field{.takes_zeros = conversion.precision < 0};
  if (is_signed || is_pointer)
    add_sign(field, conversion, negative);
  const uint32_t base = is_pointer || letter == 'x' ? 16
                        : letter == 'o'             ? 8
                        : letter == 'b'             ? 2
                                                    : 10;
  if (is_pointer || (conversion.alternative && value && (base == 16 || base == 2)))
    add_base(field, conversion, base == 2 ? 'b' : 'x');
  digits.assign(value, base);
  const int64_t needed = (value ? digits.highest() + 1 : 0) + (base == 8 && conversion.alternative);
  const int64_t wanted = conversion.precision < 0 ? 1 : conversion.precision;
  field.size = needed > wanted ? needed : wanted;
  field.first_place = field.size - 1;
  return field;
}

void add_exponent(Field &field, char letter, int32_t exponent, uint32_t least_digits) {
  field.suffix.append(letter);
  field.suffix.append(exponent < 0 ? '-' : '+');
  const uint32_t magnitude = exponent < 0 ? -exponent : exponent;
  for (uint32_t unit = 1000, digits = 4; digits > 0; unit /= 10, --digits)
    if (magnitude >= unit || digits <= least_digits)
      field.suffix.append('0' + magnitude / unit % 10);
}

constexpr int32_t kFractionBits = 52;

/// Lays out the finite value `significand` * 2^(`exponent` - kFractionBits).
void add_real(Field &field, const Conversion &conversion, uint64_t significand, int32_t exponent,
              Digits &digits) {
  const char letter = conversion.letter;
  const bool hexadecimal = letter == 'a', general = letter == 'g';
  constexpr int32_t kHexadecimalPlaces = kFractionBits / 4;
  digits.assign(significand, hexadecimal ? 16 : 10, hexadecimal ? -kHexadecimalPlaces : 0);
  if (!hexadecimal)
    digits.scale(exponent - kFractionBits);

  // These follow the point in %f and %a, and the first digit in %e and %g.
  int64_t places = conversion.precision;
  if (places < 0)
    places = hexadecimal ? kHexadecimalPlaces : 6;
  places -= general && places > 0;
  const bool floating = general || letter == 'e';
  const int32_t unrounded_highest = digits.highest();
  digits.round_at((floating ? unrounded_highest : 0) - places);

  // Rounding may have made the number one digit longer.
  const int32_t highest = digits.highest();
  const bool scientific = general ? highest < -4 || highest > places : floating;
  const int32_t unit_place = scientific ? highest : 0;
  int64_t last_place = (floating ? highest : 0) - places;
  // glibc drops zeros in spite of # when rounding has made %g scientific.
  const bool keeps_zeros = conversion.alternative && !(scientific && unrounded_highest == places);
  if (general ? !keeps_zeros : hexadecimal && conversion.precision < 0)
    last_place = digits.skip_zeros(last_place, unit_place);

  field.first_place = highest > unit_place ? highest : unit_place;
  field.size = field.first_place - last_place + 1;
  if (last_place < unit_place || conversion.alternative)
    field.point = field.first_place - unit_place + 1;
  field.takes_zeros = true;
  if (hexadecimal)
    add_base(field, conversion, 'x');
  if (hexadecimal || scientific)
    add_exponent(field, conversion.in_case(hexadecimal ? 'p' : 'e'),
                 hexadecimal ? exponent : highest, hexadecimal ? 1 : 2);
}

Field real_field(const Conversion &conversion, uint64_t bits, Digits &digits) {
  constexpr uint64_t kLeadingOne = uint64_t{1} << kFractionBits;
  constexpr int32_t kBias = 1023, kNotFinite = 0x7ff;
  const uint64_t fraction = bits & (kLeadingOne - 1);
  const int32_t biased = static_cast<int32_t>(bits >> kFractionBits) & kNotFinite;
  Field field;
  add_sign(field, conversion, static_cast<int64_t>(bits) < 0);
  if (biased == kNotFinite) {
    field.suffix = conversion.capitals ? (fraction ? word("NAN") : word("INF"))
                                       : (fraction ? word("nan") : word("inf"));
  } else {
    const int32_t exponent = biased ? biased - kBias : fraction ? 1 - kBias : 0;
    add_real(field, conversion, biased ? kLeadingOne | fraction : fraction, exponent, digits);
  }
  return field;
}

void put_field(Output &output, const Conversion &conversion, const Field &field,
               const Digits &digits) {
  const int64_t body = field.size + (field.point != INT64_MAX);
  const int64_t spare = conversion.width - field.prefix.size - body - field.suffix.size;
  const uint64_t padding = spare > 0 ? spare : 0;
  const bool zeros = conversion.zeros && field.takes_zeros && !conversion.left;
  output.repeat(' ', conversion.left || zeros ? 0 : padding);
  output.put(field.prefix);
  output.repeat('0', zeros ? padding : 0);
  output.put(body, [&](int64_t i) {
    if (field.text)
      return field.text[i];
    if (i == field.point)
      return '.';
    const uint32_t digit = digits.at(field.first_place - i + (i > field.point));
    return static_cast<char>(digit < 10 ? '0' + digit : conversion.in_case('a') + digit - 10);
  });
  output.put(field.suffix);
  output.repeat(' ', conversion.left ? padding : 0);
}

/// For %n. Every device is little-endian.
void store_count(char *to, uint32_t bits, uint64_t count) {
  for (uint32_t shift = 0; shift < bits; shift += 8)
    *to++ = static_cast<char>(count >> shift);
}

/// False if the conversion is none that a device has.
bool convert(Output &output, const Conversion &conversion, Arguments &arguments) {
  const char letter = conversion.letter;
  const bool wide = conversion.bits == 64;
  if (conversion.width > INT32_MAX || conversion.precision > INT32_MAX)
    return false;
  if (letter == 'n') {
    store_count(arguments.next<char *>(), conversion.bits, output.length());
    return true;
  }
  Digits digits;
  Field field;
  if (letter == 'd' || letter == 'i' || letter == 'u' || letter == 'o' || letter == 'x' ||
      letter == 'b' || letter == 'p')
    field = integer_field(conversion, arguments, digits);
  else if ((letter == 'a' || (letter >= 'e' && letter <= 'g')) && !conversion.long_double)
    field = real_field(conversion, arguments.next<uint64_t>(), digits);
  else if (letter == 's' && !wide)
    field = string_field(conversion, arguments.next<const char *>());
  else if (letter == 'c' && !wide)
    field.suffix.append(arguments.next<uint32_t>());
  else
    return false;
  put_field(output, conversion, field, digits);
  return true;
}

/// A struct parameter, or a string literal in anything that this calls, would make davit-link copy
/// it all into each caller for SPIR-V.
[[gnu::noinline]] int format_into(char *buffer, size_t size, const char *format, const void *first,
                                  ArgumentLayout layout) {
  Arguments arguments(first, layout);
  Output output(buffer, size);
  bool valid = true;
  while (valid && *format) {
    const char letter = *format++;
    if (letter == '%' && *format != '%') {
      valid = convert(output, read_conversion(format, arguments), arguments);
    } else {
      format += letter == '%';
      output.repeat(letter, 1);
    }
  }
  output.terminate();
  return valid && output.length() <= INT32_MAX ? static_cast<int>(output.length()) : -1;
}

} // namespace
} // namespace davit

#pragma clang attribute pop

using davit::ArgumentLayout;

extern "C" {

int vsnprintf(char *buffer, size_t size, const char *format, const void *list) {
  return davit::format_into(buffer, size, format, list, ArgumentLayout::List);
}

int vsprintf(char *buffer, const char *format, const void *list) {
  return vsnprintf(buffer, SIZE_MAX, format, list);
}

// davit-link turns snprintf and sprintf into these two.
int __davit_snprintf(char *buffer, size_t size, const char *format, const void *packed) {
  return davit::format_into(buffer, size, format, packed, ArgumentLayout::Packed);
}

int __davit_sprintf(char *buffer, const char *format, const void *packed) {
  return __davit_snprintf(buffer, SIZE_MAX, format, packed);
}
}
