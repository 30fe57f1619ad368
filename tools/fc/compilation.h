// Compiles one Fortran file for the host and the devices.
#pragma once

#include "tools/cc/commands.h"

namespace davit::fc {

struct Settings {
  std::string home;   ///< lib/davit.
  std::string folder; ///< For the files on the way.
  Arguments architectures;
  bool sanitizes = false;
  bool verbose = false;
};

/// Whether a command of Flang's driver makes code of a source.
bool generates_code(const Arguments &job);

/// Runs it, and keeps back the warning that Flang gives for every version of OpenMP with
/// offloading.
Result<int> run_front_end(const Arguments &job, const Settings &settings);

/// Does what such a command does, and gives its output the device code. Gives the exit status.
Result<int> compile(const Arguments &job, const Settings &settings);

} // namespace davit::fc
