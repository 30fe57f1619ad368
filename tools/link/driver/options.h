// davit-link's command line.
#pragma once

#include "tools/link/ir/switches.h"

#include <string>
#include <vector>

namespace davit {

struct Options {
  std::string arch = "spirv64";
  std::string output;
  std::string dump_prefix;
  std::string extract_prefix;
  std::string passes;
  std::string flang_mlir; ///< The start of the names of the two files.
  std::vector<std::string> inputs;
  Switches switches;
  bool keeps_debug_information = false;
  bool sanitizes = false;
  bool help = false;
};

/// The first argument is the program's name. After `--` come those of -Xoffload-linker, which may
/// have been written for another device linker.
Result<Options> parse_options(llvm::ArrayRef<const char *> arguments);

std::string usage();

} // namespace davit
