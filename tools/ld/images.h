// Links one image: davit-link does that for a GPU, and the host's linker for the host device.
#pragma once

#include "tools/ld/image_plan.h"
#include "tools/ld/link_command.h"
#include "tools/ld/scratch.h"

namespace davit::ld {

/// `libraries` are those of the host's link, which the host device's code may call too.
Result<DevicePart> link_image(const ImagePlan &plan, const std::vector<InputFile> &libraries,
                              const LinkCommand &command, Scratch &scratch);

/// For the links of both the program and its image for the host device. The image then prints
/// through the program's units and buffers, and uses its own copy only where it cannot see those.
Arguments options_to_share_flang_runtime(const std::vector<InputFile> &libraries);

} // namespace davit::ld
