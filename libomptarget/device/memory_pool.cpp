#include "libomptarget/device/memory_pool.h"

#include <algorithm>
#include <bit>

namespace davit {
namespace {

constexpr size_t kGranule = DAVIT_MEMORY_ALIGNMENT;
constexpr size_t kSmallestSlab = size_t{16} << 10;
constexpr size_t kLargestSlab = size_t{2} << 20;
/// The most alignment that a piece can have.
constexpr size_t kPageBytes = 4096;

// There are four sizes of piece for each doubling, so that rounding wastes at most a fifth.
unsigned step_shift(size_t size) { return std::bit_width(std::max(size - 1, 4 * kGranule)) - 3; }
size_t class_index(size_t size) {
  return 4 * (step_shift(size) - 7) + ((size - 1) >> step_shift(size));
}
size_t piece_size(size_t size) { return ((size - 1) | ((size_t{1} << step_shift(size)) - 1)) + 1; }

char *aligned(char *address, size_t alignment) {
  return address + (-reinterpret_cast<uintptr_t>(address) & (alignment - 1));
}

} // namespace

Result<char *> MemoryPool::take(size_t size, size_t alignment) {
  Lock lock(mutex_);
  if (size > largest_piece_ || alignment > kPageBytes) {
    const size_t slack = alignment - std::min(alignment, kGranule);
    // One that may be kept is rounded up too, so that it can serve an array that grows.
    const size_t bytes =
        size <= spare_bytes_ ? piece_size(size + slack) : std::max(size, size + slack);
    const Block &block = *DAVIT_UNWRAP(take_block(bytes, lock));
    used_bytes_ += block.buffer.size();
    return aligned(block.buffer.data(), alignment);
  }
  // A piece is as aligned as its size, which stays a multiple of `alignment` when it is rounded.
  const size_t piece_bytes = piece_size(((std::max<size_t>(size, 1) - 1) | (alignment - 1)) + 1);
  std::list<Block *> &with_room = classes_[class_index(piece_bytes)].with_room;
  if (with_room.empty()) [[unlikely]]
    DAVIT_TRY(add_slab(piece_bytes, lock));

  Block &slab = *with_room.front();
  char *piece = slab.uncut;
  if (slab.idle_pieces.empty()) {
    slab.uncut += piece_bytes;
  } else {
    piece = slab.idle_pieces.back();
    slab.idle_pieces.pop_back();
  }
  if (slab.pieces_in_use++ == 0)
    idle_bytes_ -= slab.buffer.size();
  if (!slab.has_room())
    with_room.pop_front();
  used_bytes_ += piece_bytes;
  return piece;
}

Result<MemoryPool::Block *> MemoryPool::take_block(size_t size, Lock &lock) {
  if (const auto fit = idle_by_size_.lower_bound(size);
      fit != idle_by_size_.end() && fit->first - size <= size / 16) {
    Block *block = fit->second;
    idle_bytes_ -= fit->first;
    idle_.erase(block->place);
    idle_by_size_.erase(fit);
    return block;
  }
  lock.unlock();
  Buffer fresh = DAVIT_UNWRAP(source_(size));
  lock.lock();
  Block &block = blocks_[fresh.data()];
  block.buffer = std::move(fresh);
  return &block;
}

// Each slab doubles its class's memory, up to a limit that lets slabs serve any class in turn.
Status MemoryPool::add_slab(size_t piece_bytes, Lock &lock) {
  SizeClass &size_class = classes_[class_index(piece_bytes)];
  const size_t wanted = std::bit_ceil(std::max(size_class.slab_bytes, 4 * piece_bytes));
  Block &slab = *DAVIT_UNWRAP(take_block(std::clamp(wanted, kSmallestSlab, kLargestSlab), lock));
  slab.piece_bytes = piece_bytes;
  slab.first_piece = slab.uncut =
      aligned(slab.buffer.data(), std::min(piece_bytes & -piece_bytes, kPageBytes));
  slab.place = size_class.with_room.insert(size_class.with_room.begin(), &slab);
  size_class.slab_bytes += slab.buffer.size();
  idle_bytes_ += slab.buffer.size();
  return {};
}

void MemoryPool::give_back(const char *address) {
  Lock lock(mutex_);
  Block &block = *block_at(address);
  if (block.piece_bytes != 0) {
    give_back_piece(block, address);
  } else {
    used_bytes_ -= block.buffer.size();
    idle_bytes_ += block.buffer.size();
    make_idle(block);
  }
  if (const uint64_t allowed = std::min(used_bytes_ / 2 + spare_bytes_, most_idle_bytes_);
      idle_bytes_ > allowed) [[unlikely]] {
    const Blocks freed_after_unlocking = evict_down_to(allowed);
    lock.unlock();
  }
}

void MemoryPool::give_back_piece(Block &slab, const char *address) {
  std::list<Block *> &with_room = classes_[class_index(slab.piece_bytes)].with_room;
  if (!slab.has_room())
    slab.place = with_room.insert(with_room.end(), &slab);
  const auto offset = static_cast<uint32_t>(address - slab.first_piece);
  slab.idle_pieces.push_back(slab.first_piece + offset -
                             offset % static_cast<uint32_t>(slab.piece_bytes));
  used_bytes_ -= slab.piece_bytes;
  if (--slab.pieces_in_use > 0)
    return;
  idle_bytes_ += slab.buffer.size();
  // A class keeps its last slab, for a region that maps the same data again and again.
  if (with_room.size() > 1)
    retire_slab(slab);
}

void MemoryPool::retire_slab(Block &slab) {
  SizeClass &size_class = classes_[class_index(std::exchange(slab.piece_bytes, 0))];
  size_class.with_room.erase(slab.place);
  size_class.slab_bytes -= slab.buffer.size();
  slab.idle_pieces = std::vector<char *>();
  make_idle(slab);
}

void MemoryPool::make_idle(Block &block) {
  // One that could never stay goes first, and does not take the others with it.
  const bool fits = block.buffer.size() <= used_bytes_ / 2 + spare_bytes_;
  block.place = idle_.insert(fits ? idle_.end() : idle_.begin(), &block);
  block.place_by_size = idle_by_size_.emplace(block.buffer.size(), &block);
}

MemoryPool::Blocks MemoryPool::evict_down_to(uint64_t idle_bytes) {
  Blocks evicted;
  while (idle_bytes_ > idle_bytes) {
    if (idle_.empty())
      for (const SizeClass &size_class : classes_)
        for (Block *slab : std::vector(size_class.with_room.begin(), size_class.with_room.end()))
          if (slab->pieces_in_use == 0)
            retire_slab(*slab);
    const Block &oldest = *idle_.front();
    idle_.pop_front();
    idle_by_size_.erase(oldest.place_by_size);
    idle_bytes_ -= oldest.buffer.size();
    evicted.insert(blocks_.extract(oldest.buffer.data()));
  }
  last_found_ = nullptr;
  return evicted;
}

void MemoryPool::trim() {
  Lock lock(mutex_);
  const Blocks freed_after_unlocking = evict_down_to(0);
  lock.unlock();
}

MemoryPool::Block *MemoryPool::block_at(const void *address) {
  if (last_found_ && last_found_->buffer.contains(address)) [[likely]]
    return last_found_;
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin() || !std::prev(after)->second.buffer.contains(address))
    return nullptr;
  return last_found_ = &std::prev(after)->second;
}

std::span<const char> MemoryPool::extent_around(const char *address) {
  const Lock lock(mutex_);
  const Block *block = block_at(address);
  if (!block || block->piece_bytes == 0 || address < block->first_piece)
    return block ? std::span(block->buffer.data(), block->buffer.size()) : std::span<char>();
  return {address - (address - block->first_piece) % block->piece_bytes, block->piece_bytes};
}

bool MemoryPool::holds(const void *address, size_t size) {
  const Lock lock(mutex_);
  const Block *block = block_at(address);
  return block && size <= static_cast<size_t>(block->buffer.data() + block->buffer.size() -
                                              static_cast<const char *>(address));
}

} // namespace davit
