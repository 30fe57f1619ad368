// How davit-cc asks davit-link for remarks. The attributes are stored in users' object files.
#pragma once

namespace davit {

struct RemarkKind {
  const char *name;      ///< The value of davit-link's --remarks=.
  const char *option;    ///< Clang's.
  const char *attribute; ///< Of each function that was compiled with that option.
};

/// For an optimisation that was used, and for one that was not.
inline constexpr RemarkKind kRemarkKinds[] = {{"used", "-Rpass", "davit-remarks-used"},
                                              {"missed", "-Rpass-missed", "davit-remarks-missed"}};

} // namespace davit
