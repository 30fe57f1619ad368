// The table, device descriptions, and starting and stopping.
#include "test/conformance/fixture.h"

#include <bit>
#include <cstddef>
#include <cstring>

namespace davit::conformance {
namespace {

using Device = PluginTest;

TEST_F(Device, LoadStartsNoThread) { EXPECT_EQ(session().threads_started_by_load, 0U); }

TEST_F(Device, EveryDescriptionIsComplete) {
  for (uint32_t index = 0; index < session().device_count; ++index) {
    davit_device_info each{.size = sizeof each};
    ASSERT_OK(plugin.device_info(index, &each));
    ASSERT_TRUE(each.name && each.vendor && each.driver_version && each.arch);
    SCOPED_TRACE(each.name);
    EXPECT_STRNE(each.name, "");
    if (each.unusable) {
      davit_device *opened = nullptr;
      EXPECT_STRNE(each.unusable, "");
      EXPECT_TRUE(failed(plugin.device_open(index, &opened)));
      continue;
    }
    EXPECT_STRNE(each.arch, "");
    EXPECT_NE(each.formats, 0U);
    EXPECT_EQ(each.formats & ~plugin.formats, 0U);
    EXPECT_TRUE(std::has_single_bit(each.warp_size));
    EXPECT_GE(each.compute_units, 1U);
    EXPECT_GE(each.threads_per_unit, each.warp_size);
    EXPECT_GE(each.max_group_size, each.warp_size);
    EXPECT_GE(each.max_groups, 1U);
    EXPECT_GE(each.memory_bytes, 1U << 20);
  }
}

TEST_F(Device, DescriptionStaysWithinItsSize) {
  constexpr size_t kShort = offsetof(davit_device_info, flags);
  davit_device_info older{.size = kShort, .flags = 123, .memory_bytes = 456};
  ASSERT_OK(plugin.device_info(session().index, &older));
  EXPECT_STREQ(older.name, info.name);
  EXPECT_EQ(older.size, kShort);
  EXPECT_EQ(older.flags, 123U);
  EXPECT_EQ(older.memory_bytes, 456U);
}

TEST_F(Device, RefusesFormatsThatItDoesNotList) {
  for (const NamedCode &named : all_codes()) {
    if (info.formats & named.code.format)
      continue;
    SCOPED_TRACE(named.name);
    davit_module *module = nullptr;
    EXPECT_TRUE(failed(plugin.device_accepts(session().index, &named.code)));
    EXPECT_TRUE(failed(plugin.module_load(device, &named.code, &module)));
  }
}

TEST_F(Device, GivesItsNativeHandles) {
  if (!plugin.native_handles)
    GTEST_SKIP() << "the plugin has no native_handles";
  davit_native_handles with_queue{.size = sizeof with_queue};
  davit_native_handles without{.size = sizeof without};
  ASSERT_OK(plugin.native_handles(device, queue, &with_queue));
  ASSERT_OK(plugin.native_handles(device, nullptr, &without));
  EXPECT_NE(with_queue.queue, nullptr);
  EXPECT_EQ(without.queue, nullptr);
  EXPECT_EQ(without.device, with_queue.device);
  EXPECT_EQ(without.context, with_queue.context);
}

TEST_F(Device, CopiesToAPeer) {
  if (!plugin.copy_to_peer)
    GTEST_SKIP() << "the plugin has no copy_to_peer";
  const uint32_t other = (session().index + 1) % session().device_count;
  if (other == session().index || session().accepted_codes(other).empty())
    GTEST_SKIP() << "the plugin has no second usable device";
  const Words sent = pattern(1000);
  const size_t bytes = sent.size() * sizeof(Word);
  davit_device *peer = nullptr;
  davit_queue *peer_queue = nullptr;
  void *there = nullptr;
  ASSERT_OK(plugin.device_open(other, &peer));
  ASSERT_OK(plugin.queue_create(peer, 0, &peer_queue));
  ASSERT_OK(plugin.memory_allocate(peer, DAVIT_MEMORY_DEVICE, bytes, &there));

  // The copy must wait for the kernel before it.
  Word *here = upload(Words(sent.size()));
  ASSERT_OK(plugin.copy(queue, DAVIT_COPY_TO_DEVICE, here, sent.data(), bytes, nullptr));
  multiply_add(queue, here, 1, 0, 42);
  const Status copied = plugin.copy_to_peer(queue, peer, there, here, bytes);
  EXPECT_OK(plugin.queue_finish(queue));
  if (!copied.is(DAVIT_ERROR_UNSUPPORTED)) {
    EXPECT_OK(copied);
    Words received(sent.size());
    EXPECT_OK(plugin.copy(peer_queue, DAVIT_COPY_TO_HOST, received.data(), there, bytes, nullptr));
    EXPECT_OK(plugin.queue_finish(peer_queue));
    EXPECT_EQ(std::exchange(received[0], sent[0]), 42U);
    EXPECT_EQ(received, sent);
  }
  EXPECT_OK(plugin.queue_destroy(peer_queue));
  EXPECT_OK(plugin.memory_free(peer, DAVIT_MEMORY_DEVICE, there));
  EXPECT_OK(plugin.device_close(peer));
  if (copied.is(DAVIT_ERROR_UNSUPPORTED))
    GTEST_SKIP() << copied.text();
}

class Restart : public PluginTest {
protected:
  void expect_a_working_device() {
    device = session().device;
    SetUp();
    Word *data = upload({5});
    multiply_add(queue, data, 1, 2, 1);
    EXPECT_EQ(download(data, 1), Words{11});
    TearDown();
  }
};

TEST_F(Restart, DeviceOpensAgainAfterClose) {
  TearDown();
  Session &current = session();
  for (int round = 0; round < 2; ++round) {
    EXPECT_OK(plugin.module_unload(current.module));
    EXPECT_OK(plugin.device_close(current.device));
    ASSERT_OK(plugin.device_open(current.index, &current.device));
    ASSERT_OK(plugin.module_load(current.device, &current.code, &current.module));
    expect_a_working_device();
  }
}

TEST_F(Restart, InitWorksAgainAfterDeinit) {
  TearDown();
  const uint32_t count = session().device_count;
  const std::string name = info.name;
  EXPECT_OK(session().stop());

  // A program may only list the devices.
  uint32_t listed = 0;
  ASSERT_OK(plugin.init(&listed));
  EXPECT_EQ(listed, count);
  EXPECT_OK(plugin.deinit());

  ASSERT_OK(session().start(session().index));
  EXPECT_EQ(info.name, name);
  expect_a_working_device();
}

} // namespace
} // namespace davit::conformance
