// Archive members that only device code needs, and that the host's linker therefore leaves out.
#pragma once

#include "tools/ld/image_plan.h"

namespace davit::ld {

/// Adds the spare members that define what the image lacks. That may be a `device_type(nohost)`
/// function, or one whose call the host's code does not have.
void add_device_only_members(ImagePlan &plan, const Selection &selection);

} // namespace davit::ld
