// The vendors' drivers behind the ICD loader.
#pragma once

#include <string>
#include <vector>

namespace davit::opencl {

struct BrokenDriver {
  std::string library;
  std::string reason; ///< With the remedy.
};

/// Opens each registered driver without calling it, and returns those that do not load.
///
/// The loader would open them too, but it hides why one fails, and with two platforms it also
/// lists their devices, which starts threads and so rules out a later fork.
std::vector<BrokenDriver> open_vendor_drivers();

} // namespace davit::opencl
