// The files that a link makes on its way.
#pragma once

#include "common/support/status.h"

#include <string>
#include <vector>

namespace davit::ld {

/// They are removed at the end, also by a signal. With `keep` they stay, in the working folder.
class Scratch {
public:
  explicit Scratch(bool keep) : keep_(keep) {}
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch();

  /// Gives the path of a new file. Its name starts like `about`, for the sake of messages.
  Result<std::string> add(std::string_view about, std::string_view suffix,
                          std::string_view contents = {});

private:
  bool keep_;
  std::vector<std::string> paths_;
};

} // namespace davit::ld
