// The loop vectoriser of Intel's CPU runtime gives wrong last values and reorders sums. Only a
// variable turns it off, and the driver reads that once, when its first context is made.
#pragma once

#include "plugins/opencl_spirv/api.h"

namespace davit::opencl {

inline constexpr const char *kIntelVectoriser = "CL_CONFIG_USE_VECTORIZER";

/// Called when the plugin loads. A value of the user's stays.
void turn_off_intel_vectoriser();
/// True if the program had made a context by then, so that the vectoriser is on regardless.
bool intel_vectoriser_is_stuck_on(cl_platform_id platform, cl_device_id device, cl_context context);

} // namespace davit::opencl
