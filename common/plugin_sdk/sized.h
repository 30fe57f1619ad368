// Filling the plugin ABI's growable structs.
#pragma once

#include <algorithm>
#include <cstring>

namespace davit {

/// Gives the caller as much of `full` as its `size` has room for, and leaves `size` alone.
template <class Struct> void fill_sized(Struct *out, Struct full) {
  full.size = out->size;
  std::memcpy(out, &full, std::min(out->size, sizeof full));
}

} // namespace davit
