// Recycles one kind of a device's memory, since a driver's allocator costs more than a launch.
//
// Large requests get a block from the driver, and small ones a piece of a slab. What lies idle is
// at most half of what is in use, plus a fixed spare; beyond that the oldest goes back at once.
#pragma once

#include "libomptarget/device/driver_handle.h"

#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <vector>

namespace davit {

class MemoryPool {
public:
  using Source = std::function<Result<Buffer>(size_t)>;
  static constexpr size_t kLargestPiece = size_t{256} << 10;

  MemoryPool(Source source, uint64_t spare_bytes, uint64_t most_idle_bytes)
      : source_(std::move(source)), spare_bytes_(spare_bytes), most_idle_bytes_(most_idle_bytes) {}

  /// From now on every request gets a block of its own.
  void forgo_slabs() { largest_piece_ = 0; }

  /// `alignment` is a power of two.
  Result<char *> take(size_t size, size_t alignment);
  /// Takes any address within the bytes that were asked for. No work may still be using them.
  void give_back(const char *address);
  /// Returns all idle memory to the driver.
  void trim();
  /// The piece or block that holds the address; empty if there is none.
  std::span<const char> extent_around(const char *address);
  /// Whether the range lies in one of the pool's allocations from the driver.
  bool holds(const void *address, size_t size);

private:
  /// One allocation from the driver. It is a slab while `piece_bytes` is not 0.
  struct Block {
    Buffer buffer;
    size_t piece_bytes = 0;
    char *first_piece = nullptr;
    char *uncut = nullptr;
    std::vector<char *> idle_pieces;
    size_t pieces_in_use = 0;
    /// Its place among the idle blocks, or among its class's slabs that have room.
    std::list<Block *>::iterator place;
    std::multimap<size_t, Block *>::iterator place_by_size;

    bool has_room() const {
      return !idle_pieces.empty() || uncut + piece_bytes <= buffer.data() + buffer.size();
    }
  };
  struct SizeClass {
    std::list<Block *> with_room;
    size_t slab_bytes = 0; ///< Of all its slabs.
  };
  using Blocks = std::map<const void *, Block>;
  using Lock = std::unique_lock<std::mutex>;

  Result<Block *> take_block(size_t size, Lock &lock);
  Status add_slab(size_t piece_bytes, Lock &lock);
  void give_back_piece(Block &slab, const char *address);
  void retire_slab(Block &slab);
  void make_idle(Block &block);
  Blocks evict_down_to(uint64_t idle_bytes);
  Block *block_at(const void *address);

  const Source source_;
  const uint64_t spare_bytes_;
  const uint64_t most_idle_bytes_;
  size_t largest_piece_ = kLargestPiece;
  std::mutex mutex_; ///< Never held during a driver call.
  Blocks blocks_;
  Block *last_found_ = nullptr;
  std::array<SizeClass, 40> classes_;
  std::list<Block *> idle_; ///< Oldest first.
  std::multimap<size_t, Block *> idle_by_size_;
  uint64_t used_bytes_ = 0;
  uint64_t idle_bytes_ = 0; ///< Of idle blocks and empty slabs.
};

} // namespace davit
