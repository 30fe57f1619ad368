// Memory that plain pointers address: Intel's USM where the device has it, else core SVM.
#pragma once

#include "common/plugin_sdk/allocation_ledger.h"
#include "plugins/opencl_spirv/api.h"

#include <map>
#include <mutex>
#include <shared_mutex>
#include <vector>

namespace davit::opencl {

struct Description;

/// What the driver was last told of the memory that one kernel uses.
struct DeclaredMemory {
  uint64_t generation = 0;
  bool reaches_shared_usm = false;
};

class Memory {
public:
  Memory(const Description &device, cl_context context) : device_(device), context_(context) {}
  Status open();
  Status close();

  Result<void *> allocate(davit_memory_kind kind, size_t size);
  Status free(davit_memory_kind kind, void *memory);

  Status copy(cl_command_queue queue, void *to, const void *from, size_t size,
              cl_event *done) const;
  Status fill(cl_command_queue queue, void *to, uint8_t value, size_t size, cl_event *done) const;

  /// Tells the driver which allocations the launch may use, or refuses it. Hold the lock until the
  /// kernel is enqueued, so that nothing on the driver's list is freed before then.
  Result<std::shared_lock<std::shared_mutex>> declare_to(davit_kernel &kernel,
                                                         const davit_launch &launch);

private:
  bool lists_allocations() const;
  Status declare_usm(davit_kernel &kernel, const davit_launch &launch) const;
  Result<void *> allocate_usm(davit_memory_kind kind, size_t size);
  Result<void *> allocate_svm(davit_memory_kind kind, size_t size);
  Result<void *> allocate_mapped_buffer(size_t size);
  Status free_mapped_buffer(void *memory);
  bool uses_mapped_buffer(davit_memory_kind kind) const;

  const Description &device_;
  cl_context context_;
  AllocationLedger usm_allocations_;

  /// Counts changes to `svm_allocations_`.
  uint64_t generation_ = 1;
  std::shared_mutex svm_mutex_;
  std::vector<void *> svm_allocations_;
  /// A list cannot be set to nothing, so this keeps it from being empty.
  void *placeholder_ = nullptr;

  /// Held while the driver allocates or frees SVM or a mapped buffer.
  std::mutex driver_mutex_;
  cl_command_queue mapping_queue_ = nullptr;
  std::map<void *, cl_mem> mapped_buffers_;
};

} // namespace davit::opencl
