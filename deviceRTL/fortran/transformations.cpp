// The intrinsics that make a new array of the elements of others. Flang frees the result.
#include "deviceRTL/fortran/derived_types.h"
#include "deviceRTL/fortran/lines.h"

namespace davit::fortran {
namespace {

void start(Descriptor &result, const Descriptor &source, int rank, auto extent_of) {
  result.establish(source.type, 0, rank);
  take_type(result, source);
  for (int i = 0; i < rank; ++i)
    result.set_extent(i, extent_of(i));
  allocate(result);
}

void start_in_shape(Descriptor &result, const Descriptor &source, const Descriptor &shaped) {
  start(result, source, shaped.rank, [&](int i) { return shaped.dim(i).extent; });
}

void put(Descriptor &result, int64_t index, const char *element) {
  move_bytes(result.base + index * result.element_bytes, element, result.element_bytes);
}

/// `element_for` is asked for each index in turn.
void fill(Descriptor &result, auto element_for) {
  for (int64_t i = 0, count = result.count(); i < count; ++i)
    put(result, i, element_for(i));
  duplicate_components(result);
}

struct Shift {
  const Descriptor *amounts; ///< Of each line; or null, and `amount` is that of all.
  int64_t amount;
  bool is_circular;
  const Descriptor *boundary = nullptr;
};

void shift(Descriptor &result, const Descriptor &source, Shift how, int dim, Place place) {
  const Lines lines(source, dim, place);
  const int64_t length = lines.length(), bytes = source.element_bytes;
  start_in_shape(result, source, source);
  for (int64_t line = 0; line < lines.count() && length > 0; ++line) {
    const int64_t amount = how.amounts ? how.amounts->integer_at(line) : how.amount;
    for (int64_t position = 0; position < length; ++position) {
      const int64_t index = lines.index(line, position);
      const int64_t from =
          how.is_circular ? (position + amount % length + length) % length : position + amount;
      if (from >= 0 && from < length)
        put(result, index, source.at(lines.index(line, from)));
      else if (how.boundary)
        put(result, index, how.boundary->at(line));
      else if (source.letter_bytes())
        write_text(result.base + index * bytes, bytes, {nullptr, 0, source.letter_bytes()});
      else
        __builtin_memset(result.base + index * bytes, 0, bytes);
    }
  }
  duplicate_components(result);
}

/// `size` is negative for a scalar.
void transfer(Descriptor &result, const Descriptor &source, const Descriptor &mold, int64_t size) {
  start(result, mold, size >= 0, [&](int) { return size; });
  int64_t left = result.count() * result.element_bytes;
  char *to = result.base;
  Cursor from(source);
  for (int64_t count = source.count(); count > 0 && left > 0; --count) {
    move_bytes(to, from.next(), min(left, source.element_bytes));
    to += source.element_bytes;
    left -= source.element_bytes;
  }
}

} // namespace

extern "C" {

void DAVIT_FLANG(Pack)(Descriptor &result, const Descriptor &source, const Descriptor &mask,
                       const Descriptor *vector, const char *file, int line) {
  int64_t selected = 0;
  for (int64_t i = 0, count = source.count(); i < count; ++i)
    selected += is_selected(&mask, i);
  if (vector && vector->count() < selected)
    crash("the vector of `pack` has fewer elements than the mask selects", {file, line});
  start(result, source, 1, [&](int) { return vector ? vector->count() : selected; });
  fill(result, [&, next = int64_t{0}](int64_t i) mutable {
    if (i >= selected && vector)
      return vector->at(i);
    while (!is_selected(&mask, next))
      ++next;
    return source.at(next++);
  });
}

void DAVIT_FLANG(Unpack)(Descriptor &result, const Descriptor &vector, const Descriptor &mask,
                         const Descriptor &field, const char *file, int line) {
  start_in_shape(result, vector, mask);
  fill(result, [&, next = int64_t{0}](int64_t i) mutable {
    if (!is_selected(&mask, i))
      return field.at(i);
    if (next == vector.count())
      crash("the vector of `unpack` has fewer elements than the mask selects", {file, line});
    return vector.at(next++);
  });
}

void DAVIT_FLANG(Spread)(Descriptor &result, const Descriptor &source, int dim, int64_t copies,
                         const char *file, int line) {
  if (dim < 1 || dim > source.rank + 1)
    crash("the argument `dim` is not a dimension of the result", {file, line});
  start(result, source, source.rank + 1,
        [&](int i) { return i + 1 == dim ? copies : source.dim(i - (i >= dim)).extent; });
  const int64_t block = source.count(dim - 1);
  fill(result, [&](int64_t i) { return source.at(i / (block * copies) * block + i % block); });
}

void DAVIT_FLANG(Transpose)(Descriptor &result, const Descriptor &matrix, const char *, int) {
  const int64_t rows = matrix.dim(0).extent, columns = matrix.dim(1).extent;
  start(result, matrix, 2, [&](int i) { return i == 0 ? columns : rows; });
  fill(result, [&](int64_t i) { return matrix.at(i % columns * rows + i / columns); });
}

void DAVIT_FLANG(Reshape)(Descriptor &result, const Descriptor &source, const Descriptor &shape,
                          const Descriptor *pad, const Descriptor *order, const char *file,
                          int line) {
  start(result, source, static_cast<int>(shape.count()),
        [&](int i) { return shape.integer_at(i); });
  const int64_t given = source.count();
  if (given < result.count() && (!pad || pad->count() == 0))
    crash("the source of `reshape` has too few elements, and there is no `pad`", {file, line});
  fill(result, [&](int64_t i) {
    int64_t from = 0, step = 1;
    for (int turn = 0; turn < result.rank; ++turn) {
      const int along =
          order ? result.index_of(static_cast<int>(order->integer_at(turn)), {file, line}) : turn;
      from += i / result.count(along) % result.dim(along).extent * step;
      step *= result.dim(along).extent;
    }
    return from < given || !pad ? source.at(from) : pad->at((from - given) % pad->count());
  });
}

void DAVIT_FLANG(Cshift)(Descriptor &result, const Descriptor &source, const Descriptor &amounts,
                         int dim, const char *file, int line) {
  shift(result, source, {&amounts, 0, true}, dim, {file, line});
}

void DAVIT_FLANG(CshiftVector)(Descriptor &result, const Descriptor &source, int64_t amount,
                               const char *file, int line) {
  shift(result, source, {nullptr, amount, true}, 1, {file, line});
}

void DAVIT_FLANG(Eoshift)(Descriptor &result, const Descriptor &source, const Descriptor &amounts,
                          const Descriptor *boundary, int dim, const char *file, int line) {
  shift(result, source, {&amounts, 0, false, boundary}, dim, {file, line});
}

void DAVIT_FLANG(EoshiftVector)(Descriptor &result, const Descriptor &source, int64_t amount,
                                const Descriptor *boundary, const char *file, int line) {
  shift(result, source, {nullptr, amount, false, boundary}, 1, {file, line});
}

void DAVIT_FLANG(Transfer)(Descriptor &result, const Descriptor &source, const Descriptor &mold,
                           const char *, int) {
  const int64_t bytes = source.count() * source.element_bytes;
  const int64_t each = max<int64_t>(mold.element_bytes, 1);
  transfer(result, source, mold, mold.rank == 0 ? -1 : (bytes + each - 1) / each);
}

void DAVIT_FLANG(TransferSize)(Descriptor &result, const Descriptor &source, const Descriptor &mold,
                               const char *, int, int64_t size) {
  transfer(result, source, mold, max<int64_t>(size, 0));
}
}

} // namespace davit::fortran
