// The command line that a compiler gives davit-ld, in place of a linker or Clang's linker wrapper.
#pragma once

#include "tools/cc/commands.h"

namespace davit::ld {

struct LinkCommand {
  std::string home;           ///< The folder lib/davit.
  std::string linker;         ///< The host's real linker.
  std::string default_linker; ///< The system's, for the host device's image.
  Arguments arguments;        ///< For the host's linker.
  Arguments asked_for;        ///< Architectures, as --offload-arch= spells them.
  Arguments for_device;       ///< From -Xoffload-linker. Each may start with `TRIPLE=`.
  bool verbose = false;
  bool save_temps = false;

  bool has(Patterns patterns) const;
  /// What -Xoffload-linker gave for an architecture.
  Arguments device_options(std::string_view arch) const;
  /// Runs a step of the link, and gives its exit status.
  Result<int> run(const Arguments &step) const;
};

/// `given` starts with the name by which davit-ld was called.
Result<LinkCommand> read_link_command(std::span<char *> given);

} // namespace davit::ld
