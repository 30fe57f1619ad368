// What all of davit-fc's steps share: the settings, and running a program.
#pragma once

#include "tools/cc/commands.h"

namespace davit::fc {

struct Settings {
  std::string bin;    ///< The folder of davit-cc.
  std::string home;   ///< lib/davit.
  std::string folder; ///< For the files on the way.
  Arguments architectures;
  bool sanitizes = false;
  bool verbose = false;
  bool saves_temps = false;
};

Arguments without(Arguments arguments, Patterns patterns);
bool has(const Arguments &arguments, Patterns patterns);

Status write_file(const std::string &path, std::string_view contents);

/// Keeps what it prints.
Result<Outcome> run_step(const Arguments &step, const Settings &settings);

/// Prints that, but for the warning that Flang gives for every version of OpenMP with offloading.
/// Gives the exit status.
int report(const Outcome &outcome);

/// Lets it read and print for itself, and gives its exit status.
Result<int> run_openly(const Arguments &step, const Settings &settings);

} // namespace davit::fc
