#include "libomptarget/images/offload_entries.h"
#include "libomptarget/support/source_text.h"

#include <gtest/gtest.h>

namespace davit {
namespace {

const int kAnchor = 0;
const auto kAddress = reinterpret_cast<uintptr_t>(&kAnchor);

Result<OffloadEntries> read(const std::vector<uint64_t> &words) {
  const auto *begin = reinterpret_cast<const char *>(words.data());
  return read_offload_entries({0, nullptr, begin, begin + words.size() * sizeof words[0]});
}

TEST(OffloadEntries, Clang19MayStartWithRequires) {
  Result<OffloadEntries> entries =
      read({0, kAddress, 0, 0x8'0000'0010, kAddress, kAddress, 0, 0, kAddress, kAddress, 4, 0});
  ASSERT_TRUE(entries.ok());
  EXPECT_EQ(entries->requirements, kRequiresUnifiedSharedMemory);
  EXPECT_EQ(entries->kernels.size(), 1U);
  EXPECT_EQ(entries->variables.size(), 1U);
}

TEST(OffloadEntries, OtherLanguagesAreSkippedAndNewerVersionsNamed) {
  Result<OffloadEntries> entries =
      read({0, 0x1'0001, kAddress, kAddress, 0, 0, 0, 0, 0x2'0001, kAddress, kAddress, 0, 0, 0});
  ASSERT_TRUE(entries.ok());
  EXPECT_EQ(entries->kernels.size(), 1U);
  EXPECT_NE(read({0, 0x1'0002, kAddress, kAddress, 0, 0, 0}).status().text().find("version 2"),
            std::string::npos);
}

TEST(SourceText, KernelNamesBecomeReadable) {
  EXPECT_EQ(readable_kernel_name("__omp_offloading_fd00_1a2b__Z5solvePd_l42"), "solve(double*):42");
  EXPECT_EQ(readable_kernel_name("__omp_offloading_1_2_do_loop_l7"), "do_loop:7");
  EXPECT_EQ(readable_kernel_name("__omp_offloading_l"), "__omp_offloading_l");
}

TEST(SourceText, MissingLocationsAreSaidToBeUnknown) {
  const Ident unknown{{}, ";unknown;unknown;0;0;;"};
  EXPECT_EQ(place_of(&unknown), "an unknown line");
  EXPECT_EQ(place_of(nullptr), "an unknown line");
  EXPECT_EQ(describe_variable(unknown.text), "a variable");
}

} // namespace
} // namespace davit
