// -fsanitize=offload, as the rest of the runtime sees it. docs/sanitizer.md has the design.
#pragma once

#include "common/abi/sanitizer_abi.h"
#include "libomptarget/device/queue.h"
#include "libomptarget/support/host_openmp.h"

#include <absl/functional/function_ref.h>

namespace davit::sanitizer {

inline bool is_on() { return events::needs().sanitizes; }

/// Called by each checked binary as it is loaded. Gives the start of the host's shadow.
Result<uint8_t *> start();
/// From now on the host's writes to a `declare target` variable count.
void watch_variable(const void *address, uint64_t bytes);
/// After a file's constructors, which the device runs for itself.
void forget_writes_to_variables();

/// Runs a region's kernel to its end. `launch` takes the value for LaunchValue::Sanitizer.
Status run_kernel(const Construct &region, std::span<const MapItem> items, Queue &queue,
                  absl::FunctionRef<Status(uint64_t)> launch);
/// That value for the kernels of constructors and destructors.
Result<uint64_t> idle_launch(Device &device);

/// A `nowait` construct is submitted. Unless all tasks of the host are seen, any wait may be for
/// it.
void note_target_task(const HostTask *closure, std::span<const Dependence> dependences,
                      bool sees_host_tasks);
/// Its predecessors count as awaited from the next wait on, or the next start of a task.
void note_host_task(std::span<const Dependence> dependences);
/// The target task whose routine this thread is in.
inline constinit thread_local const HostTask *running_task = nullptr;

// What checked host code calls. These may call a device.

/// False if the access would crash the program.
bool check_access(uintptr_t address, uint64_t bytes, HostSite &site);
/// The pointer goes to a function that is not checked.
void lend(uintptr_t pointer);
/// The thread may have waited for any task.
void synchronise();
/// It has waited for these dependences. A task that starts gives none.
void await(std::span<const Dependence> dependences);

} // namespace davit::sanitizer
