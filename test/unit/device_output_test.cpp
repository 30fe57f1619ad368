// The host's reading of the Output buffer, which a faulty kernel may have filled with anything.
#include "common/formats/device_output.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <vector>

namespace davit {
namespace {

using namespace std::string_literals;

template <class T> std::string bytes_of(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

std::string record(const std::vector<uint64_t> &arguments, const std::string &texts,
                   OutputStream stream = OutputStream::Output) {
  std::string body;
  for (const uint64_t argument : arguments)
    body += bytes_of(argument);
  body += texts;
  body.resize((body.size() + 8) & ~size_t{7});
  return bytes_of(PrintRecord{static_cast<uint32_t>(sizeof(PrintRecord) + body.size()),
                              static_cast<uint16_t>(arguments.size()), stream}) +
         body;
}

std::string buffer_of(const std::string &records) {
  return bytes_of(OutputHeader{.record_bytes = records.size()}) + bytes_of(FailureReport{}) +
         records;
}

TEST(DeviceOutput, FetchesNoMoreThanTheBuffer) {
  EXPECT_EQ(output_bytes_used({}), 0U);
  EXPECT_EQ(output_bytes_used({.failure = DeviceFailure::Trap}), kFirstRecordOffset);
  EXPECT_EQ(output_bytes_used({.record_bytes = UINT64_MAX}), kOutputBytes);
}

TEST(DeviceOutput, KeepsTheStreamsApart) {
  const DeviceOutput output =
      decode_output(buffer_of(record({1, 0, 7}, "%s %s %d\0text"s) +
                              record({}, "oops", OutputStream::Error) + record({}, "!")));
  EXPECT_EQ(output.text, "text (null) 7!");
  EXPECT_EQ(output.error_text, "oops");
}

TEST(DeviceOutput, ShowsConversionsThatItWillNotMake) {
  EXPECT_EQ(decode_output(buffer_of(record({8, 1, 2}, "%n %ls %y %d %"))).text, "%n %ls %y %d %");
}

TEST(DeviceOutput, StopsAtTheRecordThatDidNotFit) {
  EXPECT_EQ(
      decode_output(buffer_of(record({}, "a") + bytes_of(PrintRecord{}) + record({}, "b"))).text,
      "a");
}

TEST(DeviceOutput, JoinsThePartsOfWholeFortranStatements) {
  using enum fortran::OutputStep;
  const auto part = [](uint64_t statement, fortran::OutputStep step, const std::string &data = {},
                       uint32_t count = 1) {
    const auto bytes = static_cast<uint32_t>(data.size());
    return record({}, bytes_of(fortran::OutputPart{statement, bytes, count, bytes, step}) + data,
                  OutputStream::Fortran);
  };
  const DeviceOutput output = decode_output(
      buffer_of(part(1, BeginList) + part(2, BeginList) + part(2, Items, "never ends") +
                record({}, "C") + part(1, Items, "item") + part(3, End)),
      part(1, Items, "too short", 2) + part(1, End));
  ASSERT_EQ(output.statements.size(), 1U);
  ASSERT_EQ(output.statements[0].parts.size(), 3U);
  EXPECT_EQ(output.statements[0].parts[1].data, "item");
  EXPECT_EQ(output.statements[0].text_before, 1U);
}

TEST(DeviceOutput, SurvivesCutAndScrambledBuffers) {
  const std::string good = buffer_of(record({3, 4, 5, 1}, "%*.*d|%-9s|\0abc"s));
  ASSERT_EQ(decode_output(good).text, "0005|abc      |");
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the same cases each run.
  for (int round = 0; round < 500; ++round) {
    std::string bad = good.substr(0, good.size() - random() % 40);
    bad[kFirstRecordOffset + random() % (bad.size() - kFirstRecordOffset)] =
        static_cast<char>(random());
    EXPECT_LE(decode_output(bad).text.size(), size_t{3} << 20);
  }
  std::string overwritten(kFirstRecordOffset, 'x');
  EXPECT_NE(decode_output(overwritten).failure.find("overwritten"), std::string::npos);
}

} // namespace
} // namespace davit
