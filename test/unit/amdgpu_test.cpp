#include "common/llvm/installation.h"
#include "plugins/amdgpu/code_object.h"
#include "plugins/amdgpu/device_nodes.h"
#include "plugins/amdgpu/target.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <unistd.h>

namespace davit::amdgpu {
namespace {

std::string mismatch(std::string_view code, std::string_view gpu) {
  return check_compatible(TargetId::parse(code), TargetId::parse(gpu)).text();
}

TEST(AmdTarget, MatchesProcessorAndFeatures) {
  constexpr std::string_view kGpu = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-";
  for (const char *code : {"gfx90a", "gfx90a:xnack-", "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-",
                           "amdgcn-amd-amdhsa-unknown-gfx90a"})
    EXPECT_EQ(mismatch(code, kGpu), "");
  EXPECT_TRUE(mismatch("gfx908", kGpu).ends_with("--offload-arch=gfx90a"));
  EXPECT_NE(mismatch("gfx90a:xnack+", kGpu).find("HSA_XNACK=1"), std::string::npos);
  EXPECT_NE(mismatch("gfx90a:xnack-", "gfx90a:xnack+").find("HSA_XNACK=0"), std::string::npos);
  EXPECT_NE(mismatch("gfx90a:sramecc-", kGpu).find("sramecc-"), std::string::npos);
  EXPECT_NE(mismatch("gfx906:sramecc-", "gfx906"), "");
}

TEST(AmdTarget, GenericCodeRunsOnItsFamilyOnly) {
  EXPECT_EQ(mismatch("amdgcn-amd-amdhsa--gfx9-generic:xnack-", "gfx906:sramecc+:xnack-"), "");
  EXPECT_EQ(mismatch("gfx9-4-generic", "gfx942"), "");
  EXPECT_EQ(mismatch("gfx10-3-generic", "gfx1030"), "");
  EXPECT_EQ(mismatch("gfx12-generic", "gfx1201"), "");
  EXPECT_NE(mismatch("gfx9-generic", "gfx90a"), "");
  EXPECT_NE(mismatch("gfx10-1-generic", "gfx1030"), "");
  EXPECT_NE(mismatch("gfx9-generic:xnack+", "gfx906:xnack-"), "");
}

TEST(AmdTarget, RegistersLimitWaves) {
  EXPECT_EQ(waves_by_registers("gfx906", 64, 84), 3U);
  EXPECT_EQ(waves_by_registers("gfx906", 64, 85), 2U);
  EXPECT_EQ(waves_by_registers("gfx90a", 64, 129), 3U);
  EXPECT_EQ(waves_by_registers("gfx1030", 32, 80), 12U);
  EXPECT_EQ(waves_by_registers("gfx1100", 32, 96), 16U);
  EXPECT_EQ(waves_by_registers("gfx1100", 64, 96), 8U);
}

TEST(AmdTarget, ArgumentsAreOnTheDeviceWhereHipHasThem) {
  for (const char *processor : {"gfx942", "gfx950"}) {
    EXPECT_TRUE(wants_arguments_on_device(processor, ""));
    EXPECT_FALSE(wants_arguments_on_device(processor, "0"));
  }
  EXPECT_FALSE(wants_arguments_on_device("gfx90a", ""));
  EXPECT_TRUE(wants_arguments_on_device("gfx90a", "1"));
  EXPECT_FALSE(wants_arguments_on_device("gfx1100", "1"));
}

/// A code object straight from Clang.
std::string compile(const std::string &flags) {
  const std::string command = std::string(llvm_installation::kClang) +
                              " -O1 --target=amdgcn-amd-amdhsa -nogpulib -nostdlib -x c - -o - " +
                              flags + R"( <<END
    [[clang::loader_uninitialized]] volatile int [[clang::address_space(3)]] shared[100];
    [[clang::amdgpu_kernel]] void first(void) {}
    [[clang::amdgpu_kernel]] void second(char c, long *out, void (*call)(void)) {
      shared[c] = __builtin_amdgcn_workgroup_size_y();
      call();
    }
END)";
  std::string bytes(1 << 20, 0);
  FILE *output = popen(command.c_str(), "r"); // NOLINT(bugprone-command-processor): a fixed one.
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), output));
  EXPECT_EQ(pclose(output), 0);
  return bytes;
}

TEST(AmdCodeObject, ReadsEachVersion) {
  struct Case {
    uint32_t version;
    std::string target;
    uint32_t wave_size;
  };
  for (const auto &[version, target, wave_size] :
       {Case{4, "gfx906:xnack-", 64}, {5, "gfx1100", 32}, {6, "gfx12-generic", 32}}) {
    Result<CodeObject> object = read_code_object(
        compile("-mcpu=" + target + " -mcode-object-version=" + std::to_string(version)));
    ASSERT_EQ(object.status().text(), "");
    EXPECT_EQ(object->version, version);
    EXPECT_EQ(object->target.processor, target.substr(0, target.find(':')));
    EXPECT_EQ(object->target.xnack, version == 4 ? std::optional(false) : std::nullopt);
    ASSERT_EQ(object->kernels.size(), 2U);
    EXPECT_TRUE(object->kernels[0].arguments.empty());
    EXPECT_FALSE(object->kernels[0].dynamic_stack);

    const KernelMetadata &kernel = object->kernels[1];
    EXPECT_EQ(kernel.name, "second");
    EXPECT_EQ(kernel.symbol, "second.kd");
    EXPECT_EQ(kernel.wave_size, wave_size);
    EXPECT_EQ(kernel.group_memory_bytes, 400U);
    ASSERT_EQ(kernel.arguments.size(), 3U);
    EXPECT_EQ(kernel.arguments[0].size, 1U);
    EXPECT_EQ(kernel.arguments[2].offset, 16U);
    if (version == 4)
      continue;
    // Hidden arguments follow the others: three counts of 4 bytes, then three sizes of 2.
    EXPECT_TRUE(kernel.dynamic_stack);
    const HiddenArgument &size_y = kernel.hidden.at(4);
    EXPECT_TRUE(size_y.value == Hidden::GroupSize && size_y.dimension == 1);
    EXPECT_EQ(size_y.slot.offset, 24U + 14);
    EXPECT_EQ(size_y.slot.size, 2U);
  }
}

TEST(AmdCodeObject, DamageIsRefusedOrHarmless) {
  const std::string good = compile("-mcpu=gfx90a");
  for (size_t size = 0; size < good.size(); size += 7)
    EXPECT_FALSE(read_code_object(good.substr(0, size)).ok()) << size;
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): to be repeatable.
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = good;
    bytes[random() % 3000] = char(random());
    Result<CodeObject> object = read_code_object(bytes);
    refused += !object.ok();
    for (size_t i = 0; object.ok() && i < object->kernels.size(); ++i)
      for (const ArgumentSlot &slot : object->kernels[i].arguments)
        EXPECT_LE(slot.offset + slot.size, object->kernels[i].argument_bytes);
  }
  EXPECT_GT(refused, 50);
}

TEST(AmdDeviceNodes, MissingPermissionIsExplained) {
  namespace fs = std::filesystem;
  const std::string root = testing::TempDir() + "davit-nodes-" + std::to_string(getpid());
  const auto create = [&](const std::string &file, const char *text, int mode) {
    fs::create_directories(fs::path(root + file).parent_path());
    std::ofstream(root + file) << text;
    fs::permissions(root + file, fs::perms(mode));
  };
  // Permissions do not bind root.
  const auto complaint = [&] {
    const bool changed = seteuid(65534) == 0;
    const std::string text = check_device_permissions(root).text();
    EXPECT_TRUE(!changed || seteuid(getuid()) == 0);
    return text;
  };
  EXPECT_FALSE(has_kernel_driver(root));
  EXPECT_EQ(complaint(), "");
  create("/dev/kfd", "", 0);
  EXPECT_TRUE(has_kernel_driver(root));
  EXPECT_NE(complaint().find("/dev/kfd; run `sudo usermod -aG"), std::string::npos);
  create("/dev/kfd", "", 0666);
  create("/dev/dri/renderD129", "", 0);
  create("/sys/class/drm/renderD129/device/vendor", "0x8086\n", 0644);
  EXPECT_EQ(complaint(), "");
  create("/sys/class/drm/renderD129/device/vendor", "0x1002\n", 0644);
  EXPECT_NE(complaint().find("renderD129"), std::string::npos);
  fs::remove_all(root);
}

TEST(AmdDeviceNodes, GpusThatRocrSkipsAreExplained) {
  namespace fs = std::filesystem;
  const std::string root = testing::TempDir() + "davit-topology-" + std::to_string(getpid());
  const auto create = [&](const std::string &file, const char *text) {
    fs::create_directories(fs::path(root + file).parent_path());
    std::ofstream(root + file) << text;
  };
  const std::string nodes = "/sys/class/kfd/kfd/topology/nodes/";
  unsetenv("ROCR_VISIBLE_DEVICES");
  unsetenv("HSA_OVERRIDE_GFX_VERSION");
  EXPECT_TRUE(find_absent_gpus({}, root).empty());
  create(nodes + "0/properties", "cpu_cores_count 8\ngfx_target_version 0\n");
  create(nodes + "1/properties", "gfx_target_version 90010\ndrm_render_minor 128\n");
  create(nodes + "2/properties", "");
  create(nodes + "3/properties", "gfx_target_version 90500\ndrm_render_minor 129\n");
  create(nodes + "4/properties", "gfx_target_version 110000\ndrm_render_minor 130\n");
  create("/dev/dri/renderD128", "");
  create("/dev/dri/renderD129", "");

  const std::vector<AbsentGpu> absent = find_absent_gpus({"gfx90a"}, root);
  ASSERT_EQ(absent.size(), 2U);
  EXPECT_EQ(absent[0].processor, "gfx950");
  EXPECT_NE(absent[0].reason.find("install a newer ROCm"), std::string::npos);
  EXPECT_EQ(absent[1].processor, "gfx1100");
  EXPECT_NE(absent[1].reason.find("renderD130; start the container"), std::string::npos);
  setenv("ROCR_VISIBLE_DEVICES", "0", 1);
  EXPECT_TRUE(find_absent_gpus({"gfx90a"}, root).at(0).reason.starts_with("ROCR_VISIBLE_DEVICES"));
  unsetenv("ROCR_VISIBLE_DEVICES");
  fs::remove_all(root);
}

} // namespace
} // namespace davit::amdgpu
