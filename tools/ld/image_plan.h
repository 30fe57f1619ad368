// Which images a link builds, and from what.
#pragma once

#include "tools/ld/selection.h"

namespace davit::ld {

struct ImagePlan {
  struct Input {
    const Unit *unit;
    const DevicePart *part;
  };

  std::string arch;
  std::vector<Input> inputs;
  Arguments left_out; ///< The units that were not compiled for `arch`.
};

std::vector<const DevicePart *> parts_for(const std::string &arch, const Unit &unit);

/// Warns of each architecture that is asked for or present, but cannot run all the regions. Fails
/// if none can.
Result<std::vector<ImagePlan>> plan_images(const std::vector<Unit> &units,
                                           const Arguments &asked_for);

} // namespace davit::ld
