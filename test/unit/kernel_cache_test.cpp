#include "common/plugin_sdk/kernel_cache.h"

#include "common/plugin_sdk/driver.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

namespace davit {
namespace {

namespace fs = std::filesystem;

class KernelCacheTest : public testing::Test {
protected:
  void SetUp() override {
    static constexpr davit_host kQuietHost{.size = sizeof kQuietHost};
    attach_to_host(&kQuietHost);
  }
  void TearDown() override { fs::remove_all(root); }

  static std::string new_folder() {
    std::string path = testing::TempDir() + "davit-cache-XXXXXX";
    return mkdtemp(path.data());
  }
  fs::path file_of(const CacheKey &of) const { return fs::path(cache.folder()) / of.name(); }
  /// "built", or the binary that was loaded.
  std::string use(const KernelCache &from, const std::string &binary = "binary") const {
    std::string outcome;
    const Status status = from.load_or_build(
        key,
        [&](std::string_view saved) {
          outcome = saved;
          return saved == "stale" ? failure("refused") : Status();
        },
        [&]() -> Result<std::string> {
          outcome = "built";
          return binary;
        });
    return status.ok() ? outcome : status.text();
  }

  const std::string root = new_folder();
  const KernelCache cache{root + "/made/on demand"};
  const CacheKey key{"code", {"device", "driver"}};
};

TEST_F(KernelCacheTest, BuildsOnce) {
  EXPECT_EQ(use(cache), "built");
  EXPECT_EQ(use(cache), "binary");
}

TEST_F(KernelCacheTest, EveryPartOfTheKeyCounts) {
  const std::set<std::string> names = {key.name(), CacheKey("Code", {"device", "driver"}).name(),
                                       CacheKey("code", {"Device", "driver"}).name(),
                                       CacheKey("code", {"device", "Driver"}).name(),
                                       CacheKey("code", {"deviced", "river"}).name()};
  EXPECT_EQ(names.size(), 5U);
}

TEST_F(KernelCacheTest, RebuildsWhatTheDriverRefuses) {
  cache.write(key, "stale");
  EXPECT_EQ(use(cache), "built");
  EXPECT_EQ(use(cache), "binary");
}

TEST_F(KernelCacheTest, SavesNeitherAFailureNorNothing) {
  const Status status = cache.load_or_build(
      key, [](std::string_view) { return Status(); },
      []() -> Result<std::string> { return failure("the log"); });
  EXPECT_EQ(status.text(), "the log");
  EXPECT_EQ(use(cache, ""), "built");
  EXPECT_FALSE(cache.read(key));
}

TEST_F(KernelCacheTest, NoticesAnyDamage) {
  cache.write(key, "binary");
  const size_t size = fs::file_size(file_of(key));
  for (size_t at = 0; at < size; ++at) {
    std::fstream(file_of(key)).seekp(static_cast<std::streamoff>(at)).put('\xff');
    EXPECT_EQ(use(cache), "built") << "changed at " << at;
    fs::resize_file(file_of(key), at);
    EXPECT_EQ(use(cache), "built") << "cut at " << at;
  }
  const CacheKey other("other", {});
  fs::copy_file(file_of(key), file_of(other));
  EXPECT_FALSE(cache.read(other));
}

TEST_F(KernelCacheTest, IsPrivateAndDistrustsAFolderThatIsNot) {
  cache.write(key, "binary");
  EXPECT_EQ(fs::status(cache.folder()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(file_of(key)).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(cache.folder(), fs::perms::all);
  EXPECT_EQ(use(cache), "built");
  EXPECT_EQ(use(cache), "built");
}

TEST_F(KernelCacheTest, EvictsWhatWasUsedLongestAgoAndNothingOfOthers) {
  const KernelCache small(root + "/made/on demand", 3500);
  const CacheKey keys[] = {{"a", {}}, {"b", {}}, {"c", {}}, {"d", {}}};
  const std::string binary(1000, 'x');
  for (int i = 0; i < 3; ++i) {
    small.write(keys[i], binary);
    fs::last_write_time(file_of(keys[i]),
                        fs::file_time_type::clock::now() - std::chrono::hours(10 - i));
  }
  const fs::path notes = fs::path(small.folder()) / "notes";
  std::ofstream(notes) << std::string(5000, 'n');
  EXPECT_TRUE(small.read(keys[0]));
  small.write(keys[3], binary);
  small.write(key, std::string(4000, 'x'));
  for (int i = 0; i < 4; ++i)
    EXPECT_EQ(small.read(keys[i]).has_value(), i != 1) << i;
  EXPECT_FALSE(fs::exists(file_of(key)));
  EXPECT_TRUE(fs::exists(notes));
}

TEST_F(KernelCacheTest, AFolderThatCannotBeWrittenOnlyCostsABuild) {
  std::ofstream(root + "/file") << "in the way";
  for (const std::string &place : {root + "/file", std::string("/proc/davit"), std::string()})
    for (int run = 0; run < 2; ++run)
      EXPECT_EQ(use(KernelCache(place)), "built") << place;

  // When the last step fails, no draft stays behind.
  fs::create_directories(file_of(key));
  fs::permissions(cache.folder(), fs::perms::owner_all);
  EXPECT_EQ(use(cache), "built");
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(cache.folder())), 1);
}

TEST_F(KernelCacheTest, ALimitOnFileSizeOnlyCostsABuild) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{100, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  const std::string outcome = use(cache, std::string(1000, 'x'));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(outcome, "built");
  EXPECT_FALSE(cache.read(key));
}

TEST_F(KernelCacheTest, ReadersSeeAWholeEntryWhileOthersWrite) {
  constexpr size_t kSize = 100000;
  cache.write(key, std::string(kSize, 'z'));
  std::vector<std::jthread> ranks;
  for (const char letter : {'a', 'b', 'c', 'd'})
    ranks.emplace_back([&, letter] {
      for (int round = 0; round < 25; ++round) {
        cache.write(key, std::string(kSize, letter));
        const std::string seen = cache.read(key).value_or("?");
        EXPECT_TRUE(seen == std::string(kSize, seen[0]));
      }
    });
  ranks.clear();
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(cache.folder())), 1);
}

} // namespace
} // namespace davit
