// Whether NVIDIA's driver can tell how much stack a piece of PTX or a cubin needs.
#pragma once

#include <davit/plugin.h>

namespace davit {

/// True for PTX with a cycle of calls, a call through a pointer or `alloca`, and for a cubin in
/// which NVIDIA's linker found a kernel that recurses. A cubin keeps no mark of `alloca`.
bool has_dynamic_stack(const davit_code &code);

} // namespace davit
