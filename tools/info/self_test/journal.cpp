#include "tools/info/self_test/journal.h"

#include "common/support/text.h"

#include <algorithm>
#include <unistd.h>

namespace davit::self_test {
namespace {

using enum Outcome::Verdict;

/// By Outcome::Verdict.
constexpr const char *kVerdicts[] = {"passed", "skipped", "FAILED", "CRASHED", "HUNG"};

std::string quoted_end(std::string_view text) {
  constexpr size_t kMostLines = 40;
  constexpr size_t kMostColumns = 400;
  if (trimmed(text).empty())
    return {};
  const std::vector<std::string_view> lines = split(trimmed(text), '\n');
  const size_t first = lines.size() - std::min(lines.size(), kMostLines);
  std::string quoted = first > 0 ? formatted("    | (%zu lines are left out)\n", first) : "";
  for (size_t line = first; line < lines.size(); ++line)
    quoted.append("    | ").append(lines[line].substr(0, kMostColumns)).append("\n");
  return quoted;
}

} // namespace

void Journal::heading(const std::string &title) { announce("\n== " + title + "\n"); }

void Journal::note(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), file_);
  std::fflush(file_);
  fdatasync(fileno(file_));
}

void Journal::announce(std::string_view text) {
  note(text);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void Journal::record(const std::string &check, const Outcome &outcome) {
  ++counts_[outcome.verdict];
  const std::string line = formatted(
      "%-8s %5.1f s  %s%s%s\n", kVerdicts[static_cast<size_t>(outcome.verdict)], outcome.seconds,
      check.c_str(), outcome.cause.empty() ? "" : ": ", outcome.cause.c_str());
  if (outcome.cause.empty())
    return note(line);
  announce(line);
  if (outcome.verdict != Skipped)
    note(quoted_end(outcome.output) + quoted_end(outcome.errors));
}

size_t Journal::count(Outcome::Verdict verdict) const {
  return counts_.contains(verdict) ? counts_.at(verdict) : 0;
}

size_t Journal::problems() const { return count(Failed) + count(Crashed) + count(Hung); }

std::string Journal::totals() const {
  return formatted("%zu passed, %zu failed, %zu crashed, %zu hung, %zu skipped", count(Passed),
                   count(Failed), count(Crashed), count(Hung), count(Skipped));
}

} // namespace davit::self_test
