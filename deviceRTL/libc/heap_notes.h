// How the allocators tell -fsanitize=offload where their blocks are.
#pragma once

#include "common/abi/heap_abi.h"

/// davit-link removes the calls from a program without that option.
extern "C" void __davit_sanitizer_note_heap(uint64_t address, uint64_t bytes, davit::HeapUse use);

namespace davit {

[[gnu::always_inline]] inline void note_heap(const void *begin, uint64_t bytes, HeapUse use) {
  __davit_sanitizer_note_heap(reinterpret_cast<uintptr_t>(begin), bytes, use);
}

} // namespace davit
