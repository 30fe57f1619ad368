#include "common/support/files.h"

#include <gtest/gtest.h>

namespace davit {
namespace {

TEST(SmallFile, IsReadThoughItsSizeIsUnknown) {
  const std::string status = read_small_file("/proc/self/status");
  EXPECT_TRUE(status.starts_with("Name:"));
  EXPECT_TRUE(status.ends_with('\n'));
}

TEST(SmallFile, AnEndlessOneIsCutOff) { EXPECT_EQ(read_small_file("/dev/zero").size(), 16U << 10); }

TEST(SmallFile, AnUnreadableOneIsEmpty) {
  EXPECT_EQ(read_small_file("/proc/self/absent"), "");
  EXPECT_EQ(read_small_file("/proc/self"), "");
}

} // namespace
} // namespace davit
