// An OpenCL layer, named in OPENCL_LAYERS, that makes a CPU driver look like a strict GPU one:
// it has no USM, and a kernel's list of SVM pointers must be up to date at each launch.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <span>

namespace {

cl_icd_dispatch driver;
cl_icd_dispatch layer;

struct State {
  std::mutex mutex;
  /// Each live allocation's serial number, since addresses repeat.
  std::map<void *, size_t> live;
  size_t allocations = 0;
  std::map<cl_kernel, std::map<void *, size_t>> declared;
};
State &state = *new State;
thread_local void *last_allocated = nullptr;

cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                       size_t *size_out) {
  const cl_int code = driver.clGetDeviceInfo(device, name, size, value, size_out);
  if (code == CL_SUCCESS && name == CL_DEVICE_EXTENSIONS && value)
    if (char *usm = std::strstr(static_cast<char *>(value), "cl_intel_unified_shared_memory"))
      *usm = 'x';
  return code;
}

void *svm_alloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  void *memory = driver.clSVMAlloc(context, flags, size, alignment);
  const std::scoped_lock lock(state.mutex);
  if (memory)
    state.live[last_allocated = memory] = ++state.allocations;
  return memory;
}

void svm_free(cl_context context, void *memory) {
  const std::scoped_lock lock(state.mutex);
  state.live.erase(memory);
  if (memory == last_allocated)
    last_allocated = nullptr;
  driver.clSVMFree(context, memory);
}

cl_int set_exec_info(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value) {
  if (name == CL_KERNEL_EXEC_INFO_SVM_PTRS) {
    const std::scoped_lock lock(state.mutex);
    std::map<void *, size_t> &list = state.declared[kernel] = {};
    for (void *memory : std::span(static_cast<void *const *>(value), size / sizeof(void *)))
      list[memory] = state.live.contains(memory) ? state.live[memory] : 0;
  }
  return driver.clSetKernelExecInfo(kernel, name, size, value);
}

cl_int release_kernel(cl_kernel kernel) {
  const std::scoped_lock lock(state.mutex);
  state.declared.erase(kernel);
  return driver.clReleaseKernel(kernel);
}

/// Other threads may be amid an allocation, so only this thread's last one must be listed.
bool list_is_current(cl_kernel kernel) {
  const std::scoped_lock lock(state.mutex);
  const std::map<void *, size_t> &list = state.declared[kernel];
  return std::ranges::includes(state.live, list) &&
         (!state.live.contains(last_allocated) || list.contains(last_allocated));
}

template <class... Rest> cl_int enqueue(cl_command_queue queue, cl_kernel kernel, Rest... rest) {
  if (!list_is_current(kernel)) {
    std::fputs("opencl-svm: a kernel's SVM list names freed memory or lacks new memory\n", stderr);
    std::abort();
  }
  return driver.clEnqueueNDRangeKernel(queue, kernel, rest...);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_out) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (name != CL_LAYER_API_VERSION || (value && size < sizeof version))
    return CL_INVALID_VALUE;
  if (value)
    std::memcpy(value, &version, sizeof version);
  if (size_out)
    *size_out = sizeof version;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *next, cl_uint *entries_out,
                   const cl_icd_dispatch **layer_out) {
  *entries_out = std::min<size_t>(entries, sizeof driver / sizeof(void *));
  std::memcpy(&driver, next, *entries_out * sizeof(void *));
  layer = driver;
  layer.clGetDeviceInfo = get_device_info;
  layer.clSVMAlloc = svm_alloc;
  layer.clSVMFree = svm_free;
  layer.clSetKernelExecInfo = set_exec_info;
  layer.clReleaseKernel = release_kernel;
  layer.clEnqueueNDRangeKernel = enqueue;
  *layer_out = &layer;
  return CL_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
