#include "plugins/opencl_spirv/memory.h"

#include "common/support/text.h"
#include "plugins/opencl_spirv/module.h"

#include <array>
#include <bit>
#include <memory>
#include <sys/mman.h>

namespace davit::opencl {
namespace {

/// CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL, which only Intel's own headers have.
constexpr cl_mem_properties_intel kUnrestrictedSize = 1 << 23;
constexpr cl_mem_properties_intel kMemoryFlags = 0x10001; // CL_MEM_FLAGS_INTEL

/// NVIDIA's clSVMAlloc can fail with memory to spare while other threads are active.
constexpr int kSvmAttempts = 3;

/// Streaming kernels on a CPU are faster with fewer TLB misses, and first touch with fewer faults.
void prefer_huge_pages(void *memory, size_t size) {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, memory, size))
    madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

} // namespace

Status Memory::open() {
  if (lists_allocations())
    placeholder_ = DAVIT_UNWRAP(allocate_svm(DAVIT_MEMORY_DEVICE, 1));
  return {};
}

Status Memory::close() {
  Status status = placeholder_ ? free(DAVIT_MEMORY_DEVICE, placeholder_) : Status();
  if (mapping_queue_)
    status.also(CL_CALL(PROMPT, clReleaseCommandQueue, mapping_queue_));
  return status;
}

/// OpenCL wants a list of the SVM that a kernel reaches through pointers. NVIDIA's driver keeps
/// all SVM on the GPU anyway, and would spend a microsecond of every launch on each entry.
bool Memory::lists_allocations() const { return !device_.has_usm && device_.sm == 0; }

/// Coarse-grained SVM is not for the host to use, but NVIDIA's driver pins a buffer that is
/// allocated for mapping, at an address that is also valid in kernels.
bool Memory::uses_mapped_buffer(davit_memory_kind kind) const {
  return kind != DAVIT_MEMORY_DEVICE && device_.sm != 0;
}

Result<void *> Memory::allocate(davit_memory_kind kind, size_t size) {
  size = std::max<size_t>(size, 1);
  if (kind != DAVIT_MEMORY_DEVICE && !device_.shares_memory)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "this OpenCL driver has no memory that the host and kernels can both use");
  if (kind == DAVIT_MEMORY_DEVICE && size > device_.info.memory_bytes)
    return failure(DAVIT_ERROR_OUT_OF_MEMORY, "cannot allocate %s on a device that has %s",
                   readable_bytes(size).c_str(), readable_bytes(device_.info.memory_bytes).c_str());
  Result<void *> memory = uses_mapped_buffer(kind) ? allocate_mapped_buffer(size)
                          : device_.has_usm        ? allocate_usm(kind, size)
                                                   : allocate_svm(kind, size);
  if (memory.status().is(DAVIT_ERROR_OUT_OF_MEMORY))
    return std::move(memory).status().within(formatted(
        "cannot allocate %s (the driver's limit for one allocation is %s)",
        readable_bytes(size).c_str(), readable_bytes(device_.largest_allocation).c_str()));
  if (memory.ok() && (device_.info.flags & DAVIT_DEVICE_CPU))
    prefer_huge_pages(*memory, size);
  return memory;
}

Result<void *> Memory::allocate_usm(davit_memory_kind kind, size_t size) {
  constexpr std::array<cl_mem_properties_intel, 3> kLarge = {kMemoryFlags, kUnrestrictedSize, 0};
  const cl_mem_properties_intel *properties =
      device_.lifts_allocation_limit && size > device_.largest_allocation ? kLarge.data() : nullptr;
  const UsmApi &usm = device_.usm;
  constexpr cl_uint kAlignment = DAVIT_MEMORY_ALIGNMENT;
  void *memory = nullptr;
  const char *call = kind == DAVIT_MEMORY_HOST     ? "clHostMemAllocINTEL"
                     : kind == DAVIT_MEMORY_SHARED ? "clSharedMemAllocINTEL"
                                                   : "clDeviceMemAllocINTEL";
  DAVIT_TRY(checked(call, DAVIT_CALL_PROMPT, [&] {
    cl_int code = CL_SUCCESS;
    if (kind == DAVIT_MEMORY_HOST)
      memory = usm.clHostMemAllocINTEL(context_, properties, size, kAlignment, &code);
    else
      memory =
          (kind == DAVIT_MEMORY_SHARED ? usm.clSharedMemAllocINTEL : usm.clDeviceMemAllocINTEL)(
              context_, device_.id, properties, size, kAlignment, &code);
    // From an allocator, these too mean that memory ran out.
    const bool ran_out = code == CL_OUT_OF_RESOURCES || (code == CL_SUCCESS && !memory);
    return ran_out ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code;
  }));
  usm_allocations_.add(kind, memory, size);
  return memory;
}

Result<void *> Memory::allocate_svm(davit_memory_kind kind, size_t size) {
  const cl_svm_mem_flags flags =
      CL_MEM_READ_WRITE | (kind == DAVIT_MEMORY_DEVICE ? 0 : CL_MEM_SVM_FINE_GRAIN_BUFFER);
  void *memory = nullptr;
  {
    const std::scoped_lock lock(driver_mutex_);
    for (int attempt = 0; attempt < kSvmAttempts && !memory; ++attempt)
      memory = call_driver("clSVMAlloc", DAVIT_CALL_WAITS, api.clSVMAlloc, context_, flags, size,
                           DAVIT_MEMORY_ALIGNMENT);
  }
  if (!memory)
    return error_of("clSVMAlloc", CL_MEM_OBJECT_ALLOCATION_FAILURE);
  const std::scoped_lock lock(svm_mutex_);
  svm_allocations_.push_back(memory);
  ++generation_;
  return memory;
}

Result<void *> Memory::allocate_mapped_buffer(size_t size) {
  const std::scoped_lock lock(driver_mutex_);
  if (!mapping_queue_)
    DAVIT_TRY(CL_CREATE(mapping_queue_, PROMPT, clCreateCommandQueueWithProperties, context_,
                        device_.id, nullptr));
  cl_mem buffer = nullptr;
  DAVIT_TRY(CL_CREATE(buffer, PROMPT, clCreateBuffer, context_,
                      CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, nullptr));
  void *memory = nullptr;
  Status mapped = CL_CREATE(memory, WAITS, clEnqueueMapBuffer, mapping_queue_, buffer, CL_TRUE,
                            CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, nullptr, nullptr);
  if (!mapped.ok()) {
    CL_CALL(PROMPT, clReleaseMemObject, buffer).ignore();
    return mapped;
  }
  mapped_buffers_.emplace(memory, buffer);
  return memory;
}

Status Memory::free(davit_memory_kind kind, void *memory) {
  if (uses_mapped_buffer(kind))
    return free_mapped_buffer(memory);
  if (device_.has_usm) {
    usm_allocations_.remove(memory);
    return CL_CALL_IN(device_.usm, WAITS, clMemFreeINTEL, context_, memory);
  }
  {
    const std::scoped_lock lock(svm_mutex_);
    if (std::erase(svm_allocations_, memory) == 0)
      return failure(DAVIT_ERROR_NOT_FOUND, "%p is not an allocation of this device", memory);
    ++generation_;
  }
  const std::scoped_lock lock(driver_mutex_);
  call_driver("clSVMFree", DAVIT_CALL_WAITS, api.clSVMFree, context_, memory);
  return {};
}

Status Memory::free_mapped_buffer(void *memory) {
  const std::scoped_lock lock(driver_mutex_);
  const auto entry = mapped_buffers_.extract(memory);
  if (!entry)
    return failure(DAVIT_ERROR_NOT_FOUND, "%p is not an allocation of this device", memory);
  Status status = CL_CALL(PROMPT, clEnqueueUnmapMemObject, mapping_queue_, entry.mapped(), memory,
                          0, nullptr, nullptr);
  status.also(CL_CALL(WAITS, clFinish, mapping_queue_));
  status.also(CL_CALL(WAITS, clReleaseMemObject, entry.mapped()));
  return status;
}

// A driver may block in these until earlier work is done, to stage pageable memory.
Status Memory::copy(cl_command_queue queue, void *to, const void *from, size_t size,
                    cl_event *done) const {
  if (device_.has_usm)
    return CL_CALL_IN(device_.usm, WAITS, clEnqueueMemcpyINTEL, queue, CL_FALSE, to, from, size, 0,
                      nullptr, done);
  return CL_CALL(WAITS, clEnqueueSVMMemcpy, queue, CL_FALSE, to, from, size, 0, nullptr, done);
}

Status Memory::fill(cl_command_queue queue, void *to, uint8_t value, size_t size,
                    cl_event *done) const {
  // Drivers store one pattern at a time, so use the longest that the range is aligned to.
  std::array<uint8_t, 128> pattern{};
  pattern.fill(value);
  const size_t length = size_t{1} << std::countr_zero(reinterpret_cast<uintptr_t>(to) | size |
                                                      device_.longest_fill_pattern);
  if (device_.has_usm)
    return CL_CALL_IN(device_.usm, WAITS, clEnqueueMemFillINTEL, queue, to, pattern.data(), length,
                      size, 0, nullptr, done);
  return CL_CALL(WAITS, clEnqueueSVMMemFill, queue, to, pattern.data(), length, size, 0, nullptr,
                 done);
}

Status Memory::declare_usm(davit_kernel &kernel, const davit_launch &launch) const {
  const auto declare = [&](cl_kernel_exec_info kind, cl_bool reaches) {
    return CL_CALL(PROMPT, clSetKernelExecInfo, kernel.handle, kind, sizeof reaches, &reaches);
  };
  if (device_.info.flags & DAVIT_DEVICE_NO_HOST_ATOMICS)
    DAVIT_TRY(usm_allocations_.check_atomics(kernel.address_use, launch));
  DeclaredMemory &declared = kernel.declared_memory;
  if (declared.generation == 0) {
    DAVIT_TRY(declare(CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, CL_TRUE));
    DAVIT_TRY(declare(CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, CL_TRUE));
    declared.generation = 1;
  }
  // Such a launch takes every shared allocation away from the host.
  const bool reaches_shared = !(device_.info.flags & DAVIT_DEVICE_MIGRATES_WHOLE) ||
                              usm_allocations_.may_reach_shared_memory(kernel.address_use, launch);
  if (reaches_shared != declared.reaches_shared_usm)
    DAVIT_TRY(declare(CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, reaches_shared));
  declared.reaches_shared_usm = reaches_shared;
  return {};
}

Result<std::shared_lock<std::shared_mutex>> Memory::declare_to(davit_kernel &kernel,
                                                               const davit_launch &launch) {
  std::shared_lock lock(svm_mutex_, std::defer_lock);
  if (lists_allocations()) {
    lock.lock();
    if (kernel.declared_memory.generation != generation_)
      DAVIT_TRY(CL_CALL(PROMPT, clSetKernelExecInfo, kernel.handle, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                        svm_allocations_.size() * sizeof(void *), svm_allocations_.data()));
    kernel.declared_memory.generation = generation_;
  } else if (device_.has_usm) {
    DAVIT_TRY(declare_usm(kernel, launch));
  }
  return lock;
}

} // namespace davit::opencl
