// What Clang's generated code passes to the runtime. Clang 19 to 23 agree on it, but for what
// KernelArguments tells apart, and for the offload entries, which are read in
// images/offload_entries.cpp.
#pragma once

#include <cstdint>

namespace davit {

/// A place in the source. See source_text.h for reading it.
struct Ident {
  int32_t reserved[4];
  const char *text;
};

struct DeviceImageBounds {
  const char *begin;
  const char *end;
  const void *entries_begin;
  const void *entries_end;
};

/// One executable or shared library.
struct BinaryDescriptor {
  int32_t image_count;
  const DeviceImageBounds *images;
  const char *entries_begin;
  const char *entries_end;
};

namespace map {
inline constexpr uint64_t kTo = 0x1;
inline constexpr uint64_t kFrom = 0x2;
inline constexpr uint64_t kAlways = 0x4;
inline constexpr uint64_t kDelete = 0x8;
inline constexpr uint64_t kPointerAndObject = 0x10; ///< `base` is the address of the base pointer.
inline constexpr uint64_t kKernelArgument = 0x20;
inline constexpr uint64_t kReturnAddress = 0x40; ///< use_device_ptr and use_device_addr
inline constexpr uint64_t kPrivate = 0x80;
inline constexpr uint64_t kLiteral = 0x100;
inline constexpr uint64_t kImplicit = 0x200;
inline constexpr uint64_t kClose = 0x400;
inline constexpr uint64_t kPresent = 0x1000;
inline constexpr uint64_t kHold = 0x2000;
inline constexpr uint64_t kAttach = 0x4000;
inline constexpr uint64_t kNullIfAbsent = 0x8000; ///< use_device_ptr(fb_nullify:)
inline constexpr uint64_t kStrided = uint64_t{1} << 44;
inline constexpr unsigned kMemberOfShift = 48; ///< Above this: the parent's position, plus one.
} // namespace map

/// A `declare mapper`. It calls __tgt_push_mapper_component with `handle` for each of its parts.
using Mapper = void (*)(void *handle, void *base, void *begin, int64_t size, int64_t type,
                        const char *name);

/// The list items of one construct. `names` and `mappers` may be null.
struct MapArrays {
  int32_t count;
  void **bases;
  void **begins;
  const int64_t *sizes;
  const int64_t *types;
  const char *const *names;
  const Mapper *mappers;
};

struct KernelArguments {
  static constexpr uint64_t kNoWait = 1;
  static constexpr uint32_t kClang19To22 = 3;
  /// A kernel takes its launch environment last, not first, and the lists end with an item for it.
  /// On the host device, its one parameter is an array of the arguments' addresses.
  static constexpr uint32_t kClang23 = 5;

  uint32_t version;
  uint32_t count;
  void **bases;
  void **begins;
  const int64_t *sizes;
  const int64_t *types;
  const char *const *names;
  const Mapper *mappers;
  uint64_t trip_count;
  uint64_t flags;
  uint32_t teams[3];
  uint32_t threads[3];
  uint32_t group_memory_bytes;

  bool has_known_version() const { return version == kClang19To22 || version == kClang23; }
  uint32_t item_count() const { return count - (version == kClang23); }
};

/// The device number of a construct with no device clause.
inline constexpr int64_t kDefaultDevice = -1;
inline constexpr int64_t kInvalidDevice = -2;

inline constexpr uint64_t kRequiresUnifiedSharedMemory = 0x8;

} // namespace davit
