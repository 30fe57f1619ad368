// The vendors' drivers behind the ICD loader.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace davit::opencl {

struct BrokenDriver {
  std::string library;
  std::string reason; ///< With the remedy.
};

/// Whether the loader knows a driver that has this in the name of its file.
bool is_registered(std::string_view name);
/// The same, if it is in the process already.
bool is_loaded(std::string_view name);

/// The registered drivers that do not load. The loader passes over them in silence, so this opens
/// each again to learn why.
std::vector<BrokenDriver> broken_drivers();

} // namespace davit::opencl
