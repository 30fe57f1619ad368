// OpenMP's allocators. All of them draw on the device heap, whatever their memory space.
//
// The predefined ones are malloc with an alignment. One that a program makes is a record on the
// heap. Entries tell the two apart inline, so a constant predefined handle leaves only the first.
#include "deviceRTL/libc/heap_notes.h"
#include "deviceRTL/libc/pool.h"
#include "deviceRTL/thread.h"

extern "C" void *malloc(size_t size);
extern "C" void free(void *memory);

namespace davit {
namespace {

using Allocator = uintptr_t;

// The numbers of omp.h.
constexpr Allocator kNullAllocator = 0;
constexpr Allocator kDefaultAllocator = 1;
constexpr Allocator kLastPredefined = 1024;

enum class Key : int32_t {
  SyncHint = 1,
  Alignment,
  Access,
  PoolSize,
  Fallback,
  FallbackData,
  Pinned,
  Partition,
  Last = 14,
};

enum Value : uintptr_t {
  kTrue = 1,
  kContended = 3,
  kPrivate = 6,
  kDevice,
  kThread,
  kParallelTeam,
  kContentionGroup,
  kDefaultMemoryFallback,
  kNullFallback,
  kAbortFallback,
  kAllocatorFallback,
  kEnvironment,
  kInterleaved = 18,
  kAll,
  kMemorySpace = 22,
  kDefault = UINTPTR_MAX,
};

struct Trait {
  Key key;
  uintptr_t value;
};

constexpr uint64_t kNoLimit = UINT64_MAX;

/// An allocator from omp_init_allocator.
struct Custom {
  Pool pool;
  size_t alignment;
  uintptr_t access;
  Custom *next;        ///< The allocator to try when this one refuses.
  uintptr_t fallback;  ///< What to do when the last of that chain has refused.
  uint64_t references; ///< Its handle, its blocks, and allocators that fall back on it.
};

/// Lies just before each allocation.
struct Header {
  void *block;
  size_t size : 63;
  size_t has_origin : 1;
};

/// Starts each block of a Custom.
struct Origin {
  Custom *allocator;
  Account *account; ///< Null if no pool was charged.
};

// A Custom's handle is its address plus one. A handle from the host is an aligned address that
// means nothing here, so it acts as a predefined one.
DAVIT_INLINE bool is_custom(Allocator allocator) {
  return allocator > kLastPredefined && allocator % 2 != 0;
}
DAVIT_INLINE Custom *custom_of(Allocator allocator) {
  return reinterpret_cast<Custom *>(allocator - 1);
}
DAVIT_INLINE Allocator handle_of(Custom *custom) { return reinterpret_cast<Allocator>(custom) + 1; }

DAVIT_INLINE Header &header_of(void *memory) { return static_cast<Header *>(memory)[-1]; }

/// Null unless `memory` is from a Custom. A predefined `allocator` says so without a look at it.
DAVIT_INLINE Origin *origin_of(void *memory, Allocator allocator = kNullAllocator) {
  if (!memory || (allocator != kNullAllocator && !is_custom(allocator)))
    return nullptr;
  return header_of(memory).has_origin ? static_cast<Origin *>(header_of(memory).block) : nullptr;
}

DAVIT_INLINE void retain(Custom *custom) {
  __atomic_fetch_add(&custom->references, 1, __ATOMIC_RELAXED);
}

/// True if it was the last. Out of line, or davit-link would take the caller's loop for a wait.
[[gnu::noinline]] bool drop_reference(Custom *custom) {
  hardware::device_fence();
  const bool last = __atomic_fetch_sub(&custom->references, 1, __ATOMIC_RELAXED) == 1;
  hardware::device_fence();
  return last;
}

[[gnu::noinline]] void release(Custom *custom) {
  while (custom && drop_reference(custom)) {
    Custom *next = custom->next;
    custom->pool.free_accounts();
    free(custom);
    custom = next;
  }
}

DAVIT_INLINE bool within(uintptr_t value, Value first, Value last) {
  return value >= first && value <= last;
}

/// False if the trait is invalid. Those that one heap cannot honour or break have no effect.
DAVIT_INLINE bool apply(Trait trait, Custom &custom, Allocator &fallback_data) {
  const uintptr_t value = trait.value;
  if (trait.key < Key::SyncHint || trait.key > Key::Last)
    return false;
  if (value == kDefault)
    return true;
  switch (trait.key) {
  case Key::SyncHint:
    return within(value, kContended, kPrivate);
  case Key::Alignment:
    custom.alignment = value;
    return value != 0 && (value & (value - 1)) == 0;
  case Key::Access:
    custom.access = value;
    return within(value, kDevice, kContentionGroup) || value == kAll || value == kMemorySpace;
  case Key::PoolSize:
    custom.pool.limit = value;
    return static_cast<intptr_t>(value) > 0;
  case Key::Fallback:
    custom.fallback = value;
    return within(value, kDefaultMemoryFallback, kAllocatorFallback);
  case Key::FallbackData:
    fallback_data = value;
    return true;
  case Key::Pinned:
    return value <= kTrue;
  case Key::Partition:
    return within(value, kEnvironment, kInterleaved);
  default:
    return true;
  }
}

[[gnu::noinline]] Allocator create(int count, const Trait *traits) {
  Custom custom{.pool = {.limit = kNoLimit},
                .alignment = 1,
                .access = kAll,
                .fallback = kDefaultMemoryFallback,
                .references = 1};
  Allocator fallback_data = kNullAllocator;
  for (int i = 0; i < count; ++i)
    if (!apply(traits[i], custom, fallback_data))
      return kNullAllocator;
  if (custom.fallback == kAllocatorFallback) {
    if (fallback_data == kNullAllocator)
      return kNullAllocator;
    custom.next = is_custom(fallback_data) ? custom_of(fallback_data) : nullptr;
    custom.fallback = custom.next ? custom.next->fallback : kDefaultMemoryFallback;
  }
  auto *record = count < 0 ? nullptr : static_cast<Custom *>(malloc(sizeof(Custom)));
  if (!record)
    return kNullAllocator;
  if (custom.next)
    retain(custom.next);
  *record = custom;
  return handle_of(record);
}

DAVIT_INLINE void *take_from_heap(size_t alignment, size_t size, bool has_origin) {
  alignment = max(alignment, sizeof(Header));
  const size_t reserved = has_origin ? sizeof(Origin) : 0;
  if (size > SIZE_MAX - alignment - reserved)
    return nullptr;
  // malloc aligns to the header's size, so this leaves room for the header and the padding.
  char *block = static_cast<char *>(malloc(reserved + size + alignment));
  if (!block)
    return nullptr;
  char *memory = block + reserved;
  memory += alignment - reinterpret_cast<uintptr_t>(memory) % alignment;
  header_of(memory) = {block, size, has_origin};
  note_heap(block, reserved + size + alignment, HeapUse::Gap);
  note_heap(memory, size, HeapUse::Block);
  return memory;
}

/// Names the threads that share a pool's limit with this one. Outside parallel regions a thread is
/// alone in its team, even where each thread of a group plays a team.
DAVIT_INLINE uint64_t owner(uintptr_t access, uint32_t level) {
  if (!within(access, kThread, kContentionGroup))
    return 0;
  const bool with_group =
      access == kContentionGroup ? level > 0 : access == kParallelTeam && level == 1;
  return uint64_t{team_number()} * hardware::group_size() +
         (with_group ? 0 : hardware::thread_id());
}

/// The new block takes over the charge for the one that it `replaces`, if they share an account.
[[gnu::noinline]] void *take_from_custom(Custom *first, size_t alignment, size_t size,
                                         void *replaces, uint32_t level) {
  const Origin *old = origin_of(replaces);
  // After the last of the chain comes default memory, which has no limit.
  for (Custom *custom = first; custom || first->fallback == kDefaultMemoryFallback;
       custom = custom->next) {
    Account *account = nullptr;
    size_t inherited = 0;
    if (custom)
      alignment = max(alignment, custom->alignment);
    if (custom && custom->pool.limit != kNoLimit) {
      account = custom->pool.account_of(owner(custom->access, level));
      if (old && old->account == account)
        inherited = min<size_t>(size, header_of(replaces).size);
      if (!account || (size > inherited && !custom->pool.charge(*account, size - inherited)))
        continue;
    }
    if (void *memory = take_from_heap(alignment, size, true)) {
      *static_cast<Origin *>(header_of(memory).block) = {first, account};
      retain(first);
      return memory;
    }
    if (account)
      account->refund(size - inherited);
    if (!custom)
      break;
  }
  return nullptr;
}

DAVIT_INLINE void *allocate(size_t alignment, size_t size, Allocator allocator,
                            void *replaces = nullptr) {
  if (size == 0)
    return nullptr;
  if (allocator == kNullAllocator)
    allocator = this_thread().controls.allocator;
  if (!is_custom(allocator))
    return take_from_heap(alignment, size, false);
  Custom *custom = custom_of(allocator);
  void *memory = take_from_custom(custom, alignment, size, replaces, this_thread().level);
  if (!memory && custom->fallback == kAbortFallback) {
    fail("an allocator whose fallback is abort_fb has no room; raise its pool_size or "
         "LIBOMPTARGET_HEAP_SIZE");
    __davit_stop_thread();
  }
  return memory;
}

[[gnu::noinline]] void give_to_custom(void *memory, size_t kept) {
  const Header header = header_of(memory);
  const Origin origin = *static_cast<Origin *>(header.block);
  header_of(memory).has_origin = false; // Freeing it again is then left for the heap to report.
  free(header.block);
  if (origin.account)
    origin.account->refund(header.size - kept);
  release(origin.allocator);
}

/// `kept` bytes stay charged, for the block that replaces this one.
DAVIT_INLINE void give_back(void *memory, Allocator allocator, size_t kept = 0) {
  if (origin_of(memory, allocator))
    give_to_custom(memory, kept);
  else
    free(header_of(memory).block);
}

/// For variables, whose users cannot test for failure.
DAVIT_INLINE void *required(void *memory, size_t size) {
  if (!memory && size)
    fail("the device heap has no room for a variable; raise LIBOMPTARGET_HEAP_SIZE");
  return memory;
}

} // namespace

DAVIT_ENTRY Allocator omp_init_allocator(uintptr_t, int count, const Trait *traits) {
  return create(count, traits);
}

DAVIT_ENTRY void omp_destroy_allocator(Allocator allocator) {
  if (is_custom(allocator))
    release(custom_of(allocator));
}

DAVIT_ENTRY Allocator omp_get_default_allocator() { return this_thread().controls.allocator; }
DAVIT_ENTRY void omp_set_default_allocator(Allocator allocator) {
  this_thread().controls.allocator = allocator;
}

DAVIT_ENTRY void *omp_aligned_alloc(size_t alignment, size_t size, Allocator allocator) {
  return allocate(alignment, size, allocator);
}

DAVIT_ENTRY void *omp_alloc(size_t size, Allocator allocator) {
  return allocate(1, size, allocator);
}

DAVIT_ENTRY void *omp_aligned_calloc(size_t alignment, size_t count, size_t size,
                                     Allocator allocator) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes))
    bytes = SIZE_MAX; // Refused like any request that is too large.
  void *memory = allocate(alignment, bytes, allocator);
  return memory ? __builtin_memset(memory, 0, bytes) : nullptr;
}

DAVIT_ENTRY void *omp_calloc(size_t count, size_t size, Allocator allocator) {
  return omp_aligned_calloc(1, count, size, allocator);
}

DAVIT_ENTRY void omp_free(void *memory, Allocator allocator) {
  if (memory)
    give_back(memory, allocator);
}

DAVIT_ENTRY void *omp_realloc(void *old, size_t size, Allocator allocator,
                              Allocator old_allocator) {
  const Origin *origin = origin_of(old, old_allocator);
  if (old && allocator == kNullAllocator)
    allocator = origin ? handle_of(origin->allocator) : kDefaultAllocator;
  void *memory = allocate(1, size, allocator, origin ? old : nullptr);
  if (!old || (!memory && size != 0))
    return memory;
  const size_t common = min<size_t>(size, header_of(old).size);
  if (memory)
    __builtin_memcpy(memory, old, common);
  const Origin *successor = origin ? origin_of(memory) : nullptr;
  give_back(old, old_allocator, successor && successor->account == origin->account ? common : 0);
  return memory;
}

// Every team runs a kernel's prologue, so each makes and destroys an allocator of its own.
DAVIT_ENTRY Allocator __kmpc_init_allocator(int32_t, uintptr_t, int count, const Trait *traits) {
  return create(count, traits);
}
DAVIT_ENTRY void __kmpc_destroy_allocator(int32_t, Allocator allocator) {
  omp_destroy_allocator(allocator);
}
/// For a variable under `allocate`. Null if the allocator has no traits, so that the stack will do.
DAVIT_ENTRY void *__davit_allocate_variable(size_t alignment, size_t size, Allocator allocator) {
  if (allocator == kNullAllocator)
    allocator = this_thread().controls.allocator;
  return is_custom(allocator) ? required(allocate(alignment, size, allocator), size) : nullptr;
}
DAVIT_ENTRY void *__kmpc_aligned_alloc(int32_t, size_t alignment, size_t size,
                                       Allocator allocator) {
  return required(allocate(alignment, size, allocator), size);
}
DAVIT_ENTRY void *__kmpc_alloc(int32_t, size_t size, Allocator allocator) {
  return required(allocate(1, size, allocator), size);
}
DAVIT_ENTRY void __kmpc_free(int32_t, void *memory, Allocator allocator) {
  omp_free(memory, allocator);
}

DAVIT_ENTRY void *llvm_omp_target_dynamic_shared_alloc() {
  return reinterpret_cast<void *>(launch_value(LaunchValue::GroupMemory));
}
DAVIT_ENTRY void *llvm_omp_get_dynamic_shared() { return llvm_omp_target_dynamic_shared_alloc(); }

} // namespace davit
