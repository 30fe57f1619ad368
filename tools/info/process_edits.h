// What libomptarget says of its edits of the process, when it is loaded into davit-info.
#pragma once

#include "common/abi/process_edits.h"
#include "common/support/status.h"

#include <string>
#include <vector>

namespace davit {

Result<std::vector<ProcessEditReport>> probe_process_edits(const std::string &library_folder);

} // namespace davit
