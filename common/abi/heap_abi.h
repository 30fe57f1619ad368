// What follows the LaunchValue::HeapBytes bytes of the heap: an index that speeds up searches, all
// zero at first. It lies outside them so that code from Davit 0.1 can share the heap.
#pragma once

#include <stdint.h>

namespace davit {

constexpr uint64_t heap_index_offset(uint64_t heap_bytes) { return (heap_bytes + 7) / 8 * 8; }
/// One bit for each KiB.
constexpr uint64_t heap_index_bytes(uint64_t heap_bytes) { return (heap_bytes >> 16) * 8 + 8; }

/// After the index comes a word that is not 0 while -fsanitize=offload knows all of the heap's
/// blocks. Only then does the heap's shadow follow it.
constexpr uint64_t heap_shadow_offset(uint64_t heap_bytes) {
  return heap_index_offset(heap_bytes) + heap_index_bytes(heap_bytes);
}
inline constexpr uint64_t kHeapShadowHeaderBytes = 8;
/// The shadow has one byte for so many.
inline constexpr uint64_t kHeapShadowScale = 8;

/// What an allocator tells the sanitizer of some bytes.
enum class HeapUse : uint32_t { Gap, Block, Freed };

} // namespace davit
