// Modules, kernels and launches.
#include "test/conformance/fixture.h"

#include <algorithm>
#include <cstring>

namespace davit::conformance {
namespace {

using Module = PluginTest;

TEST_F(Module, EveryAcceptedCodeRunsAfterItsBytesAreGone) {
  for (const NamedCode &named : session().accepted_codes(session().index)) {
    SCOPED_TRACE(named.name);
    // Images lie at any alignment in a program.
    std::string bytes(named.code.size + 1, 0);
    std::memcpy(&bytes[1], named.code.bytes, named.code.size);
    const davit_code code{named.code.format, &bytes[1], named.code.size};
    davit_module *module = nullptr;
    ASSERT_OK(plugin.module_load(device, &code, &module));
    std::ranges::fill(bytes, 'x');
    Word *data = upload({0, 3});
    EXPECT_OK(plugin.launch(queue, kernel("increment_list", module), Launch({address(data)}).get(),
                            nullptr));
    EXPECT_EQ(download(data + 1, 1), Words{4});
    EXPECT_OK(plugin.module_unload(module));
  }
}

TEST_F(Module, BadCodeIsAnErrorAndNotTheEnd) {
  const davit_code &good = session().code;
  const std::string start(static_cast<const char *>(good.bytes), 16);
  for (const std::string &bytes : {std::string(), std::string(4095, 'x') + '\0', start + '\0'}) {
    const davit_code bad{good.format, bytes.data(), bytes.size()};
    davit_module *module = nullptr;
    EXPECT_TRUE(failed(plugin.module_load(device, &bad, &module))) << bytes.size() << " bytes";
  }
  launch(queue, "nothing", Launch({}));
  EXPECT_OK(plugin.queue_finish(queue));
}

TEST_F(Module, AFailedBuildQuotesTheDriversLog) {
  for (const NamedCode &named : all_codes()) {
    if (named.builds() || named.code.format != session().code.format)
      continue;
    davit_module *module = nullptr;
    const std::string message = Status(plugin.module_load(device, &named.code, &module)).text();
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "missing_function", message);
    return;
  }
  GTEST_SKIP() << "the driver does not compile this format";
}

TEST_F(Module, AMissingKernelIsNotFound) {
  davit_kernel *found = nullptr;
  davit_kernel_info kernel_info{.size = sizeof kernel_info};
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_TRUE(failed(plugin.module_kernel(session().module, "absent", &found, &kernel_info),
                       DAVIT_ERROR_NOT_FOUND));
}

TEST_F(Module, DescribesItsKernels) {
  davit_kernel *found = nullptr;
  davit_kernel_info kernel_info{.size = sizeof kernel_info};
  ASSERT_OK(plugin.module_kernel(session().module, runs_groups() ? "reverse_static" : "nothing",
                                 &found, &kernel_info));
  EXPECT_EQ(kernel_info.size, sizeof kernel_info);
  EXPECT_GE(kernel_info.max_group_size, 1U);
  EXPECT_LE(kernel_info.max_group_size, info.max_group_size);
  EXPECT_LE(kernel_info.resident_threads, info.threads_per_unit);
  if (runs_groups())
    EXPECT_GE(kernel_info.group_memory_bytes, 128 * sizeof(Word));
}

TEST_F(Module, EachLoadHasItsOwnVariables) {
  if (!plugin.module_variable || session().code.format == DAVIT_CODE_SPIRV)
    GTEST_SKIP() << "the plugin has no module_variable, or the code has no variables";
  davit_module *second = nullptr;
  ASSERT_OK(plugin.module_load(device, &session().code, &second));
  void *changed = nullptr;
  void *unchanged = nullptr;
  size_t size = 0;
  EXPECT_TRUE(
      failed(plugin.module_variable(second, "absent", &changed, &size), DAVIT_ERROR_NOT_FOUND));
  ASSERT_OK(plugin.module_variable(session().module, "variable", &unchanged, &size));
  ASSERT_OK(plugin.module_variable(second, "variable", &changed, &size));
  EXPECT_EQ(size, 3 * sizeof(Word));

  const Word value = 5;
  Word *variable = static_cast<Word *>(changed);
  EXPECT_OK(plugin.copy(queue, DAVIT_COPY_TO_DEVICE, variable + 1, &value, sizeof value, nullptr));
  EXPECT_OK(plugin.launch(queue, kernel("sum_variable", second), Launch({}).get(), nullptr));
  EXPECT_EQ(download(variable, 3), (Words{35, 5, 30}));
  EXPECT_EQ(download(static_cast<Word *>(unchanged), 3), (Words{10, 20, 30}));
  EXPECT_OK(plugin.module_unload(second));
}

using Launches = PluginTest;

TEST_F(Launches, PassEachArgumentAsItWasAtTheCall) {
  Word *out = allocate(40);
  Words expected;
  for (const Word round : {0, 1}) {
    Words arguments = pattern(20);
    arguments[7] = round; // The others repeat, which a plugin may make use of.
    expected.insert(expected.end(), arguments.begin(), arguments.end());
    arguments.insert(arguments.begin(), address(out + 20 * round));
    launch(queue, "store_arguments", Launch(arguments));
  }
  EXPECT_EQ(download(out, 40), expected);
}

class Groups : public PluginTest {
protected:
  void SetUp() override {
    if (!runs_groups())
      GTEST_SKIP() << "the device runs a kernel as one thread";
    PluginTest::SetUp();
  }

  /// Runs a kernel that reverses each group's words, and checks them.
  Status reverse(const char *name, uint32_t dynamic_bytes) {
    constexpr uint32_t kGroups = 24;
    const uint32_t size = std::min(info.max_group_size, 128U);
    Words words = pattern(size_t{kGroups} * size);
    Word *data = upload(words);
    Launch geometry({address(data)}, kGroups, size);
    if (dynamic_bytes != 0)
      geometry.add_group_memory(dynamic_bytes);
    DAVIT_TRY(plugin.launch(queue, kernel(name), geometry.get(), nullptr));
    for (auto group = words.begin(); group != words.end(); group += size)
      std::reverse(group, group + size);
    EXPECT_TRUE(download(data, words.size()) == words);
    return {};
  }
};

TEST_F(Groups, CoverThreeDimensions) {
  constexpr Word kX = Word{3} * 5, kY = Word{4} * 3, kZ = Word{2} * 2;
  Word *out = upload(Words(kX * kY * kZ + 1));
  Launch grid({address(out)}, 3, 5);
  grid->groups[1] = 4, grid->group_size[1] = 3;
  grid->groups[2] = 2, grid->group_size[2] = 2;
  launch(queue, "write_position", std::move(grid));
  Words expected;
  for (Word i = 0; i < kX * kY * kZ; ++i)
    expected.push_back(i % kX | i / kX % kY << 8 | i / kX / kY << 16 | kX << 24 | kY << 32 |
                       kZ << 40);
  expected.push_back(0);
  EXPECT_EQ(download(out, expected.size()), expected);
}

TEST_F(Groups, RunEachThreadOnce) {
  davit_kernel *counting = nullptr;
  davit_kernel_info kernel_info{.size = sizeof kernel_info};
  ASSERT_OK(plugin.module_kernel(session().module, "count_threads", &counting, &kernel_info));
  // The largest group, and more groups than 16 bits count.
  for (const auto &[groups, size] : {std::pair{3U, kernel_info.max_group_size}, {66000U, 1U}}) {
    Word *counter = upload({0});
    ASSERT_OK(
        plugin.launch(queue, counting, Launch({address(counter)}, groups, size).get(), nullptr));
    EXPECT_EQ(download(counter, 1), Words{Word{groups} * size});
  }
}

TEST_F(Groups, TooLargeIsAnErrorAndNotTheEnd) {
  EXPECT_TRUE(failed(plugin.launch(queue, kernel("nothing"),
                                   Launch({}, 1, info.max_group_size * 2).get(), nullptr)));
  launch(queue, "nothing", Launch({}));
  EXPECT_OK(plugin.queue_finish(queue));
}

TEST_F(Groups, HaveTheirOwnStaticMemory) { EXPECT_OK(reverse("reverse_static", 0)); }

TEST_F(Groups, HaveTheirOwnDynamicMemory) {
  for (const uint64_t bytes : {uint64_t{1024}, info.group_memory_bytes / 2}) {
    const Status status = reverse("reverse_dynamic", bytes);
    if (status.is(DAVIT_ERROR_UNSUPPORTED))
      GTEST_SKIP() << status.text();
    EXPECT_OK(status) << bytes << " bytes";
  }
}

} // namespace
} // namespace davit::conformance
