// What davit-cc tells the runtime about a target task.
#pragma once

#include <cstdint>

namespace davit {

/// In the flags of __kmpc_omp_target_task_alloc, among the bits that libomp leaves to compilers:
/// the task's routine does nothing before it calls the runtime.
inline constexpr int32_t kTaskOffloadsMark = 1 << 15;
/// The task has no `in_reduction` clause.
inline constexpr int32_t kTaskWithoutReductionMark = 1 << 14;

} // namespace davit
