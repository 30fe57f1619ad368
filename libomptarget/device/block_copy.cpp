#include "libomptarget/device/block_copy.h"

#include "common/support/block.h"

#include <algorithm>

namespace davit {
namespace {

/// Downloading this many unwanted bytes costs less than one more call of the driver.
constexpr size_t kLargestGap = 4096;
/// Bounds the host memory that such a download needs.
constexpr size_t kLargestGather = size_t{4} << 20;

/// False for a section that reaches beyond its array's rows, so that its runs may overlap.
bool is_ordered(const BlockCopy &copy) {
  size_t to_extent = copy.run_bytes;
  size_t from_extent = copy.run_bytes;
  for (const auto &[count, to_stride, from_stride] : copy.dimensions) {
    if (to_stride < to_extent || from_stride < from_extent)
      return false;
    to_extent += (count - 1) * to_stride;
    from_extent += (count - 1) * from_stride;
  }
  return true;
}

/// Moves the two dimensions that have the most runs into the result. `rest` keeps the others.
davit_block take_block(BlockCopy &rest) {
  std::vector<BlockCopy::Dimension> &dimensions = rest.dimensions;
  const auto take_largest = [&] {
    const auto largest = std::ranges::max_element(dimensions, {}, &BlockCopy::Dimension::count);
    const BlockCopy::Dimension taken = *largest;
    dimensions.erase(largest);
    return taken;
  };
  BlockCopy::Dimension rows = take_largest();
  BlockCopy::Dimension planes{1, 0, 0};
  if (!dimensions.empty()) {
    planes = take_largest();
    if (planes.to_stride < rows.to_stride)
      std::swap(rows, planes);
  }
  return {.size = sizeof(davit_block),
          .row_bytes = rest.run_bytes,
          .rows = rows.count,
          .planes = planes.count,
          .to_row_stride = rows.to_stride,
          .to_plane_stride = planes.to_stride,
          .from_row_stride = rows.from_stride,
          .from_plane_stride = planes.from_stride};
}

/// For a plugin that cannot copy blocks: fetches the rows with their gaps, and picks them out.
Status download_with_gaps(Queue &queue, const BlockCopy &copy, const char *variable) {
  const BlockCopy::Dimension rows = copy.dimensions.front();
  const BlockCopy planes{
      copy.to, copy.from, copy.run_bytes, {copy.dimensions.begin() + 1, copy.dimensions.end()}};
  const size_t most_rows = std::min(rows.count, kLargestGather / rows.from_stride);
  const auto gathered = std::make_unique_for_overwrite<char[]>(most_rows * rows.from_stride);
  return planes.for_each_run([&](char *to, const char *from) -> Status {
    for (size_t row = 0; row < rows.count; row += most_rows) {
      const davit_block part{.row_bytes = copy.run_bytes,
                             .rows = std::min(most_rows, rows.count - row),
                             .planes = 1,
                             .to = to + row * rows.to_stride,
                             .to_row_stride = rows.to_stride,
                             .from = gathered.get(),
                             .from_row_stride = rows.from_stride};
      Status status =
          queue.download(gathered.get(), from + row * rows.from_stride,
                         (part.rows - 1) * rows.from_stride + copy.run_bytes, {part.to, variable});
      status.also(queue.finish());
      DAVIT_TRY(std::move(status));
      copy_block_on_host(part);
    }
    return {};
  });
}

Status copy_runs(Queue &queue, davit_copy_kind kind, const BlockCopy &copy, const char *variable) {
  return copy.for_each_run([&](char *to, const char *from) {
    if (kind == DAVIT_COPY_TO_DEVICE)
      return queue.upload(to, from, copy.run_bytes, {from, variable});
    return kind == DAVIT_COPY_TO_HOST ? queue.download(to, from, copy.run_bytes, {to, variable})
                                      : queue.copy_on_device(to, from, copy.run_bytes);
  });
}

} // namespace

void BlockCopy::repeat(Dimension outer) {
  if (outer.count <= 1 ||
      (dimensions.empty() && outer.to_stride == run_bytes && outer.from_stride == run_bytes)) {
    run_bytes *= outer.count;
  } else if (!dimensions.empty() &&
             outer.to_stride == dimensions.back().count * dimensions.back().to_stride &&
             outer.from_stride == dimensions.back().count * dimensions.back().from_stride) {
    dimensions.back().count *= outer.count;
  } else {
    dimensions.push_back(outer);
  }
}

size_t BlockCopy::run_count() const {
  size_t count = run_bytes > 0 ? 1 : 0;
  for (const Dimension &dimension : dimensions)
    count *= dimension.count;
  return count;
}

Status copy_block(Queue &queue, davit_copy_kind kind, const BlockCopy &copy, const char *variable) {
  // The checker compares the two ends of each copy, which it takes to have no gaps.
  if (copy.run_count() <= 1 || copy.run_bytes >= BlockCopy::kLongRun ||
      events::needs().synchronous || !is_ordered(copy))
    return copy_runs(queue, kind, copy, variable);

  BlockCopy rest = copy;
  davit_block block = take_block(rest);
  Status status = rest.for_each_run([&](char *to, const char *from) {
    block.to = to;
    block.from = from;
    return queue.copy_block(kind, block, variable);
  });
  if (!status.is(DAVIT_ERROR_UNSUPPORTED))
    return status;
  const size_t gap = copy.dimensions.front().from_stride - copy.run_bytes;
  return kind == DAVIT_COPY_TO_HOST && gap <= kLargestGap
             ? download_with_gaps(queue, copy, variable)
             : copy_runs(queue, kind, copy, variable);
}

Status Queue::copy_block(davit_copy_kind kind, const davit_block &block, const char *variable) {
  if (!plugin_.copy_block)
    return failure(DAVIT_ERROR_UNSUPPORTED, "the plugin cannot copy blocks");
  const auto submit = [&]() -> Status {
    busy_ = true;
    if (kind != DAVIT_COPY_ON_DEVICE && !(device_flags_ & DAVIT_DEVICE_CPU))
      return copy_block_staged(kind, block);
    driver_has_work_ = true;
    return plugin_.copy_block(handle_, kind, &block);
  };
  if (!events::active() || !construct_) [[likely]]
    return submit();

  const bool download = kind == DAVIT_COPY_TO_HOST;
  const auto what = kind == DAVIT_COPY_ON_DEVICE ? Operation::Kind::OnDevice
                    : download                   ? Operation::Kind::ToHost
                                                 : Operation::Kind::ToDevice;
  Operation operation{what, download ? block.to : block.from, download ? block.from : block.to,
                      block.row_bytes * block.rows * block.planes, variable};
  operation.block = &block;
  return observed_to_its_end(operation, submit);
}

/// Only the rows cross the bus: they lie side by side in pinned memory.
Status Queue::copy_block_staged(davit_copy_kind kind, const davit_block &block) {
  constexpr size_t kPartBytes = kStagingBytes / 4;
  static_assert(kPartBytes >= BlockCopy::kLongRun);
  const size_t most_rows = std::min(block.rows, kPartBytes / block.row_bytes);
  const size_t most_planes = kPartBytes / (most_rows * block.row_bytes);
  for (size_t plane = 0; plane < block.planes; plane += most_planes)
    for (size_t row = 0; row < block.rows; row += most_rows) {
      davit_block packing = block;
      packing.rows = std::min(most_rows, block.rows - row);
      packing.planes = std::min(most_planes, block.planes - plane);
      davit_block unpacking = packing;
      packing.from = static_cast<const char *>(block.from) + plane * block.from_plane_stride +
                     row * block.from_row_stride;
      unpacking.to =
          static_cast<char *>(block.to) + plane * block.to_plane_stride + row * block.to_row_stride;
      unpacking.from_row_stride = packing.to_row_stride = block.row_bytes;
      unpacking.from_plane_stride = packing.to_plane_stride = packing.rows * block.row_bytes;
      unpacking.from = packing.to = DAVIT_UNWRAP(stage(packing.planes * packing.to_plane_stride));
      driver_has_work_ = true;
      if (kind == DAVIT_COPY_TO_DEVICE) {
        copy_block_on_host(packing);
        DAVIT_TRY(plugin_.copy_block(handle_, kind, &unpacking));
      } else {
        DAVIT_TRY(plugin_.copy_block(handle_, kind, &packing));
        DAVIT_TRY(drain());
        copy_block_on_host(unpacking);
      }
    }
  return {};
}

} // namespace davit
