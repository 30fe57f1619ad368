// What keeps a linker that knows nothing of device code from making a program without its kernels.
#pragma once

namespace davit {

/// Each object with target regions or device variables refers to this hidden symbol, and only
/// davit-ld defines it. Its name is all that another linker's message can say of the remedy.
inline constexpr const char *kLinkMarker =
    "device_code_must_be_linked_by_davit_cc_or_with_pkg_config_libs_davit";

} // namespace davit
