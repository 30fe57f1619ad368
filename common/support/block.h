// A davit_block whose two sides the calling thread can address.
#pragma once

#include <davit/plugin.h>

namespace davit {

/// The sides do not overlap.
void copy_block_on_host(const davit_block &block);

} // namespace davit
