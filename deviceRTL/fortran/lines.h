// The one-dimensional sections of an array, along which intrinsics with a `dim` argument work.
#pragma once

#include "deviceRTL/fortran/descriptor.h"

namespace davit::fortran {

class Lines {
public:
  /// All elements as one line.
  explicit Lines(const Descriptor &array) : length_(array.count()) {}

  Lines(const Descriptor &array, int dim, Place place) {
    const int along = array.index_of(dim, place);
    step_ = array.count(along);
    length_ = array.dim(along).extent;
    for (int i = 0; i < array.rank; ++i)
      count_ *= i == along ? 1 : array.dim(i).extent;
  }

  int64_t count() const { return count_; }
  int64_t length() const { return length_; }
  /// The place in array element order of an element of a line.
  int64_t index(int64_t line, int64_t position) const {
    return (line / step_ * length_ + position) * step_ + line % step_;
  }

private:
  int64_t count_ = 1;
  int64_t length_ = 0;
  int64_t step_ = 1;
};

/// Gives `result` one element for each line.
inline Lines allocate_reduced(Descriptor &result, TypeCode type, int64_t bytes,
                              const Descriptor &array, int dim, Place place) {
  const Lines lines(array, dim, place);
  result.establish(type, bytes, array.rank - 1);
  for (int i = 0; i < result.rank; ++i)
    result.set_extent(i, array.dim(i + (i + 1 >= dim)).extent);
  allocate(result);
  return lines;
}

inline constexpr const char *kUnsupportedKind =
    "on a GPU, this intrinsic takes reals of kinds 4 and 8, and integers up to kind 8";

} // namespace davit::fortran
