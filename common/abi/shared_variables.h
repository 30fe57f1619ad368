// Several binaries may define one `declare target` variable, which is to have one copy on a device.
// So device code reaches each variable that it can change through a pointer, which the runtime may
// point at another image's copy.
#pragma once

namespace davit {

/// The pointer's name is the variable's, followed by this.
inline constexpr const char *kAddressSuffix = ".address";

} // namespace davit
