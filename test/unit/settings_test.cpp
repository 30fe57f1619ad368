#include "common/support/settings.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <pwd.h>
#include <unistd.h>

namespace davit {
namespace {

class Settings : public testing::Test {
protected:
  void set(const char *name, const char *value) {
    setenv(name, value, 1);
    names_.push_back(name);
  }
  void TearDown() override {
    for (const char *name : names_)
      unsetenv(name);
  }

private:
  std::vector<const char *> names_;
};

TEST_F(Settings, TakeValuesAsPeopleTypeThem) {
  set("OMP_TARGET_OFFLOAD", " MANDATORY ");
  set("DAVIT_STRICT", "Yes");
  set("LIBOMPTARGET_HEAP_SIZE", "2 GiB");
  EXPECT_EQ(settings::kTargetOffload.text(), "mandatory");
  EXPECT_TRUE(settings::kStrict.enabled());
  EXPECT_EQ(settings::kHeapSize.number(), uint64_t{2} << 30);
  EXPECT_TRUE(settings::kHeapSize.is_set());
  EXPECT_TRUE(settings::mistakes().empty());
}

TEST_F(Settings, DurationsHaveUnits) {
  const std::pair<const char *, uint64_t> typed[] = {
      {"90", 90},     {"5m", 300},  {"5 Min", 300}, {"1.5h", 5400}, {"1h 30m", 5400},
      {"2m30s", 150}, {"100ms", 1}, {"0", 0},       {"Never", 0},   {"'45s'", 45}};
  for (const auto &[text, seconds] : typed) {
    set("DAVIT_TIMEOUT", text);
    EXPECT_TRUE(settings::kTimeout.is_set()) << text;
    EXPECT_EQ(settings::kTimeout.number(), seconds) << text;
  }
  for (const char *text : {"soon", "5x", "-5", "5 5", "1,5m", "nan"}) {
    set("DAVIT_TIMEOUT", text);
    EXPECT_EQ(settings::kTimeout.number(), 20U) << text;
    EXPECT_NE(settings::mistakes().at(0).find("such as 90, 90s, 5m"), std::string::npos);
  }
}

TEST_F(Settings, PathsMayStartAtHome) {
  const std::string home = std::getenv("HOME") ? std::getenv("HOME") : getpwuid(geteuid())->pw_dir;
  set("DAVIT_PLUGIN_PATH", "~:/a/~:~root/b");
  EXPECT_EQ(settings::kPluginPath.text(), home + ":/a/~:" + getpwnam("root")->pw_dir + "/b");
  set("DAVIT_CACHE_DIR", "\"~/c\"");
  EXPECT_EQ(settings::kCacheDir.text(), home + "/c");
  set("DAVIT_CACHE_DIR", "~no such user/c");
  EXPECT_FALSE(settings::kCacheDir.is_set());
  EXPECT_EQ(settings::mistakes().size(), 1U);
}

TEST_F(Settings, MistakesNameTheNearestValidOne) {
  set("OMP_TARGET_OFFLOAD", "mandatry");
  set("DAVIT_DEVICE", "host");
  EXPECT_EQ(settings::kTargetOffload.text(), "default");
  EXPECT_FALSE(settings::kTargetOffload.is_set());
  const std::vector<std::string> mistakes = settings::mistakes();
  ASSERT_EQ(mistakes.size(), 2U);
  EXPECT_TRUE(mistakes[0].ends_with("did you mean mandatory?")) << mistakes[0];
  EXPECT_TRUE(mistakes[1].ends_with("did you mean DAVIT_DEVICES?")) << mistakes[1];
}

} // namespace
} // namespace davit
