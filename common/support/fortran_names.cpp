#include "common/support/fortran_names.h"

namespace davit {

// After _Q, a capital starts each scope, and Fortran's own names are in lower case.
std::optional<std::string> fortran_name(std::string_view symbol) {
  if (!symbol.starts_with("_Q"))
    return std::nullopt;
  const size_t start = symbol.find_last_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") + 1;
  return std::string(symbol.substr(start));
}

} // namespace davit
