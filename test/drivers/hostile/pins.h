#pragma once

#include <davit/plugin.h>

namespace hostile {

/// Carries out HOSTILE_PINS, on a table whose device can in truth reach all memory.
void reach_only_pinned_memory(davit_plugin &table);

} // namespace hostile
