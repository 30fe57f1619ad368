#include "common/discovery/device_selection.h"

#include <gtest/gtest.h>

namespace davit {
namespace {

std::vector<size_t> chosen(const char *setting) {
  const std::vector<DeviceCandidate> candidates = {
      {"level_zero", 0, {.name = "Intel Arc", .uuid = {1}}},
      {"opencl_spirv", 0, {.name = "cpu-znver3", .vendor = "PoCL", .flags = DAVIT_DEVICE_CPU}},
      {"opencl_spirv", 1, {.name = "Intel Arc", .uuid = {1}}},
      {"opencl_spirv", 2, {.name = "Old", .unusable = "no SPIR-V"}},
      {"opencl_spirv", 3, {.name = "Other", .uuid = {2}}}};
  return DeviceSelection(setting).choose(candidates);
}

TEST(DeviceSelection, ByDefaultGpusComeFirstAndOnlyOnce) {
  EXPECT_EQ(chosen(" "), (std::vector<size_t>{0, 4, 1}));
}

TEST(DeviceSelection, TermsChooseAndOrder) {
  EXPECT_EQ(chosen("OpenCL:CPU, Level-Zero"), (std::vector<size_t>{1, 0}));
  EXPECT_EQ(chosen("opencl: arc ,opencl:pocl,opencl"), (std::vector<size_t>{2, 1, 4}));
  EXPECT_EQ(chosen("opencl:2,cuda"), std::vector<size_t>{});
}

} // namespace
} // namespace davit
