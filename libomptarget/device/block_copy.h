// Copies with gaps: strided updates and omp_target_memcpy_rect. The bytes between the runs are
// never written, not even with what they held, since a kernel may be working on them.
#pragma once

#include "libomptarget/device/queue.h"

#include <vector>

namespace davit {

/// Equally long runs of bytes, evenly spaced in each dimension at both ends.
struct BlockCopy {
  /// Runs this long cost more than the call that copies each.
  static constexpr size_t kLongRun = size_t{128} << 10;

  struct Dimension {
    size_t count;
    size_t to_stride;
    size_t from_stride;
  };

  char *to;
  const char *from;
  size_t run_bytes;                  ///< 0 if there is nothing to copy.
  std::vector<Dimension> dimensions; ///< Innermost first.

  /// Adds an outermost dimension, or joins it with the last if there is no gap between them.
  void repeat(Dimension outer);
  size_t run_count() const;

  /// Calls `visit` with both addresses of each run, until it fails.
  template <class Visit> Status for_each_run(Visit visit) const {
    return run_bytes > 0 ? visit_runs(visit, dimensions.size(), to, from) : Status();
  }

private:
  template <class Visit>
  Status visit_runs(Visit &visit, size_t rank, char *target, const char *source) const {
    if (rank == 0)
      return visit(target, source);
    const auto [count, to_stride, from_stride] = dimensions[rank - 1];
    for (size_t i = 0; i < count; ++i)
      DAVIT_TRY(visit_runs(visit, rank - 1, target + i * to_stride, source + i * from_stride));
    return {};
  }
};

/// Queues the copy, in as few calls of the driver as the plugin allows.
Status copy_block(Queue &queue, davit_copy_kind kind, const BlockCopy &copy,
                  const char *variable = nullptr);

} // namespace davit
