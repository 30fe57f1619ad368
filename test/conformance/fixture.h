// The plugin under test, and the steps that the tests share.
#pragma once

#include "common/support/status.h"
#include "test/conformance/codes.h"

#include <gtest/gtest.h>

#include <optional>
#include <vector>

namespace davit::conformance {

testing::AssertionResult succeeded(const Status &status);
/// Also checks that the error is well formed.
testing::AssertionResult failed(davit_error *error, std::optional<davit_error_kind> kind = {});

#define ASSERT_OK(call) ASSERT_TRUE(::davit::conformance::succeeded(call))
#define EXPECT_OK(call) EXPECT_TRUE(::davit::conformance::succeeded(call))

/// Ends the test if `status` is a failure. Unlike ASSERT_OK it works inside a helper.
void require(const Status &status);

/// One device stays open from test to test, because building its kernels takes long.
struct Session {
  davit_plugin plugin{};
  size_t threads_started_by_load = 0;
  uint32_t device_count = 0;
  uint32_t index = 0;
  davit_device_info info{};
  davit_code code{};
  davit_device *device = nullptr;
  davit_module *module = nullptr;

  /// From init to a loaded module. Without `wanted`, takes the first usable device.
  Status start(std::optional<uint32_t> wanted);
  Status stop();
  /// The codes that device `number` accepts.
  std::vector<NamedCode> accepted_codes(uint32_t number) const;
};
Session &session();

using Word = uint64_t;
using Words = std::vector<Word>;

inline Word address(const void *memory) { return reinterpret_cast<Word>(memory); }
/// `count` words that differ from each other and from those of another `seed`.
Words pattern(size_t count, Word seed = 1);

/// The arguments and geometry of one launch.
class Launch {
public:
  explicit Launch(Words arguments, uint32_t groups = 1, uint32_t group_size = 1);
  Launch(const Launch &) = delete;
  /// In the way that the session's code format calls for.
  void add_group_memory(uint32_t bytes);
  davit_launch *operator->() { return &launch_; }
  const davit_launch *get();

private:
  Words values_;
  std::vector<void *> pointers_;
  std::vector<size_t> sizes_;
  davit_launch launch_{};
};

/// Gives each test a queue, and releases what the helpers made.
class PluginTest : public testing::Test {
protected:
  void SetUp() override { queue = new_queue(); }
  void TearDown() override;

  davit_queue *new_queue(uint32_t flags = 0);
  Word *allocate(size_t words, davit_memory_kind kind = DAVIT_MEMORY_DEVICE);
  /// These two finish `queue`.
  Word *upload(const Words &words);
  Words download(const Word *from, size_t count);

  davit_kernel *kernel(const char *name, davit_module *from = session().module);
  void launch(davit_queue *on, const char *name, Launch &&launch, davit_event **done = nullptr);
  /// data[i] = data[i] * factor + term, on as many threads as the device allows.
  void multiply_add(davit_queue *on, Word *data, size_t count, Word factor, Word term,
                    davit_event **done = nullptr);
  /// How many steps keep the `scramble` kernel busy for some tens of milliseconds.
  Word slow_steps();
  static Word scrambled(Word state, Word steps);
  bool runs_groups() const { return info.max_group_size > 1; }

  const davit_plugin &plugin = session().plugin;
  const davit_device_info &info = session().info;
  davit_device *device = session().device;
  davit_queue *queue = nullptr;

private:
  std::vector<davit_queue *> queues_;
  std::vector<std::pair<davit_memory_kind, void *>> allocations_;
};

} // namespace davit::conformance
