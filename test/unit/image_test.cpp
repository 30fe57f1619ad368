#include "common/formats/image.h"
#include "common/formats/program_image.h"

#define XXH_INLINE_ALL
#include <gtest/gtest.h>
#include <xxhash.h>

#include <cstring>
#include <random>

namespace davit {
namespace {

using namespace std::string_view_literals;

constexpr size_t kHeaderBytes = 32;

Image sample() {
  Image image;
  image.arch = "sm_90";
  image.modules = {{DAVIT_CODE_PTX, DAVIT_DEVICE_FP64, "first\0"sv},
                   {DAVIT_CODE_PTX, 0, "second\0"sv}};
  image.kernels = {
      {"kernel", {{1, "entry", {}, {{LaunchValue::Argument, 3}, {LaunchValue::Heap, 0}}}}}};
  image.kernels[0].variants[0].workspace = {
      .bytes_per_team = 48,
      .has_stack = true,
      .stack_per_thread = {{FormulaOperation::Argument, 1}, {FormulaOperation::Add, 0, 0}}};
  image.data = {64, 16, "0123456789abcdef", {8}, {{"variable", 56, 8}}};
  return image;
}

/// Makes the header agree with a changed body, so that the reader goes on to parse it.
void reseal(std::string &bytes) {
  const uint64_t body[] = {bytes.size() - kHeaderBytes,
                           XXH3_64bits(&bytes[kHeaderBytes], bytes.size() - kHeaderBytes)};
  std::memcpy(&bytes[kHeaderBytes - sizeof body], body, sizeof body);
}

TEST(Image, ReadsBackWhatWasWritten) {
  const std::string bytes = encode_image(sample());
  Result<Image> image = decode_image(bytes);
  ASSERT_TRUE(image.ok()) << image.status().text();
  EXPECT_TRUE(*image == sample());
}

TEST(Image, RefusesEveryTruncationAndEveryFlippedBodyByte) {
  const std::string bytes = encode_image(sample());
  for (size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_FALSE(read_program_image(std::string_view(bytes).substr(0, at)).ok()) << at;
    std::string flipped = bytes;
    flipped[at] ^= 1;
    EXPECT_TRUE(at < kHeaderBytes || !decode_image(flipped).ok()) << at;
  }
}

TEST(Image, RefusesIndicesAndOffsetsOutOfRange) {
  const auto is_refused = [](auto change) {
    Image image = sample();
    change(image);
    return !decode_image(encode_image(image)).ok();
  };
  EXPECT_TRUE(is_refused([](Image &image) { image.modules.pop_back(); }));
  EXPECT_TRUE(is_refused([](Image &image) { image.modules[0].code = "no terminator"; }));
  EXPECT_TRUE(is_refused([](Image &image) { image.kernels[0].variants.clear(); }));
  EXPECT_TRUE(is_refused([](Image &image) { image.data.relocations = {9}; }));
  EXPECT_TRUE(is_refused([](Image &image) { image.data.variables[0].offset = UINT64_MAX - 3; }));
  EXPECT_TRUE(is_refused([](Image &image) { image.data.alignment = 24; }));
  EXPECT_TRUE(is_refused(
      [](Image &image) { image.kernels[0].variants[0].workspace.stack_per_thread[1].left = 1; }));
}

TEST(Image, WhateverAMutationLeavesReadableIsSafeToUse) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): failures must repeat.
  size_t accepted = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string bytes = encode_image(sample());
    for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
      const size_t at = kHeaderBytes + random() % (bytes.size() - kHeaderBytes);
      bytes.replace(at, random() % 8 ? 1 : random() % 9, random() % 8 ? 1 : 8,
                    static_cast<char>(random()));
    }
    reseal(bytes);
    Result<Image> image = decode_image(bytes);
    if (!image.ok())
      continue;
    ++accepted;
    for (const Image::Kernel &kernel : image->kernels)
      for (const Image::Variant &variant : kernel.variants)
        ASSERT_LE(image->modules.at(variant.module).code.end(), bytes.data() + bytes.size());
    for (const uint64_t offset : image->data.relocations)
      ASSERT_EQ(image->data.initial.substr(offset, 8).size(), 8U);
  }
  EXPECT_GT(accepted, 100U);
}

} // namespace
} // namespace davit
