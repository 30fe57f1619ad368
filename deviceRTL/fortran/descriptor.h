// Arrays and scalars of any type and rank, as Flang describes them.
#pragma once

#include "common/abi/fortran_types.h"
#include "deviceRTL/fortran/library.h"

namespace davit::fortran {

inline TypeCode type_code(Category category, int kind) {
  const auto after = [](TypeCode first, int steps) {
    return static_cast<TypeCode>(static_cast<int>(first) + steps);
  };
  const int doublings = __builtin_ctz(kind | 32);
  const int real_steps = kind <= 4 ? kind - 2 : kind <= 10 ? kind / 2 - 1 : 6;
  switch (category) {
  case Category::Integer:
    return after(TypeCode::Integer1, doublings);
  case Category::Unsigned:
    return after(TypeCode::Unsigned1, doublings);
  case Category::Real:
    return after(TypeCode::Real2, real_steps);
  case Category::Complex:
    return after(TypeCode::Complex2, real_steps);
  case Category::Character:
    return kind == 1 ? TypeCode::Character1 : after(TypeCode::Character2, doublings - 1);
  case Category::Logical:
    return kind == 1 ? TypeCode::Logical1 : after(TypeCode::Logical2, doublings - 1);
  default:
    return TypeCode::Derived;
  }
}

/// Of an intrinsic type; for characters, of one.
inline int64_t value_bytes(Category category, int kind) {
  const int64_t part = kind == 3 ? 2 : kind == 10 ? 16 : kind;
  return category == Category::Complex ? 2 * part : part;
}

struct Descriptor : DescriptorHead {
  Descriptor(const Descriptor &) = delete;

  Dimension &dim(int index) { return reinterpret_cast<Dimension *>(this + 1)[index]; }
  const Dimension &dim(int index) const {
    return reinterpret_cast<const Dimension *>(this + 1)[index];
  }
  bool has_addendum() const { return flags & kHasAddendum; }
  /// It is an address of the host's if the descriptor was mapped, so ask `type_of`.
  uint64_t &addendum() { return reinterpret_cast<uint64_t &>(dim(rank)); }
  uint64_t addendum() const { return reinterpret_cast<const uint64_t &>(dim(rank)); }
  int64_t own_bytes() const {
    const size_t bytes = sizeof *this + rank * sizeof(Dimension) + has_addendum() * sizeof(void *);
    return static_cast<int64_t>(bytes);
  }

  bool is_among(TypeCode first, TypeCode last) const { return type >= first && type <= last; }
  bool is_logical() const {
    return type == TypeCode::Logical1 || is_among(TypeCode::Logical2, TypeCode::Logical8);
  }
  /// Zero unless it holds characters.
  int64_t letter_bytes() const {
    return type == TypeCode::Character1   ? 1
           : type == TypeCode::Character2 ? 2
           : type == TypeCode::Character4 ? 4
                                          : 0;
  }

  /// Of the dimension that a `dim` argument names.
  int index_of(int number, Place place) const {
    if (number < 1 || number > rank)
      crash("the argument `dim` is not a dimension of the array", place);
    return number - 1;
  }
  int64_t lower_bound(int index) const { return dim(index).extent == 0 ? 1 : dim(index).lower; }
  void set_extent(int index, int64_t extent, int64_t lower = 1) {
    dim(index).lower = extent > 0 ? lower : 1;
    dim(index).extent = max<int64_t>(extent, 0);
  }

  /// How many elements the first dimensions span.
  int64_t count(int dimensions) const {
    int64_t product = 1;
    for (int i = 0; i < dimensions; ++i)
      product *= dim(i).extent;
    return product;
  }
  int64_t count() const { return count(rank); }

  bool is_contiguous(int dimensions) const {
    int64_t bytes = element_bytes;
    bool has_gaps = false;
    for (int i = 0; i < dimensions; bytes *= dim(i++).extent)
      has_gaps |= dim(i).extent != 1 && dim(i).stride != bytes;
    return !has_gaps || bytes == 0;
  }
  bool is_contiguous() const { return is_contiguous(rank); }

  /// Makes the strides those of a contiguous array, and gives its size in bytes.
  int64_t pack_strides() {
    int64_t bytes = element_bytes;
    for (int i = 0; i < rank; bytes *= dim(i++).extent)
      dim(i).stride = bytes;
    return bytes;
  }

  /// In array element order, from 0. A scalar is at every index.
  [[gnu::noinline]] char *at(uint64_t index) const {
    char *address = base;
    for (int i = 0; i + 1 < rank; index /= dim(i++).extent)
      address += static_cast<int64_t>(index % dim(i).extent) * dim(i).stride;
    return rank == 0 ? address : address + static_cast<int64_t>(index) * dim(rank - 1).stride;
  }
  int64_t integer_at(int64_t index) const { return load_integer(at(index), element_bytes); }
  Text text_at(int64_t index) const {
    return {at(index), element_bytes / letter_bytes(), letter_bytes()};
  }

  /// Describes nothing yet. An addendum stays, for the caller to fill.
  void establish(TypeCode code, int64_t bytes, int dimensions,
                 Attribute use = Attribute::Allocatable) {
    static_cast<DescriptorHead &>(*this) = {
        nullptr, bytes, kVersion, static_cast<uint8_t>(dimensions), code, use, flags};
    for (int i = 0; i < rank; ++i)
      dim(i) = {1, 0, 0};
    if (has_addendum())
      addendum() = 0;
  }
};

/// An absent mask selects all.
inline bool is_selected(const Descriptor *mask, int64_t index) {
  return !mask || mask->integer_at(index) != 0;
}

/// Visits elements in order, and divides only at the start of a row. It repeats a scalar.
class Cursor {
public:
  const int64_t element_bytes;
  const int64_t letter_bytes = 0;

  Cursor(const Descriptor &array)
      : element_bytes(array.element_bytes), letter_bytes(array.letter_bytes()), array_(&array),
        address_(array.base), stride_(array.rank == 0 ? 0 : array.dim(0).stride),
        left_in_row_(array.rank < 2 ? INT64_MAX : array.dim(0).extent) {}
  Cursor(char *contiguous, int64_t bytes)
      : element_bytes(bytes), address_(contiguous), stride_(bytes) {}

  char *next() {
    if (left_in_row_ == 0) {
      left_in_row_ = array_->dim(0).extent;
      address_ = array_->at(row_start_ += left_in_row_);
    }
    --left_in_row_;
    address_ += stride_;
    return address_ - stride_;
  }

private:
  const Descriptor *array_ = nullptr;
  char *address_;
  int64_t stride_;
  int64_t left_in_row_ = INT64_MAX;
  int64_t row_start_ = 0;
};

/// Copies only the elements' own bytes. Characters are cut, or padded with blanks.
void copy_elements(Cursor to, Cursor from, int64_t count);
/// Gives it contiguous room for its extents, and ends the kernel if there is none.
void allocate(Descriptor &array);

} // namespace davit::fortran
