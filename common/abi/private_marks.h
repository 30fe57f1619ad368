// How davit-cc tells davit-link which of a region's captures point to a private copy that the host
// makes for each launch. The attribute is stored in users' object files.
#pragma once

namespace davit {

/// Of a kernel. It has a character for each capture.
inline constexpr const char *kPrivateCapturesAttribute = "davit-private-captures";
inline constexpr char kPrivateCapture = 'p';
inline constexpr char kOtherCapture = '-';

} // namespace davit
