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
  std::vector<std::string> inputs;
  Switches switches;
  bool help = false;
};

/// The first argument is the program's name. Under another name than davit-link's own, this also
/// takes what Clang gives spirv-link, clang-nvlink-wrapper and ld.lld.
Result<Options> parse_options(llvm::ArrayRef<const char *> arguments);

std::string usage();

} // namespace davit
