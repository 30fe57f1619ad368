// OpenMP's allocators. All of them draw on the device heap, and alignment is the one trait kept.
#include "deviceRTL/thread.h"

extern "C" void *malloc(size_t size);
extern "C" void free(void *memory);

namespace davit {
namespace {

using Allocator = uintptr_t;

struct Trait {
  int32_t key;
  uintptr_t value;
};

/// Lies just before each allocation.
struct Header {
  void *block;
  size_t size;
};

// An allocator made on the device is this number plus the logarithm of its alignment. It lies above
// the predefined handles and below any address that a handle made on the host could be.
constexpr Allocator kFirstCustom = 0x200;
constexpr int32_t kAlignmentTrait = 2;

DAVIT_INLINE size_t alignment_of(Allocator allocator) {
  if (allocator == 0)
    allocator = this_thread().controls.allocator;
  return allocator - kFirstCustom < 64 ? size_t{1} << (allocator - kFirstCustom) : 1;
}

DAVIT_INLINE Header &header_of(void *memory) { return static_cast<Header *>(memory)[-1]; }

void *allocate(size_t alignment, size_t size) {
  alignment = max(alignment, sizeof(Header));
  if (size == 0 || size > SIZE_MAX - alignment)
    return nullptr;
  // malloc aligns to the header's size, so this leaves room for the header and the padding.
  char *block = static_cast<char *>(malloc(size + alignment));
  if (!block)
    return nullptr;
  char *memory = block + (alignment - reinterpret_cast<uintptr_t>(block) % alignment);
  header_of(memory) = {block, size};
  return memory;
}

/// For variables, whose users cannot test for failure.
DAVIT_INLINE void *required(void *memory, size_t size) {
  if (!memory && size)
    fail("the device heap has no room for a variable; raise LIBOMPTARGET_HEAP_SIZE");
  return memory;
}

} // namespace

DAVIT_ENTRY Allocator omp_init_allocator(uintptr_t, int count, const Trait *traits) {
  Allocator allocator = kFirstCustom;
  for (int i = 0; i < count; ++i)
    if (traits[i].key == kAlignmentTrait && traits[i].value != UINTPTR_MAX)
      allocator = kFirstCustom + __builtin_ctzl(traits[i].value);
  return allocator;
}

DAVIT_ENTRY void omp_destroy_allocator(Allocator) {}
DAVIT_ENTRY Allocator omp_get_default_allocator() { return this_thread().controls.allocator; }
DAVIT_ENTRY void omp_set_default_allocator(Allocator allocator) {
  this_thread().controls.allocator = allocator;
}

DAVIT_ENTRY void *omp_aligned_alloc(size_t alignment, size_t size, Allocator allocator) {
  return allocate(max(alignment, alignment_of(allocator)), size);
}

DAVIT_ENTRY void *omp_alloc(size_t size, Allocator allocator) {
  return omp_aligned_alloc(1, size, allocator);
}

DAVIT_ENTRY void *omp_aligned_calloc(size_t alignment, size_t count, size_t size,
                                     Allocator allocator) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes))
    return nullptr;
  void *memory = omp_aligned_alloc(alignment, bytes, allocator);
  return memory ? __builtin_memset(memory, 0, bytes) : nullptr;
}

DAVIT_ENTRY void *omp_calloc(size_t count, size_t size, Allocator allocator) {
  return omp_aligned_calloc(1, count, size, allocator);
}

DAVIT_ENTRY void omp_free(void *memory, Allocator) {
  if (memory)
    free(header_of(memory).block);
}

DAVIT_ENTRY void *omp_realloc(void *old, size_t size, Allocator allocator, Allocator) {
  void *memory = omp_alloc(size, allocator);
  if (old && memory)
    __builtin_memcpy(memory, old, min(size, header_of(old).size));
  if (memory || size == 0)
    omp_free(old, 0);
  return memory;
}

DAVIT_ENTRY Allocator __kmpc_init_allocator(int32_t, uintptr_t space, int count,
                                            const Trait *traits) {
  return omp_init_allocator(space, count, traits);
}
DAVIT_ENTRY void __kmpc_destroy_allocator(int32_t, Allocator) {}
DAVIT_ENTRY void *__kmpc_aligned_alloc(int32_t, size_t alignment, size_t size,
                                       Allocator allocator) {
  return required(omp_aligned_alloc(alignment, size, allocator), size);
}
DAVIT_ENTRY void *__kmpc_alloc(int32_t, size_t size, Allocator allocator) {
  return required(omp_alloc(size, allocator), size);
}
DAVIT_ENTRY void __kmpc_free(int32_t, void *memory, Allocator) { omp_free(memory, 0); }

// Only variable-length arrays get here: davit-link places the variables whose size it knows.
DAVIT_ENTRY void *__kmpc_alloc_shared(size_t size) { return required(malloc(size), size); }
DAVIT_ENTRY void __kmpc_free_shared(void *memory, size_t) { free(memory); }

DAVIT_ENTRY void *llvm_omp_target_dynamic_shared_alloc() {
  return launch_pointer<void>(LaunchValue::GroupMemory);
}
DAVIT_ENTRY void *llvm_omp_get_dynamic_shared() { return llvm_omp_target_dynamic_shared_alloc(); }

} // namespace davit
