#include "test/drivers/level_zero_sim/leak_report.h"

#include "test/drivers/level_zero_sim/executor.h"
#include "test/drivers/level_zero_sim/objects.h"

#include <iostream>
#include <string>

namespace ze_sim {
namespace {

class ReportFilter : public std::streambuf {
public:
  explicit ReportFilter(std::streambuf *next) : next_(next) {}

private:
  static constexpr std::string_view kTitle = "Check balance of create/destroy calls";
  static constexpr std::string_view kLastLine = "zeMemFreeExt";

  std::streamsize xsputn(const char *characters, std::streamsize count) override {
    const std::string_view text(characters, count);
    if (report_.empty() && !text.starts_with(kTitle))
      return next_->sputn(characters, count);
    report_ += text;
    if (report_.ends_with('\n') && report_.find(kLastLine) != std::string::npos) {
      // A child inherits the counts of its parent, whose objects they are. After a fault, a program
      // may leave without releasing anything.
      require(is_forked_child() || device_is_lost() || report_.find("LEAK") == std::string::npos,
              "the validation layer found a leak\n%s", report_.c_str());
      report_.clear();
    }
    return count;
  }

  int_type overflow(int_type character) override {
    const char text = traits_type::to_char_type(character);
    return character == traits_type::eof() || xsputn(&text, 1) == 1 ? 0 : traits_type::eof();
  }

  int sync() override { return next_->pubsync(); }

  std::streambuf *next_;
  std::string report_;
};

} // namespace

void watch_leak_report() { std::cerr.rdbuf(new ReportFilter(std::cerr.rdbuf())); }

} // namespace ze_sim
