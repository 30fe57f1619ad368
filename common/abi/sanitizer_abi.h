// What code built with -fsanitize=offload and the runtime agree on. docs/sanitizer.md has the
// design. Device code includes this, so it needs no library.
#pragma once

#include <stdint.h>

namespace davit::sanitizer {

/// Memory is tracked in granules, each with one byte of shadow.
inline constexpr uint64_t kGranuleBytes = 4;

/// Describes an access.
enum AccessBits : uint32_t {
  kReads = 1 << 0,
  kWrites = 1 << 1,
  kAtomic = 1 << 2,
  kStoresConstant = 1 << 3,
  kOnlyCopies = 1 << 4, ///< It is a part of a struct's copy, and may be padding.
  kCannotRace = 1 << 5,
  kValueIsUsed = 1 << 6,   ///< It stores a value that the thread also goes on with.
  kBaseIsWritten = 1 << 7, ///< Its function also writes through the same base pointer.
  kIsOwn = 1 << 8 ///< On a GPU: it is the program's, and not the allocator's or another library's.
};

/// The higher bits tell apart the accesses of one line.
inline constexpr uint32_t kOrdinalShift = 9;

/// The shadow of device memory. Its high half is a tag: for kStale the bytes that differ from the
/// host's, and for kWritten the launch.
enum DeviceShadow : uint8_t {
  kUnwritten = 0,
  kCopied = 1,
  kStale = 2,
  kWritten = 4,
  kReadSince = 8 ///< With kWritten: the same launch read the value.
};

/// Fills new device memory, also under DAVIT_STRICT: a huge negative number of any type. Unwritten
/// memory that holds something else was written by a library.
inline constexpr uint8_t kPoisonByte = 0xfb;

/// A row of a device's table. Rows are sorted, and the first is empty and at address 0.
struct Extent {
  enum Flags : uint32_t {
    kGuarded = 1,     ///< kGuardBytes on each side belong to nothing else.
    kEnded = 2,       ///< It was unmapped or freed, and has not been used again.
    kHostPointer = 4, ///< It is empty, and stands for a pointer to the host's memory.
    kOpenEnded = 8    ///< It lies in a larger struct that kernels may use.
  };

  uint64_t begin;
  uint64_t bytes;
  uint64_t usable_bytes; ///< 0 once it has ended.
  uint64_t shadow;       ///< The word before it is the last launch that wrote.
  uint32_t flags;
};

inline constexpr uint32_t kGuardBytes = 512;

/// Of a race, the access that came first.
struct OtherAccess {
  uint16_t thread;
  uint8_t is_teammate;
  uint8_t has_site;
  int32_t site_distance; ///< From the finding's own.
};

/// Of an access near a block of the heap.
struct PlaceInBlock {
  int32_t offset;
  uint32_t block_bytes; ///< 0 if no block was found.
};

/// A site's text is "file:line", or empty. This and the name of a shared variable may follow.
inline constexpr char kBeforeVariable = '\n';

struct Finding {
  enum Kind : uint32_t {
    kNone,
    kFirstWrite, ///< No mistake: the launch has written this extent.
    kStaleRead,
    kUnwrittenRead,
    kOutOfBounds,
    kUseAfterEnd,
    kHostPointerUse,
    kUnknownAddress, ///< The host decides.
    kRace,
    kOutsideHeapBlock,
    kFreedHeapBlock
  };
  static constexpr uint32_t kSiteBytes = 204;

  uint64_t address;
  uint64_t detail; ///< An OtherAccess, a PlaceInBlock, or else the base pointer.
  uint64_t bytes;
  Kind kind;
  uint32_t extent; ///< Its row, or 0.
  uint32_t access;
  uint32_t team;
  uint32_t thread;
  char site[kSiteBytes]; ///< A copy, since a fault takes the device's.
  char other_site[kSiteBytes];
};

/// In host memory, so that it outlives a fault. The host empties it after each launch.
struct Log {
  static constexpr uint32_t kCapacity = 1024;

  uint32_t has_run;
  uint32_t has_allocated; ///< The host device has called an allocator.
  Finding findings[kCapacity];
};

inline constexpr uint32_t kRaceSlotBits = 20;
/// After its slots come these words, for the sites of accesses to variables that are in no extent.
inline constexpr uint32_t kRaceSites = 1 << 16;
/// The table of races is cleared before a launch whose number this divides.
inline constexpr uint32_t kLaunchesPerClearing = 8;

/// What LaunchValue::Sanitizer points to. The host writes it before each launch.
struct Launch {
  static constexpr uint32_t kSeenSlots = 256;
  static constexpr uint32_t kTeamSlots = 256;

  uint64_t extents;
  uint64_t races; ///< 2^kRaceSlotBits + kRaceSites words.
  uint64_t log;
  uint32_t extent_count;
  uint32_t number;           ///< From 1.
  uint64_t host_heap_shadow; ///< For the host device, whose heap is all of memory; or 0.
  /// A GPU's heap, or 0. The kernel for which it is made fills these in itself.
  uint64_t heap, heap_bytes;
  uint32_t finding_count;
  uint32_t refusal_count;
  /// Hashes of the findings so far. Unknown addresses are many, so they have the second table.
  uint32_t seen[2][kSeenSlots];
  /// For the teams in which a thread may have waited for another's, the first barrier after that.
  /// It counts down from the last epoch.
  uint32_t synchronised_teams[kTeamSlots];
};

/// In an image for the host device, it holds LaunchValue::Sanitizer.
inline constexpr const char *kLaunchVariable = "__davit_sanitizer_launch";

/// The shadow of host memory is at `__tgt_sanitizer_shadow + address / kGranuleBytes`, for the
/// lower bits of the address. Code calls the runtime if it finds one of these bits there.
inline constexpr uint32_t kHostAddressBits = 47;
inline constexpr uint8_t kCallOnRead = 0xf2;
inline constexpr uint8_t kCallOnWrite = 0xf3;

/// One place in host code. In device code a place is only its text, in whole words of 4 bytes that
/// end with a null.
struct HostSite {
  const char *text;
  uint32_t access;
  uint32_t is_reported;
  const char *lasting_text; ///< Null, or the runtime's copy.
};

} // namespace davit::sanitizer
