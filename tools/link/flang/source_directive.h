// The text of a directive, for what not even Flang's MLIR tells.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace davit::flang {

/// The names in the `firstprivate` clauses of the directive that starts at that line. None if any
/// array may be meant, as with `defaultmap`.
std::optional<std::vector<std::string>> firstprivate_list(const std::string &path, unsigned line);

} // namespace davit::flang
