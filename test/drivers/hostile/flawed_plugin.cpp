// A table with no functions in it, of this ABI version or a later one.
#include <davit/plugin.h>

const davit_plugin *davit_get_plugin() {
  static const davit_plugin table{DAVIT_PLUGIN_ABI_VERSION + VERSIONS_AHEAD, sizeof table,
                                  "flawed"};
  return &table;
}
