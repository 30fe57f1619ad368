#include "common/support/block.h"

#include <cstring>

namespace davit {
namespace {

/// With a constant `RowBytes`, a row is one move and no call.
template <size_t RowBytes> void copy_rows(const davit_block block) {
  const size_t row_bytes = RowBytes ? RowBytes : block.row_bytes;
  for (size_t plane = 0; plane < block.planes; ++plane) {
    char *to = static_cast<char *>(block.to) + plane * block.to_plane_stride;
    const char *from = static_cast<const char *>(block.from) + plane * block.from_plane_stride;
#pragma GCC unroll 4
    for (size_t row = 0; row < block.rows; ++row)
      std::memcpy(to + row * block.to_row_stride, from + row * block.from_row_stride, row_bytes);
  }
}

} // namespace

void copy_block_on_host(const davit_block &block) {
  switch (block.row_bytes) {
  case 1:
    return copy_rows<1>(block);
  case 2:
    return copy_rows<2>(block);
  case 4:
    return copy_rows<4>(block);
  case 8:
    return copy_rows<8>(block);
  case 16:
    return copy_rows<16>(block);
  default:
    return copy_rows<0>(block);
  }
}

} // namespace davit
