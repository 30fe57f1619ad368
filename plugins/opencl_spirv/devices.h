// Finding OpenCL devices, judging them, and opening them.
#pragma once

#include "plugins/opencl_spirv/api.h"
#include "plugins/opencl_spirv/memory.h"
#include "plugins/opencl_spirv/spirv_repairs.h"

#include <string>

namespace davit::opencl {

/// What is known of a device without opening it.
struct Description {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  std::string name, vendor, driver_version, arch, unusable;
  davit_device_info info{}; ///< Without its strings.

  bool has_usm = false;
  UsmApi usm;
  cl_device_svm_capabilities svm = 0;
  bool shares_memory = false; ///< It has DAVIT_MEMORY_HOST and DAVIT_MEMORY_SHARED.
  uint64_t largest_allocation = 0;
  bool lifts_allocation_limit = false; ///< Intel's GPUs do, if asked when allocating and building.

  decltype(&::clCreateProgramWithIL) create_program_with_il = nullptr;
  size_t longest_fill_pattern = 128;
  SpirvRepair repair = nullptr;
  bool can_round_correctly = false; ///< Single-precision division and square root, if asked.
  uint32_t spirv_version = 0;       ///< The newest it takes, as a SPIR-V header stores it.
  uint32_t sm = 0;                  ///< NVIDIA's compute capability, such as 90.
};

Status load(const davit_host *host);
Status init(uint32_t *device_count);
Status deinit();
Status device_info(uint32_t index, davit_device_info *info);
Status device_accepts(uint32_t index, const davit_code *code);
Status device_open(uint32_t index, davit_device **device);
Status device_close(davit_device *device);

Status accepts(const Description &device, const davit_code &code);

} // namespace davit::opencl

struct davit_device {
  const davit::opencl::Description &description;
  cl_context context;
  bool must_not_optimise = false;
  davit::opencl::Memory memory{description, context};
};
