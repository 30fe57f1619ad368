// Builds and runs the test driver's kernels on the first OpenCL platform, Intel's CPU runtime.
// It relies on that device using ordinary addresses. Its argument is the arena's address.
#include "test/drivers/level_zero_sim/executor_faults.h"
#include "test/drivers/level_zero_sim/protocol.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <mutex>
#include <poll.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace ze_sim {
namespace {

cl_device_id device = nullptr;
cl_context context = nullptr;

std::string success(const std::string &result = {}) { return packed(true) + result; }

std::string failure(const char *call, cl_int code) {
  return packed(false) + call + " returned " + std::to_string(code);
}

[[noreturn]] void give_up(const char *reason) {
  std::fprintf(stderr, "level-zero-sim: %s\n", reason);
  _exit(1);
}

std::string build(cl_program program) {
  // Without this Intel's runtime has no atomics on generic addresses.
  const cl_int code = clBuildProgram(program, 1, &device, "-cl-std=CL2.0", nullptr, nullptr);
  if (code == CL_SUCCESS)
    return success(packed(program));
  size_t size = 0;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  clReleaseProgram(program);
  return failure("clBuildProgram", code) + "\n" + log;
}

std::string build_spirv(std::string_view spirv) {
  cl_int code = 0;
  cl_program program = clCreateProgramWithIL(context, spirv.data(), spirv.size(), &code);
  return program ? build(program) : failure("clCreateProgramWithIL", code);
}

std::string load_binary(std::string_view binary) {
  const auto *bytes = reinterpret_cast<const unsigned char *>(binary.data());
  const size_t size = binary.size();
  cl_int code = 0;
  cl_program program =
      clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, &code);
  return program ? build(program) : failure("clCreateProgramWithBinary", code);
}

std::string get_binary(cl_program program) {
  size_t size = 0;
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::string binary(size, '\0');
  char *bytes = binary.data();
  const cl_int code = clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr);
  return code == CL_SUCCESS ? success(binary) : failure("clGetProgramInfo", code);
}

std::string create_kernel(std::string_view request) {
  auto *program = unpack<cl_program>(request);
  cl_int code = 0;
  cl_kernel kernel = clCreateKernel(program, std::string(request).c_str(), &code);
  if (!kernel)
    return failure("clCreateKernel", code);
  KernelFacts facts{reinterpret_cast<uintptr_t>(kernel)};
  clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof(cl_uint), &facts.parameter_count, nullptr);
  clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(cl_ulong),
                           &facts.group_memory_bytes, nullptr);
  return success(packed(facts));
}

std::string launch(cl_command_queue queue, std::string_view request) {
  auto *kernel = unpack<cl_kernel>(request);
  const auto grid = unpack<Grid>(request);
  static std::mutex arguments_mutex;
  std::unique_lock lock(arguments_mutex);
  for (cl_uint index = 0; !request.empty(); ++index) {
    const auto argument = unpack<Argument>(request);
    const std::string value(request.substr(0, argument.is_group_memory ? 0 : argument.size));
    request.remove_prefix(value.size());
    if (const cl_int code = clSetKernelArg(kernel, index, argument.size,
                                           argument.is_group_memory ? nullptr : value.data()))
      return failure("clSetKernelArg", code);
  }
  if (const cl_int code = clEnqueueNDRangeKernel(queue, kernel, 3, nullptr, grid.items,
                                                 grid.group_size, 0, nullptr, nullptr))
    return failure("clEnqueueNDRangeKernel", code);
  lock.unlock();
  const cl_int code = clFinish(queue);
  return code == CL_SUCCESS ? success() : failure("clFinish", code);
}

std::string answer(cl_command_queue queue, std::string_view request) {
  switch (unpack<Request>(request)) {
  case Request::BuildSpirv:
    return build_spirv(request);
  case Request::LoadBinary:
    return load_binary(request);
  case Request::GetBinary:
    return get_binary(unpack<cl_program>(request));
  case Request::ReleaseProgram:
    clReleaseProgram(unpack<cl_program>(request));
    return success();
  case Request::CreateKernel:
    return create_kernel(request);
  case Request::ReleaseKernel:
    clReleaseKernel(unpack<cl_kernel>(request));
    return success();
  case Request::ForbidAtomics:
    forbid_atomics(unpack<Range>(request));
    return success();
  case Request::Launch:
    return launch(queue, request);
  }
  give_up("the executor is older than the driver");
}

void serve(int channel) {
  cl_command_queue queue = nullptr;
  for (std::string request; receive_message(channel, request);) {
    if (!queue)
      queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
    send_message(channel, answer(queue, request));
  }
}

/// As glibc's closefrom, which is too new.
void close_from(int first) {
  std::vector<int> files;
  for (const auto &entry : std::filesystem::directory_iterator("/proc/self/fd"))
    files.push_back(std::stoi(entry.path().filename()));
  for (const int file : files)
    if (file >= first)
      close(file);
}

void open_device() {
  cl_platform_id platform = nullptr;
  if (clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS &&
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) == CL_SUCCESS)
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  if (!context)
    give_up("there is no CPU OpenCL device to run kernels on; use tools/with-device");
  catch_faults();
}

} // namespace
} // namespace ze_sim

int main(int count, char **arguments) {
  using namespace ze_sim;
  if (count != 2)
    give_up("only the test driver starts this program");
  // As a grandchild, this process stays out of the way of the program's own calls to wait().
  if (fork() != 0)
    return 0;
  close_from(kArenaFile + 1 + kChannels);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  void *arena = reinterpret_cast<void *>(std::strtoull(arguments[1], nullptr, 0));
  if (mmap(arena, kArenaBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE, kArenaFile,
           0) != arena)
    give_up("the executor cannot map the device's memory");
  madvise(arena, kArenaBytes, MADV_DONTDUMP);

  open_device();
  for (int channel = kArenaFile + 1; channel <= kArenaFile + kChannels; ++channel) {
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    std::thread(serve, channel).detach();
  }
  // Ends with the program, even in the middle of a kernel.
  pollfd first{kArenaFile + 1, POLLRDHUP};
  while (poll(&first, 1, -1) < 1) {
  }
  _exit(0);
}
