// How davit-link tells the plugin for Clang and Flang that a module is Fortran's.
#pragma once

namespace davit {

/// A module flag.
inline constexpr const char *kFromFlang = "davit-from-flang";

} // namespace davit
