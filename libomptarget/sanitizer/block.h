// One mapping, allocation or `declare target` variable, and which of its copies is valid where.
//
// Kernels keep the device's shadow, and checked host code marks its writes. The two meet a chunk at
// a time, and only when one side is about to use what the other may have changed. Bytes that are
// equal on both sides are never stale.
#pragma once

#include "libomptarget/device/block_copy.h"
#include "libomptarget/device/device.h"
#include "libomptarget/sanitizer/host_shadow.h"

#include <absl/functional/function_ref.h>

#include <vector>

namespace davit::sanitizer {

/// Whether two different words are the same pointer, each for its own side.
using SamePointer = absl::FunctionRef<bool(uint64_t on_host, uint64_t on_device)>;

/// The facts for a report. Its texts are never freed.
struct BlockFacts {
  enum class Kind : uint8_t { Mapping, Variable, Allocation, HostAllocation };

  Kind kind;
  uintptr_t host; ///< 0 if it has no copy there.
  uintptr_t address;
  uint64_t bytes;
  const char *name;
  const char *made_at;
  const char *ended_at = nullptr;
  const char *device_write = nullptr;
  const char *host_write = nullptr;
  const char *last_copy = nullptr;   ///< To the host.
  const char *released_at = nullptr; ///< Where `target exit data` only lowered its count.
  const char *dropped_at = nullptr;  ///< Where an earlier mapping of it ended without a copy.
};

class Block : public BlockFacts {
public:
  Block(Device &device, const BlockFacts &facts, uint32_t flags);
  Block(const Block &) = delete;

  Status start(bool has_values);
  /// Frees the shadow. True if the host's copy is left with bytes that are bad to read.
  Result<bool> end(SamePointer is_same);

  Extent extent() const;
  /// Host granules cannot be matched with those of a section that starts within one.
  bool is_followed_on_host() const { return host != 0 && host % kGranuleBytes == 0; }

  /// Before a kernel: marks what the host has changed as stale.
  Status take_host_writes(SamePointer is_same, bool looks_everywhere = false);
  void note_kernel_write(uint32_t launch, const char *site);
  uint32_t last_writing_launch() const { return written_in_; }
  /// Between the first and the last byte of `runs`, since they were last copied.
  Result<bool> has_write_of(uint32_t launch, const BlockCopy &runs) const;
  /// Once a construct's copies are done: prepares for the host's next accesses.
  void watch_host();

  bool holds(const BlockCopy &runs) const;
  /// Both are called before the copy. `runs` has offsets in place of addresses, and `is_own` holds
  /// if the other end is the host's copy.
  Status note_upload(const BlockCopy &runs, bool is_own, SamePointer is_same);
  Status note_download(const BlockCopy &runs, SamePointer is_same);
  /// Marks as stale what was uploaded from where `earlier` had dropped the device's values.
  Status inherit_dropped(const Block &earlier, const BlockCopy &runs);

  /// Makes the host's flags at this address exact.
  Status settle_at(uintptr_t host_address, SamePointer is_same);
  /// Whether only checked code can have written near this address since its flags were set.
  bool is_untouched_at(uintptr_t host_address) const;
  /// Code that is not checked has been given a pointer into one of the copies.
  void lend_host_copy(uintptr_t from);
  Status lend_device_copy(SamePointer is_same);

  Device &device;
  bool is_result_used = true; ///< Something may have read what the last kernel wrote.
  bool is_argument = false;   ///< Of that kernel.

private:
  static constexpr uint64_t kChunkBytes = 128 << 10;

  struct Chunk {
    enum State : uint8_t {
      Even,    ///< The device has nothing that the host lacks.
      Written, ///< It may have, and the host's flags do not show that yet.
      Ahead,   ///< The host's flags make it ask.
      Settled  ///< They are exact.
    };
    State state = Even;
    bool needs_hashes = false;
    bool has_bad_bytes = false;
    bool is_lent = false; ///< Its hashes are from before code that is not checked could write it.
    /// Of the host's bytes. They tell that code which is not checked has written there.
    std::vector<uint32_t> hashes;
  };

  uint64_t bytes_of(size_t chunk) const {
    return std::min(kChunkBytes, bytes - chunk * kChunkBytes);
  }
  uint64_t line_bytes() const;
  std::span<uint8_t> host_flags(size_t chunk) const;
  Result<std::vector<uint8_t>> read_shadow(uint64_t offset, uint64_t size) const;
  Status write_shadow(uint64_t offset, std::span<const uint8_t> states) const;
  Status fill(char *to, uint8_t value, uint64_t size) const;
  void hash(size_t chunk, std::span<const char> on_host);
  std::vector<bool> untouched_lines(size_t chunk) const;
  bool has_host_writes(size_t chunk) const;
  Status settle(size_t chunk, SamePointer is_same);
  Status prepare_copy(const BlockCopy &runs, bool is_upload, SamePointer is_same);
  Result<bool> has_unused_result() const;

  uint32_t flags_;
  char *shadow_ = nullptr;
  std::vector<Chunk> chunks_;
  uint32_t written_in_ = 0;
  uint64_t lent_from_ = UINT64_MAX;
  bool has_stale_ = false;
};

} // namespace davit::sanitizer
