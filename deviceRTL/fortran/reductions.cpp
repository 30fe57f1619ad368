// The reductions that combine values. Flang itself expands most of those without `dim`.
#include "deviceRTL/fortran/lines.h"
#include "deviceRTL/libc/libm.h"

namespace davit::fortran {
namespace {

enum class Operation : uint8_t { Sum, Product, And, Or, Xor, Norm };

/// The selected elements of one line.
struct Line {
  const Descriptor &array;
  const Descriptor *mask;
  Lines lines = Lines(array);
  int64_t number = 0;

  void for_each(auto use) const {
    for (int64_t position = 0; position < lines.length(); ++position)
      if (const int64_t index = lines.index(number, position); is_selected(mask, index))
        use(array.at(index));
  }
};

/// A logical counts as 0 or 1.
int64_t combine_integers(const Line &line, Operation operation) {
  const bool is_logical = line.array.is_logical();
  uint64_t total =
      operation == Operation::And ? (is_logical ? 1 : UINT64_MAX) : operation == Operation::Product;
  line.for_each([&](const char *element) {
    const int64_t bits = load_integer(element, line.array.element_bytes);
    const uint64_t value = is_logical ? bits != 0 : bits;
    total = operation == Operation::Sum       ? total + value
            : operation == Operation::Product ? total * value
            : operation == Operation::And     ? total & value
            : operation == Operation::Or      ? total | value
                                              : total ^ value;
  });
  return static_cast<int64_t>(total);
}

/// `for_each` passes each value to its argument.
template <class T> [[gnu::always_inline]] inline T norm(auto for_each) {
  // Between these, no square that matters overflows or underflows.
  constexpr T kLarge = sizeof(T) == sizeof(float) ? 0x1p40F : 0x1p120F, kSmall = 1 / kLarge;
  T squares = 0, largest = 0;
  for_each([&](T value) {
    squares += value * value;
    largest = libm::fmax(largest, libm::fabs(value));
  });
  if ((largest > kSmall && largest < kLarge) || largest == 0 || libm::is_infinite(largest))
    return libm::sqrt(squares);
  squares = 0;
  for_each([&](T value) { squares += (value / largest) * (value / largest); });
  return largest * libm::sqrt(squares);
}

template <class T> [[gnu::always_inline]] inline T norm_of_all(const Descriptor &array) {
  return norm<T>([&](auto use) {
    Cursor elements(array);
    for (int64_t left = array.count(); left > 0; --left)
      use(*reinterpret_cast<const T *>(elements.next()));
  });
}

template <class T> void combine_reals(T *result, const Line &line, Operation operation) {
  const bool is_complex = line.array.element_bytes != sizeof(T);
  if (operation == Operation::Norm) {
    *result = norm<T>([&](auto use) {
      line.for_each([&](const char *element) { use(*reinterpret_cast<const T *>(element)); });
    });
    return;
  }
  T re = operation == Operation::Product, im = 0;
  line.for_each([&](const char *element) {
    const T *parts = reinterpret_cast<const T *>(element);
    const T old_re = re;
    re = operation == Operation::Sum ? re + parts[0] : re * parts[0];
    if (is_complex && operation == Operation::Sum) {
      im += parts[1];
    } else if (is_complex) {
      re -= im * parts[1];
      im = im * parts[0] + old_re * parts[1];
    }
  });
  result[0] = re;
  if (is_complex)
    result[1] = im;
}

/// Flang has given `result` its type.
template <class T>
[[gnu::noinline]] void reduce_as(Descriptor &result, const Descriptor &array, int dim,
                                 const Descriptor *mask, Operation operation, Place place) {
  Line line{array, mask,
            allocate_reduced(result, result.type, result.element_bytes, array, dim, place)};
  for (char *to = result.base; line.number < line.lines.count();
       ++line.number, to += result.element_bytes)
    if constexpr (__is_integral(T))
      store_integer(to, result.element_bytes, combine_integers(line, operation));
    else
      combine_reals(reinterpret_cast<T *>(to), line, operation);
}

/// In the caller the result's type is a constant, so that only one case remains.
[[gnu::always_inline]] inline void reduce(Descriptor &result, const Descriptor &array, int dim,
                                          const Descriptor *mask, Operation operation,
                                          Place place) {
  if (result.type == TypeCode::Real4 || result.type == TypeCode::Complex4)
    reduce_as<float>(result, array, dim, mask, operation, place);
  else if (result.type == TypeCode::Real8 || result.type == TypeCode::Complex8)
    reduce_as<double>(result, array, dim, mask, operation, place);
  else if (result.element_bytes <= 8 &&
           (result.type < TypeCode::Real2 || result.type >= TypeCode::Logical1))
    reduce_as<int64_t>(result, array, dim, mask, operation, place);
  else
    crash(kUnsupportedKind, place);
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DAVIT_MASKED(name, operation)                                                              \
  [[gnu::always_inline]] void DAVIT_FLANG(name##Dim)(Descriptor & result, const Descriptor &array, \
                                                     int dim, const char *file, int line,          \
                                                     const Descriptor *mask) {                     \
    reduce(result, array, dim, mask, Operation::operation, {file, line});                          \
  }
#define DAVIT_UNMASKED(name, operation)                                                            \
  [[gnu::always_inline]] void DAVIT_FLANG(name##Dim)(Descriptor & result, const Descriptor &array, \
                                                     int dim, const char *file, int line) {        \
    reduce(result, array, dim, nullptr, Operation::operation, {file, line});                       \
  }
#define DAVIT_OF_BITS_AS(T, name, operation)                                                       \
  T DAVIT_FLANG(name)(const Descriptor &array, const char *, int, int, const Descriptor *mask) {   \
    return static_cast<T>(combine_integers({array, mask}, Operation::operation));                  \
  }
#define DAVIT_OF_BITS(name, operation)                                                             \
  DAVIT_MASKED(name, operation)                                                                    \
  DAVIT_OF_BITS_AS(int8_t, name##1, operation)                                                     \
  DAVIT_OF_BITS_AS(int16_t, name##2, operation)                                                    \
  DAVIT_OF_BITS_AS(int32_t, name##4, operation)                                                    \
  DAVIT_OF_BITS_AS(int64_t, name##8, operation)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

DAVIT_MASKED(Sum, Sum)
DAVIT_MASKED(Product, Product)
DAVIT_UNMASKED(All, And)
DAVIT_UNMASKED(Any, Or)
DAVIT_UNMASKED(Parity, Xor)
DAVIT_UNMASKED(Norm2, Norm)
DAVIT_OF_BITS(IAll, And)
DAVIT_OF_BITS(IAny, Or)
DAVIT_OF_BITS(IParity, Xor)

void DAVIT_FLANG(CountDim)(Descriptor &result, const Descriptor &array, int dim, int /*kind*/,
                           const char *file, int line) {
  reduce_as<int64_t>(result, array, dim, nullptr, Operation::Sum, {file, line});
}

bool DAVIT_FLANG(Parity)(const Descriptor &array, const char *, int, int) {
  return combine_integers({array, nullptr}, Operation::Xor);
}

// Inlined, the norm of a short vector stays in registers.
[[gnu::always_inline]] float DAVIT_FLANG(Norm2_4)(const Descriptor &array, const char *, int, int) {
  return norm_of_all<float>(array);
}

[[gnu::always_inline]] double DAVIT_FLANG(Norm2_8)(const Descriptor &array, const char *, int,
                                                   int) {
  return norm_of_all<double>(array);
}
}

} // namespace davit::fortran
