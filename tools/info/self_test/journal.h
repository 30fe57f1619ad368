// The self-test's report, and its progress on the terminal.
#pragma once

#include "tools/info/self_test/child.h"

#include <cstdio>
#include <map>

namespace davit::self_test {

/// Each entry reaches the disk at once, since a driver may take the machine down.
class Journal {
public:
  /// It does not own the file.
  explicit Journal(std::FILE *file) : file_(file) {}

  void heading(const std::string &title);
  /// For the report alone.
  void note(std::string_view text);
  /// For the terminal too.
  void announce(std::string_view text);
  /// One line, and what the check printed if it went wrong. The terminal shows it if it has a
  /// cause.
  void record(const std::string &check, const Outcome &outcome);

  size_t problems() const;
  /// "40 passed, 1 failed, …"
  std::string totals() const;

private:
  size_t count(Outcome::Verdict verdict) const;

  std::FILE *file_;
  std::map<Outcome::Verdict, size_t> counts_;
};

} // namespace davit::self_test
