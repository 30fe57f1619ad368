// How the checks reach device memory, and leave their findings for the host.
#pragma once

#include "common/abi/sanitizer_abi.h"

#if defined(__NVPTX__) || defined(__AMDGPU__) || defined(__SPIRV__)
#define DAVIT_GLOBAL [[clang::address_space(1)]]
#else
#define DAVIT_GLOBAL
#endif

namespace davit::sanitizer {

template <class T> using Global = T DAVIT_GLOBAL;

template <class T> [[gnu::always_inline]] inline Global<T> *at(uint64_t address) {
  return reinterpret_cast<Global<T> *>(address);
}

/// A thread's progress: how many barriers it has passed, and these flags.
enum Clock : uint32_t {
  kLastEpoch = 255, ///< The count stops here, and teammates are no longer compared.
  /// It may have waited for another thread elsewhere than at a barrier.
  kSynchronised = 1 << 8,
  kAlone = 1 << 9 ///< It runs before or after all others.
};

/// One access, and who makes it.
struct Access {
  uint64_t launch;
  uint64_t address;
  uint64_t bytes;
  uint64_t site;
  uint32_t bits;
  uint32_t team;
  uint32_t thread;
  uint32_t clock;
};

inline uint32_t add(Global<uint32_t> *word, uint32_t amount) {
  return __scoped_atomic_fetch_add(word, amount, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

[[gnu::always_inline]] inline uint32_t load(Global<uint32_t> *word) {
  return __scoped_atomic_load_n(word, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

/// Counts one more bad access. A loop that searches memory would not end if its reads were refused
/// for ever.
[[gnu::always_inline]] inline bool has_refused_too_often(uint64_t launch) {
  constexpr uint32_t kMostRefusals = 1 << 30;
  Global<uint32_t> *count = &at<Launch>(launch)->refusal_count;
  return *count >= kMostRefusals || add(count, 1) >= kMostRefusals;
}

/// A slot of Launch::seen has this bit once its finding is in the log.
inline constexpr uint32_t kIsLogged = 1;

/// The slot for such findings, which the first to come takes. Null if there is no room.
[[gnu::always_inline]] inline Global<uint32_t> *slot_for(Global<uint32_t> *seen, uint64_t key,
                                                         bool &is_first) {
  constexpr uint32_t kMostProbes = 16;
  const uint32_t hash = (static_cast<uint32_t>(key * 0x9e37'79b9'7f4a'7c15 >> 32) | 3) - kIsLogged;
#pragma nounroll
  for (uint32_t probe = 0; probe < kMostProbes; ++probe) {
    Global<uint32_t> *slot = &seen[((hash >> 24) + probe) % Launch::kSeenSlots];
    uint32_t found = *slot;
    is_first = found == 0 &&
               __scoped_atomic_compare_exchange_n(slot, &found, hash, false, __ATOMIC_RELAXED,
                                                  __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    if (is_first || (found & ~kIsLogged) == hash)
      return slot;
  }
  return nullptr;
}

/// By words, since each store crosses the bus.
[[gnu::always_inline]] inline void copy_site(volatile Global<char> *to, uint64_t site) {
  auto *words = reinterpret_cast<volatile Global<uint32_t> *>(to);
  const Global<uint32_t> *text = at<uint32_t>(site);
#pragma nounroll
  do
    *words++ = *text;
  while (*text++ >> 24);
}

[[gnu::always_inline]] inline void append(const Access &access, uint32_t kind, uint32_t extent,
                                          uint64_t detail) {
  Global<Launch> *launch = at<Launch>(access.launch);
  const uint32_t index = add(&launch->finding_count, 1);
  if (index >= Log::kCapacity)
    return;
  volatile Global<Finding> *finding = &at<Log>(launch->log)->findings[index];
  finding->address = access.address;
  finding->detail = detail;
  finding->bytes = access.bytes;
  finding->extent = extent;
  finding->access = access.bits;
  finding->team = access.team;
  finding->thread = access.thread;
  copy_site(finding->site, access.site);
  if (const auto other = __builtin_bit_cast(OtherAccess, detail);
      kind == Finding::kRace && other.has_site)
    copy_site(finding->other_site, access.site + other.site_distance);
  finding->kind = static_cast<Finding::Kind>(kind);
#ifdef __NVPTX__
  if (kind == Finding::kUnknownAddress)
    __nvvm_membar_sys();
#endif
}

[[gnu::noinline, gnu::cold]] inline void log_once(uint64_t launch, uint64_t address, uint64_t bytes,
                                                  uint64_t site, uint32_t bits, uint32_t team,
                                                  uint32_t thread, uint32_t kind, uint32_t extent,
                                                  uint64_t detail) {
  // The first thread is likely to show where an array starts, so it is heard apart.
  const bool is_unknown = kind == Finding::kUnknownAddress;
  const uint64_t key =
      site << 16 ^ (is_unknown ? bits >> kOrdinalShift << 1 | ((team | thread) == 0) : kind);
  bool is_first = kind == Finding::kFirstWrite;
  Global<uint32_t> *slot =
      is_first ? nullptr : slot_for(at<Launch>(launch)->seen[is_unknown], key, is_first);
  if (is_first) {
    append({launch, address, bytes, site, bits, team, thread}, kind, extent, detail);
    if (slot)
      add(slot, kIsLogged);
  }
  // The access may be about to fault, which would end the thread that is still writing.
  constexpr uint32_t kMostLooks = 1 << 14;
  if (is_unknown && slot && !(*slot & kIsLogged)) {
#pragma nounroll
    for (uint32_t looks = 0; looks < kMostLooks && !(load(slot) & kIsLogged); ++looks) {
    }
  }
}

[[gnu::always_inline]] inline void log(const Access &access, Finding::Kind kind, uint32_t extent,
                                       uint64_t detail = 0) {
  log_once(access.launch, access.address, access.bytes, access.site, access.bits, access.team,
           access.thread, kind, extent, detail);
}

} // namespace davit::sanitizer
