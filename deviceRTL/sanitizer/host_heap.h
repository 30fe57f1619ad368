// The blocks that the host device's checked code takes from the process's own allocators.
#pragma once

#include "deviceRTL/sanitizer/heap.h"

namespace davit::sanitizer {

void start_host_heap(const Launch &launch);
void finish_host_heap();
/// Whether to make an access that is in no extent.
bool check_host_heap(const Access &access, uint64_t base);

/// Takes the block from the program. `deallocate` is called later, with `argument` too.
struct Release {
  void *block;
  void (*deallocate)(void *block, uintptr_t argument);
  uintptr_t argument;
};
/// False if the block is not known, and is for the caller to free.
bool release_later(const Release &release, bool is_of_libomp, const Access &access);

} // namespace davit::sanitizer
