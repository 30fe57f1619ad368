// What follows the LaunchValue::HeapBytes bytes of the heap: an index that speeds up searches, all
// zero at first. It lies outside them so that code from Davit 0.1 can share the heap.
#pragma once

#include <stdint.h>

namespace davit {

constexpr uint64_t heap_index_offset(uint64_t heap_bytes) { return (heap_bytes + 7) / 8 * 8; }
/// One bit for each KiB.
constexpr uint64_t heap_index_bytes(uint64_t heap_bytes) { return (heap_bytes >> 16) * 8 + 8; }

} // namespace davit
