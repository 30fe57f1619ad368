// The names that Flang gives to a program's procedures and variables.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace davit {

/// As the source has it: "step" for `_QMsolverPstep`. None if it is not such a name.
std::optional<std::string> fortran_name(std::string_view symbol);

} // namespace davit
