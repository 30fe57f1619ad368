// The architectures that a command names, in any compiler's spelling, and their config files.
#pragma once

#include "tools/cc/options.h"

namespace davit::cc {

/// Removes the options that name architectures or triples, and gives the architectures as
/// --offload-arch= spells them. `bin` is the folder of davit-info.
Result<Arguments> take_architectures(Options &options, const std::string &bin);

/// Of an architecture that the former has given.
std::string triple_of(std::string_view arch);

/// Clang's options for them. `home` is the folder of the config files.
Arguments options_for(const Arguments &architectures, const std::string &home);

} // namespace davit::cc
