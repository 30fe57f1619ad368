// The commands that Flang's driver would run.
#pragma once

#include "tools/cc/commands.h"

namespace davit::fc {

struct Jobs {
  int exit_status = 0;
  std::string banner;   ///< What -v prints before the commands.
  std::string messages; ///< The driver's warnings and errors.
  std::vector<Arguments> commands;
};

/// The files between the commands are to be in `folder`.
Result<Jobs> jobs_of(Arguments flang_command, const std::string &folder);

} // namespace davit::fc
