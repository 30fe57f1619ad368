#include "common/discovery/device_selection.h"

#include <gtest/gtest.h>

namespace davit {
namespace {

using Positions = std::vector<size_t>;

std::vector<DeviceCandidate> candidates() {
  return {
      {"level_zero", 0, {.name = "Intel Arc", .vendor = "Intel", .arch = "spirv64", .uuid = {1}}},
      {"opencl_spirv",
       0,
       {.name = "cpu-znver3",
        .vendor = "AuthenticAMD",
        .driver_version = "Portable Computing Language 7.1",
        .flags = DAVIT_DEVICE_CPU}},
      {"opencl_spirv", 1, {.name = "Intel Arc", .uuid = {1}}},
      {"opencl_spirv", 2, {.name = "Old", .unusable = "no SPIR-V"}},
      {"opencl_spirv",
       3,
       {.name = "Other",
        .vendor = "Advanced Micro Devices",
        .arch = "gfx90a:xnack-",
        .uuid = {2}}}};
}

DeviceSelection selection(const char *devices, const char *available) {
  const PluginFile plugins[] = {{"level_zero"}, {"opencl_spirv"}, {"mine"}};
  return {plugins, devices, available};
}

Positions chosen(const char *devices, const char *available = "") {
  return selection(devices, available).choose(candidates());
}

std::string mistake(const char *devices, const char *available = "") {
  const std::vector<std::string> lines = selection(devices, available).mistakes(candidates());
  return lines.empty() ? "" : lines.front();
}

TEST(DeviceSelection, ByDefaultGpusComeFirstAndOnlyOnce) {
  EXPECT_EQ(chosen(" "), (std::vector<size_t>{0, 4, 1}));
}

TEST(DeviceSelection, TermsChooseAndOrder) {
  EXPECT_EQ(chosen("OpenCL:CPU, Level-Zero"), (std::vector<size_t>{1, 0}));
  EXPECT_EQ(chosen("opencl: arc ,opencl:pocl,opencl"), (std::vector<size_t>{2, 1, 4}));
  EXPECT_EQ(chosen("opencl:2,cuda"), std::vector<size_t>{});
}

TEST(DeviceSelection, TermsNeedNoPlugin) {
  EXPECT_EQ(chosen("GPU"), (Positions{0, 4}));
  EXPECT_EQ(chosen("cpu; all"), (Positions{1, 0, 4}));
  EXPECT_EQ(chosen("2, 0, 7"), (Positions{1, 0}));
  EXPECT_EQ(chosen("gpu:1"), Positions{4});
  EXPECT_EQ(chosen("opencl:3,0"), (Positions{4, 1}));
  EXPECT_EQ(chosen("PoCL"), Positions{1});
  EXPECT_EQ(chosen("amd"), (Positions{4, 1}));
  EXPECT_EQ(chosen("intel arc"), Positions{0});
  EXPECT_EQ(chosen("gfx90a:xnack-"), Positions{4});
}

TEST(DeviceSelection, LoadsOnlyPluginsThatCanMatch) {
  EXPECT_FALSE(selection("pocl,mine,cuda", "").wants_plugin("level_zero"));
  EXPECT_TRUE(selection("pocl", "").wants_plugin("opencl_spirv"));
  EXPECT_TRUE(selection("gpu", "").wants_plugin("mine"));
}

TEST(DeviceSelection, AnUnknownWordGetsTheValidForms) {
  EXPECT_EQ(mistake("gpu,cuda,pocl,old,9"), "");
  EXPECT_NE(mistake("opncl:0").find("did you mean opencl?"), std::string::npos);
  EXPECT_TRUE(mistake("gpus").ends_with(DeviceSelection::kValidForms));
}

TEST(AvailableDevices, TraitsChooseAndOrder) {
  EXPECT_EQ(chosen("", "kind(gpu)"), (Positions{0, 4}));
  EXPECT_EQ(chosen("", " KIND( gpu ) && vendor(amd) , *"), (Positions{4, 0, 1}));
  EXPECT_EQ(chosen("", "!kind(gpu)&&vendor(amd)"), Positions{1});
  EXPECT_EQ(chosen("", "!(arch(amdgcn)||kind(cpu))"), Positions{0});
  EXPECT_EQ(chosen("", "uid(opencl_spirv-0),isa(\"gfx90a\"),0"), (Positions{1, 4, 0}));
  EXPECT_EQ(chosen("", "kind(fpga)"), Positions{});
  EXPECT_EQ(chosen("cpu,gpu", "device_num(0)"), Positions{1});
}

TEST(AvailableDevices, SubscriptsCountAllMatches) {
  EXPECT_EQ(chosen("", "kind(gpu)[1],kind(gpu)[0]"), (Positions{4, 0}));
  EXPECT_EQ(chosen("", "(kind(nohost))[1:5]"), (Positions{4, 1}));
  EXPECT_EQ(chosen("", "*[::2]"), (Positions{0, 1}));
  EXPECT_EQ(chosen("", "*[:1],*[9]"), Positions{0});
}

TEST(AvailableDevices, AnInvalidListIsReportedAndIgnored) {
  for (const char *list : {"gpu", "kind(gup)", "kind(gpu", "kind()", "*[", "*[::0]", "0 1", ",",
                           "0&&1||2", "device_num(x)"}) {
    EXPECT_NE(mistake("", list).find("is not valid"), std::string::npos) << list;
    EXPECT_EQ(chosen("", list), chosen("")) << list;
  }
}

} // namespace
} // namespace davit
