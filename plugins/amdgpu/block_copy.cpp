// Copies with gaps. ROCr's rectangles need strides that are multiples of 4, and rows that fit in
// their stride and planes in theirs, so any other block is split until its parts are such.
#include "plugins/amdgpu/queue.h"

#include <algorithm>

namespace davit::amdgpu {
namespace {

constexpr size_t kWord = 4;

size_t misalignment(const void *address) { return reinterpret_cast<uintptr_t>(address) % kWord; }

/// Every `step`th row from `first` on, below `end`.
davit_block rows_of(davit_block block, size_t first, size_t end, size_t step) {
  block.to = static_cast<char *>(block.to) + first * block.to_row_stride;
  block.from = static_cast<const char *>(block.from) + first * block.from_row_stride;
  block.rows = (end - first + step - 1) / step;
  block.to_row_stride *= step;
  block.from_row_stride *= step;
  return block;
}

davit_block transposed(davit_block block) {
  std::swap(block.rows, block.planes);
  std::swap(block.to_row_stride, block.to_plane_stride);
  std::swap(block.from_row_stride, block.from_plane_stride);
  return block;
}

Status submit(davit_queue &queue, hsa_amd_copy_direction_t direction, const davit_block &block) {
  const auto side = [&](const void *start, size_t pitch, size_t slice) {
    const size_t least_pitch = (block.row_bytes + 2 * kWord) / kWord * kWord;
    return hsa_pitched_ptr_t{const_cast<char *>(static_cast<const char *>(start)) -
                                 misalignment(start),
                             block.rows > 1 ? pitch : least_pitch, block.planes > 1 ? slice : 0};
  };
  const hsa_pitched_ptr_t to = side(block.to, block.to_row_stride, block.to_plane_stride);
  const hsa_pitched_ptr_t from = side(block.from, block.from_row_stride, block.from_plane_stride);
  const hsa_dim3_t to_offset{uint32_t(misalignment(block.to))};
  const hsa_dim3_t from_offset{uint32_t(misalignment(block.from))};
  const hsa_dim3_t range{uint32_t(block.row_bytes), uint32_t(block.rows), uint32_t(block.planes)};
  return queue.submit_rectangle(direction, [&](uint32_t count, const hsa_signal_t *after,
                                               hsa_signal_t done) {
    const Status status =
        ROCR_CALL_THAT(WAITS, hsa_amd_memory_async_copy_rect, &to, &to_offset, &from, &from_offset,
                       &range, queue.device.gpu.agent, direction, count, after, done);
    // As it does where the copy engines are turned off.
    return status.ok() ? Status() : failure(DAVIT_ERROR_UNSUPPORTED, "%s", status.text().c_str());
  });
}

Status split(davit_queue &queue, hsa_amd_copy_direction_t direction, const davit_block &block) {
  if (block.rows == 1)
    return block.planes > 1 ? split(queue, direction, transposed(block))
                            : submit(queue, direction, block);
  const auto fits = [&](const void *start, size_t pitch) {
    return pitch % kWord == 0 && misalignment(start) + block.row_bytes <= pitch;
  };
  if (!fits(block.to, block.to_row_stride) || !fits(block.from, block.from_row_stride)) {
    for (size_t first = 0; first < std::min(block.rows, kWord); ++first)
      DAVIT_TRY(split(queue, direction, rows_of(block, first, block.rows, kWord)));
    return {};
  }
  if (block.planes == 1)
    return submit(queue, direction, block);
  if ((block.to_plane_stride | block.from_plane_stride) % kWord != 0) {
    for (size_t first = 0; first < std::min(block.planes, kWord); ++first)
      DAVIT_TRY(split(queue, direction,
                      transposed(rows_of(transposed(block), first, block.planes, kWord))));
    return {};
  }
  if (block.rows <= std::min(block.to_plane_stride / block.to_row_stride,
                             block.from_plane_stride / block.from_row_stride))
    return submit(queue, direction, block);
  // The gap after the last row reaches into the next plane.
  DAVIT_TRY(split(queue, direction, rows_of(block, 0, block.rows - 1, 1)));
  return split(queue, direction, rows_of(block, block.rows - 1, block.rows, 1));
}

} // namespace

Status copy_block(davit_queue *queue, davit_copy_kind kind, const davit_block *block) {
  if (std::max({block->row_bytes, block->rows, block->planes}) > UINT32_MAX)
    return failure(DAVIT_ERROR_UNSUPPORTED, "the block is too large for one rectangle");
  if (kind == DAVIT_COPY_ON_DEVICE)
    return split(*queue, hsaDeviceToDevice, *block);
  return split(*queue, kind == DAVIT_COPY_TO_DEVICE ? hsaHostToDevice : hsaDeviceToHost, *block);
}

} // namespace davit::amdgpu
