#include "common/formats/device_output.h"

#include "common/support/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>

namespace davit {
namespace {

/// Wider fields are cut to this, so that a wild `*` argument cannot exhaust the host's memory.
constexpr int kMaxFieldWidth = 1 << 20;

/// Removes up to `count` bytes from the front of `bytes` and returns them.
std::string_view take(std::string_view &bytes, size_t count) {
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(front.size());
  return front;
}

/// What is missing reads as zero.
template <class T> T take_value(std::string_view &bytes) {
  T value{};
  std::ranges::copy(take(bytes, sizeof value), reinterpret_cast<char *>(&value));
  return value;
}

std::string_view take_any_of(std::string_view &text, std::string_view characters) {
  return take(text, text.find_first_not_of(characters));
}

std::string_view take_string(std::string_view &bytes) {
  const std::string_view text = take(bytes, bytes.find('\0'));
  take(bytes, 1);
  return text;
}

/// Formats one PrintRecord. It consumes arguments exactly as deviceRTL/libc/stdio.cpp expects.
class RecordPrinter {
public:
  RecordPrinter(std::string_view body, uint32_t argument_count)
      : arguments_(take(body, argument_count * sizeof(uint64_t))), format_(take_string(body)),
        strings_(body) {}

  void print(std::string &out) {
    while (!format_.empty()) {
      out += take(format_, format_.find('%'));
      if (!format_.empty())
        out += conversion();
    }
  }

private:
  uint64_t next_argument() { return take_value<uint64_t>(arguments_); }

  /// A width or a precision: digits, `*`, or nothing for 0.
  int field() {
    if (format_.starts_with('*')) {
      take(format_, 1);
      return std::clamp(static_cast<int>(next_argument()), -kMaxFieldWidth, kMaxFieldWidth);
    }
    int value = 0;
    for (const char digit : take_any_of(format_, "0123456789"))
      value = std::min(value * 10 + (digit - '0'), kMaxFieldWidth);
    return value;
  }

  /// A conversion that is unknown or lacks its argument is shown as it was written.
  std::string conversion() {
    const std::string_view start = format_;
    take(format_, 1);
    const std::string prefix = "%" + std::string(take_any_of(format_, "-+ #0'")) + "*.*";
    const int width = field();
    int precision = -1;
    if (format_.starts_with('.')) {
      take(format_, 1);
      precision = field();
    }
    const std::string_view length = take_any_of(format_, "hljztLq");
    const std::string_view letter = take(format_, 1);
    const std::string_view written = start.substr(0, start.size() - format_.size());
    if (letter == "%")
      return "%";
    if (letter.empty() || arguments_.empty())
      return std::string(written);

    const uint64_t argument = next_argument();
    const auto show = [&](std::string_view modifier, auto value) {
      const std::string format = prefix + std::string(modifier) + letter[0];
      return formatted(format.c_str(), width, precision, value);
    };
    if (std::strchr("diouxXbB", letter[0])) {
      if (length.empty() || length == "h" || length == "hh")
        return show(length, static_cast<int>(argument));
      return show("ll", static_cast<long long>(argument));
    }
    if (std::strchr("fFeEgGaA", letter[0]))
      return length.ends_with('L')
                 ? show("L", std::bit_cast<long double>(std::array{argument, next_argument()}))
                 : show("", std::bit_cast<double>(argument));
    if (letter == "c")
      return show("", static_cast<int>(argument));
    if (letter == "p")
      return show("", std::bit_cast<void *>(argument));
    if (letter == "s" && length.empty())
      return show("", std::string(argument ? take_string(strings_) : "(null)").c_str());
    return std::string(written);
  }

  std::string_view arguments_;
  std::string_view format_;
  std::string_view strings_;
};

std::string text(const char *field) { return {field, strnlen(field, FailureReport::kTextBytes)}; }

fortran::StopStatement stop_statement(const FailureReport &report) {
  fortran::StopStatement stop{.code = static_cast<int>(report.line),
                              .is_error = (report.stop_flags & fortran::kIsErrorStop) != 0,
                              .is_quiet = (report.stop_flags & fortran::kIsQuietStop) != 0};
  if (report.stop_flags & fortran::kStopHasText)
    stop.text = text(report.message);
  return stop;
}

std::string describe(DeviceFailure failure, const FailureReport &report) {
  std::string line;
  if (report.file[0])
    line = formatted("%s:%u: ", text(report.file).c_str(), report.line);
  if (report.function[0])
    line += text(report.function) + ": ";
  switch (failure) {
  case DeviceFailure::Trap:
    line += "a trap was executed";
    break;
  case DeviceFailure::Abort:
    line += "abort was called";
    break;
  case DeviceFailure::Assertion:
    line += "assertion `" + text(report.message) + "' failed";
    break;
  case DeviceFailure::Message:
    line += text(report.message);
    break;
  case DeviceFailure::FortranStop:
    line += "it came to a Fortran `stop`";
    break;
  default:
    return "the output buffer was overwritten, probably through a stray pointer";
  }
  return line + formatted(" (team %u, thread %u)", report.team, report.thread);
}

/// The Fortran statements that have begun and not yet ended.
using OpenStatements = std::map<uint64_t, fortran::OutputStatement>;

void add_part(std::string_view body, OpenStatements &open, DeviceOutput &output) {
  using fortran::OutputStep;
  const auto part = take_value<fortran::OutputPart>(body);
  const std::string_view data = take(body, part.data_bytes);
  const bool has_whole_items = static_cast<uint64_t>(part.number) <= data.size() &&
                               static_cast<uint64_t>(part.number) * part.count == data.size();
  if ((part.step > OutputStep::BeginFlush && !open.contains(part.statement)) ||
      (part.step == OutputStep::Items && !has_whole_items))
    return;
  open[part.statement].parts.push_back({part, std::string(data)});
  if (part.step == OutputStep::End)
    output.statements.push_back(
        {std::move(open.extract(part.statement).mapped().parts), output.text.size()});
}

void print_records(std::string_view records, OpenStatements &open, DeviceOutput &output) {
  while (true) {
    const auto record = take_value<PrintRecord>(records);
    if (record.bytes < sizeof record)
      return;
    const std::string_view body = take(records, record.bytes - sizeof record);
    if (record.stream == OutputStream::Fortran)
      add_part(body, open, output);
    else
      RecordPrinter(body, record.argument_count)
          .print(record.stream == OutputStream::Error ? output.error_text : output.text);
  }
}

} // namespace

size_t output_bytes_used(const OutputHeader &header) {
  if (header.record_bytes == 0 && header.dropped == 0 && header.failure == DeviceFailure::None)
    return 0;
  return kFirstRecordOffset + std::min(header.record_bytes, kRecordCapacity);
}

DeviceOutput decode_output(std::string_view buffer, std::string_view overflow) {
  const auto header = take_value<OutputHeader>(buffer);
  const auto report = take_value<FailureReport>(buffer);
  DeviceOutput output{.dropped = header.dropped};
  if (header.failure != DeviceFailure::None)
    output.failure = describe(header.failure, report);
  if (header.failure == DeviceFailure::FortranStop)
    output.stop = stop_statement(report);

  OpenStatements open;
  print_records(buffer.substr(0, header.record_bytes), open, output);
  print_records(overflow, open, output);
  return output;
}

} // namespace davit
