#include "common/support/settings.h"

#include <gtest/gtest.h>

#include <cstdlib>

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
