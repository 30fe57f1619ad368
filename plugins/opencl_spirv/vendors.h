// The vendors' drivers behind the ICD loader.
#pragma once

#include <string>
#include <vector>

namespace davit::opencl {

struct BrokenDriver {
  std::string library;
  std::string reason; ///< With the remedy.
};

/// The registered drivers that do not load. The loader passes over them in silence, so this opens
/// each again to learn why.
std::vector<BrokenDriver> broken_drivers();

} // namespace davit::opencl
