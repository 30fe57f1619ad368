// -Rpass=davit and -Rpass-missed=davit. Kernels are built when a program is linked, so the remarks
// come then, whether they were asked for in that step or when a file was compiled.
#pragma once

#include "common/abi/remark_marks.h"
#include "tools/cc/options.h"

namespace davit::cc {

/// Those that -Rpass= and -Rpass-missed= ask of Davit.
std::vector<const RemarkKind *> wanted_remarks(const Options &options);

/// What to add to Clang's command.
Arguments options_for_remarks(const Options &options);

} // namespace davit::cc
