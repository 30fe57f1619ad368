#include "plugins/opencl_spirv/intel_vectoriser.h"

#include "plugins/opencl_spirv/vendors.h"

#include <cstdlib>

namespace davit::opencl {
namespace {

constinit bool may_have_come_late = false;

} // namespace

void turn_off_intel_vectoriser() {
  may_have_come_late = !std::getenv(kIntelVectoriser) && is_loaded("intelocl");
  set_driver_variable(kIntelVectoriser, "False");
}

bool intel_vectoriser_is_stuck_on(cl_platform_id platform, cl_device_id device,
                                  cl_context context) {
  if (!may_have_come_late ||
      !CL_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_NAME).starts_with("Intel"))
    return false;
  // Only the log of a build tells. If there is none, the worst is assumed.
  const char *source = "kernel void probe(global int *p) { p[get_global_id(0)] = 1; }";
  cl_program program = nullptr;
  if (!CL_CREATE(program, BUILDS, clCreateProgramWithSource, context, 1, &source, nullptr).ok())
    return true;
  CL_CALL(BUILDS, clBuildProgram, program, 1, &device, "", nullptr, nullptr).ignore();
  const std::string log = CL_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  CL_CALL(PROMPT, clReleaseProgram, program).ignore();
  if (log.find("was not vectorized") != std::string::npos)
    return false;
  host().trace("Intel's CPU runtime was started with its vectoriser, which miscompiles loops, so "
               "kernels are built without optimisation; for speed, run with "
               "CL_CONFIG_USE_VECTORIZER=False");
  return true;
}

} // namespace davit::opencl
