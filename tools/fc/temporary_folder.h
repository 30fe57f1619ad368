// A folder that does not outlast the compilation, however that ends.
#pragma once

#include "common/support/status.h"

#include <functional>

namespace davit::fc {

/// Calls `work` with the path of a new folder, and gives its result.
Result<int> with_temporary_folder(const std::function<Result<int>(const std::string &)> &work);

} // namespace davit::fc
