// Finding plugins on disk, and opening one as far as its checked table.
#pragma once

#include "common/support/status.h"

#include <davit/plugin.h>

#include <string>
#include <vector>

namespace davit {

struct PluginFile {
  std::string name;
  std::string path;
  /// The code that Davit's own plugin of this name takes, so that it need not be opened to ask.
  /// All bits for anyone else's.
  uint32_t formats = 0;
};

/// The plugins in DAVIT_PLUGIN_PATH and then in `own_folder`, best devices first. The first file
/// of a name wins. Entries of the path that are not absolute are reported in `mistakes`.
std::vector<PluginFile> find_plugins(const std::string &own_folder,
                                     std::vector<std::string> &mistakes);

/// Whether Davit has a plugin of this name, even if it was not built.
bool is_own_plugin(std::string_view name);

/// Loads the library for good and checks its table. Calls none of the table's functions.
Result<davit_plugin> open_plugin(const PluginFile &file);

} // namespace davit
