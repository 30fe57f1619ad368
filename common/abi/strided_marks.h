// How davit-cc marks a strided `target update` that it has repaired, so that the runtime takes its
// base pointer as the address of the first element. Users' binaries hold these values.
#pragma once

#include <cstdint>

namespace davit {

/// In place of the offsets of the first and the last dimension in Clang's descriptor.
inline constexpr uint64_t kFirstDimensionMark = UINT64_MAX;
inline constexpr uint64_t kLastDimensionMark = UINT64_MAX - 1;

} // namespace davit
