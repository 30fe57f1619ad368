// The text of a directive, for what not even Flang's MLIR tells.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace davit::flang {

struct FirstprivateList {
  std::vector<std::string> names;
  bool has_all_scalars = false;
};

/// What the directive that starts at that line makes `firstprivate`. None if any array may be
/// meant, as with `defaultmap`.
std::optional<FirstprivateList> firstprivate_list(const std::string &path, unsigned line);

/// Whether that directive has the variable, and each time with a component: `a%u`, `a(i)%u`.
bool has_only_components_of(std::string_view variable, const std::string &path, unsigned line);

} // namespace davit::flang
