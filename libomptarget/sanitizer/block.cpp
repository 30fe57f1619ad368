#include "libomptarget/sanitizer/block.h"

#include "libomptarget/process/host_memory.h"

#include <algorithm>
#include <cstring>

namespace davit::sanitizer {
namespace {

using host_shadow::bad;
using host_shadow::bad_bytes;
using host_shadow::kAsk;
using host_shadow::kWatched;
using host_shadow::Reason;
using host_shadow::reason_of;

/// Room before the shadow, for the launch that last wrote.
constexpr uint64_t kHeaderBytes = 16;

uint64_t granules_in(uint64_t bytes) { return (bytes + kGranuleBytes - 1) / kGranuleBytes; }

uint32_t hash_of(std::span<const char> line) {
  uint64_t hash = 0;
  for (size_t at = 0; at < line.size(); at += sizeof hash) {
    uint64_t word = 0;
    if (line.size() - at >= sizeof word)
      std::memcpy(&word, &line[at], sizeof word);
    else if (line.size() - at == kGranuleBytes)
      std::memcpy(&word, &line[at], kGranuleBytes);
    else
      std::memcpy(&word, &line[at], line.size() - at);
    hash = (std::rotl(hash, 29) ^ word) * 0x9e37'79b9'7f4a'7c15;
  }
  return hash >> 32;
}

std::vector<uint32_t> hashes_of(std::span<const char> bytes, uint64_t line) {
  std::vector<uint32_t> hashes((bytes.size() + line - 1) / line);
  for (uint64_t at = 0; at < bytes.size(); at += line)
    hashes[at / line] = hash_of(bytes.subspan(at, std::min(line, bytes.size() - at)));
  return hashes;
}

uint8_t differing_bytes(std::span<const char> one, std::span<const char> other, uint64_t at) {
  uint8_t mask = 0;
  for (uint64_t byte = at; byte < std::min(at + kGranuleBytes, one.size()); ++byte)
    mask |= (one[byte] != other[byte]) << (byte - at);
  return mask;
}

uint64_t word_around(std::span<const char> bytes, uint64_t at, uintptr_t address) {
  uint64_t word = 0;
  if (const uint64_t start = at - (address + at) % sizeof word;
      start <= at && start + sizeof word <= bytes.size())
    std::memcpy(&word, &bytes[start], sizeof word);
  return word;
}

bool is_host_address(uint64_t word) {
  return word >> 16 && !(word >> kHostAddressBits) && !read_host_memory(word, 1).empty();
}

bool are_all_readable(std::span<const uint8_t> states) {
  uint8_t least = UINT8_MAX;
  for (const uint8_t state : states)
    least = std::min<uint8_t>(least, state & (kCopied | kWritten));
  return least != 0;
}

uint64_t offset_of(const char *run) { return reinterpret_cast<uintptr_t>(run); }

uint64_t extent_of(const BlockCopy &runs) {
  uint64_t extent = runs.run_bytes;
  for (const BlockCopy::Dimension &dimension : runs.dimensions)
    extent += (dimension.count - 1) * dimension.to_stride;
  return extent;
}

} // namespace

Block::Block(Device &owner, const BlockFacts &facts, uint32_t flags)
    : BlockFacts(facts), device(owner), flags_(flags),
      chunks_(is_followed_on_host() ? (bytes + kChunkBytes - 1) / kChunkBytes : 0) {}

Status Block::fill(char *to, uint8_t value, uint64_t size) const {
  QueueLease lease(*device.opened());
  DAVIT_TRY(DAVIT_UNWRAP(lease.get())->fill(to, value, size));
  return lease.finish();
}

Status Block::start(bool has_values) {
  const uint64_t size = kHeaderBytes + granules_in(bytes);
  shadow_ = DAVIT_UNWRAP(device.opened()->memory.borrow(size)) + kHeaderBytes;
  DAVIT_TRY(fill(shadow_ - kHeaderBytes, has_values ? kCopied : kUnwritten, size));
  if (!has_values)
    DAVIT_TRY(fill(reinterpret_cast<char *>(address), kPoisonByte, bytes));
  // A variable has been watched since the program started.
  if (is_followed_on_host() && kind != Kind::Variable)
    for (uint8_t &flags : host_shadow::of(host, bytes))
      flags = (bad_bytes(flags) ? flags : flags & kAsk) | kWatched;
  return {};
}

Extent Block::extent() const {
  return {address, bytes, ended_at ? 0 : bytes, reinterpret_cast<uintptr_t>(shadow_),
          flags_ | (ended_at ? Extent::kEnded : 0)};
}

/// In a small block the host may well write one variable and read its neighbour.
uint64_t Block::line_bytes() const { return bytes <= 8 * kChunkBytes ? kGranuleBytes : 64; }

std::span<uint8_t> Block::host_flags(size_t chunk) const {
  return host_shadow::of(host + chunk * kChunkBytes, bytes_of(chunk));
}

Result<std::vector<uint8_t>> Block::read_shadow(uint64_t offset, uint64_t size) const {
  std::vector<uint8_t> states(granules_in(offset % kGranuleBytes + size));
  DAVIT_TRY(read_device(*device.opened(), states.data(), shadow_ + offset / kGranuleBytes,
                        states.size()));
  return states;
}

Status Block::write_shadow(uint64_t offset, std::span<const uint8_t> states) const {
  return write_device(*device.opened(), shadow_ + offset / kGranuleBytes, states.data(),
                      states.size());
}

void Block::hash(size_t chunk, std::span<const char> on_host) {
  chunks_[chunk].hashes = hashes_of(on_host, line_bytes());
  chunks_[chunk].needs_hashes = false;
}

bool Block::is_untouched_at(uintptr_t host_address) const {
  const uint64_t offset = host_address - host;
  const uint64_t start = offset - offset % line_bytes();
  const std::vector<uint32_t> &hashes = chunks_[offset / kChunkBytes].hashes;
  return offset < lent_from_ && !hashes.empty() &&
         hashes[offset % kChunkBytes / line_bytes()] ==
             hash_of(read_host_memory(host + start, std::min(line_bytes(), bytes - start)));
}

std::vector<bool> Block::untouched_lines(size_t chunk) const {
  const std::vector<uint32_t> &before = chunks_[chunk].hashes;
  const std::vector<uint32_t> now =
      hashes_of(read_host_memory(host + chunk * kChunkBytes, bytes_of(chunk)), line_bytes());
  std::vector<bool> is_same(kChunkBytes / line_bytes());
  for (size_t line = 0; line < std::min(before.size(), now.size()); ++line)
    is_same[line] = before[line] == now[line];
  return is_same;
}

bool Block::holds(const BlockCopy &runs) const {
  return extent_of(runs) <= bytes - offset_of(runs.to);
}

bool Block::has_host_writes(size_t chunk) const {
  uint8_t writes = 0;
  for (const uint8_t flags : host_flags(chunk))
    writes |= host_shadow::writes_in(flags);
  return writes;
}

Status Block::settle(size_t index, SamePointer is_same) {
  Chunk &chunk = chunks_[index];
  const uint64_t start = index * kChunkBytes;
  const std::span<uint8_t> flags = host_flags(index);
  const std::vector<char> on_host = read_host_memory(host + start, bytes_of(index));
  if (on_host.empty()) {
    std::ranges::fill(flags, 0);
    chunk = {};
    return {};
  }
  std::vector<char> on_device(on_host.size());
  DAVIT_TRY(read_device(*device.opened(), on_device.data(),
                        reinterpret_cast<char *>(address + start), on_device.size()));
  std::vector<uint8_t> states = DAVIT_UNWRAP(read_shadow(start, on_host.size()));
  const std::vector<uint32_t> old_hashes =
      chunk.needs_hashes ? std::vector<uint32_t>() : chunk.hashes;
  hash(index, on_host);

  bool has_written = false;
  chunk.has_bad_bytes = false;
  for (size_t granule = 0; granule < states.size(); ++granule) {
    const uint64_t at = granule * kGranuleBytes;
    uint8_t &state = states[granule];
    const uint64_t line = at / line_bytes();
    const bool is_changed = !old_hashes.empty() && old_hashes[line] != chunk.hashes[line];
    const bool is_touched = start + at >= lent_from_ || is_changed;
    const uint8_t marks = host_shadow::writes_in(flags[granule]);
    const uint8_t writes = !marks && chunk.is_lent && is_changed ? host_shadow::kWrotePart : marks;
    uint8_t differs = writes || state & kWritten ? differing_bytes(on_host, on_device, at) : 0;
    if (differs) {
      const uint64_t hosts = word_around(on_host, at, host);
      const uint64_t devices = word_around(on_device, at, host);
      // Each side constructs its own variables, with pointers to its own tables and literals.
      if (is_same(hosts, devices) || (kind == Kind::Variable && devices && is_host_address(hosts)))
        differs = 0;
    }
    if (writes)
      host_write = marks ? host_shadow::last_write_at(host + start + at) : "a call of a library";
    if (state & kWritten ? writes == host_shadow::kWroteWhole : writes && state != kUnwritten)
      state = differs ? differs << 4 | kStale : kCopied;
    else if (state & kWritten && (writes || is_touched))
      state = kCopied;
    has_stale_ |= state & kStale;
    has_written |= state & kWritten;

    const Reason reason = reason_of(flags[granule]);
    const bool stays_bad = bad_bytes(flags[granule]) && reason != Reason::DeviceIsAhead &&
                           !(reason == Reason::Overwritten && is_touched);
    flags[granule] = kWatched | (state & kWritten ? bad(differs, Reason::DeviceIsAhead)
                                 : stays_bad      ? flags[granule] & ~kAsk
                                                  : 0);
    chunk.has_bad_bytes |= bad_bytes(flags[granule]) != 0;
  }
  chunk.is_lent = false;
  chunk.state = has_written ? Chunk::Settled : Chunk::Even;
  return write_shadow(start, states);
}

Status Block::settle_at(uintptr_t host_address, SamePointer is_same) {
  const size_t chunk = (host_address - host) / kChunkBytes;
  const Chunk::State state = chunks_[chunk].state;
  return state == Chunk::Ahead ? settle(chunk, is_same) : Status();
}

Status Block::take_host_writes(SamePointer is_same, bool looks_everywhere) {
  for (size_t chunk = 0; chunk < chunks_.size(); ++chunk)
    if (chunks_[chunk].is_lent ||
        (chunks_[chunk].state != Chunk::Even &&
         chunk * kChunkBytes + bytes_of(chunk) > lent_from_) ||
        ((looks_everywhere ||
          host_shadow::may_have_writes(host + chunk * kChunkBytes, bytes_of(chunk))) &&
         has_host_writes(chunk)))
      DAVIT_TRY(settle(chunk, is_same));
  lent_from_ = UINT64_MAX;
  return {};
}

void Block::note_kernel_write(uint32_t launch, const char *site) {
  written_in_ = launch;
  device_write = site;
  is_result_used = false;
  for (Chunk &chunk : chunks_)
    if (chunk.state != Chunk::Ahead) {
      chunk.needs_hashes |= chunk.state == Chunk::Even && !chunk.has_bad_bytes;
      chunk.state = Chunk::Written;
    }
}

Result<bool> Block::has_write_of(uint32_t launch, const BlockCopy &runs) const {
  const auto written = static_cast<uint8_t>(launch << 4 | kWritten);
  return std::ranges::any_of(DAVIT_UNWRAP(read_shadow(offset_of(runs.to), extent_of(runs))),
                             [&](uint8_t state) { return (state & ~kReadSince) == written; });
}

void Block::watch_host() {
  for (size_t index = 0; index < chunks_.size(); ++index) {
    Chunk &chunk = chunks_[index];
    if (chunk.needs_hashes || (chunk.state == Chunk::Written && chunk.hashes.empty()))
      hash(index, read_host_memory(host + index * kChunkBytes, bytes_of(index)));
    if (chunk.state != Chunk::Written)
      continue;
    for (uint8_t &flags : host_flags(index))
      flags |= kAsk;
    chunk.state = Chunk::Ahead;
  }
}

/// Settles the chunks whose past still matters after the copy.
Status Block::prepare_copy(const BlockCopy &runs, bool is_upload, SamePointer is_same) {
  const uint64_t begin = offset_of(runs.to);
  const uint64_t end = begin + extent_of(runs);
  for (size_t index = begin / kChunkBytes; index < chunks_.size() && index * kChunkBytes < end;
       ++index) {
    Chunk &chunk = chunks_[index];
    const bool is_covered = runs.dimensions.empty() && begin <= index * kChunkBytes &&
                            index * kChunkBytes + bytes_of(index) <= end;
    if (is_covered ? !is_upload && has_host_writes(index)
                   : chunk.state == Chunk::Ahead || chunk.state == Chunk::Written ||
                         has_host_writes(index))
      DAVIT_TRY(settle(index, is_same));
    if (is_covered)
      chunk = {.has_bad_bytes = is_upload && chunk.has_bad_bytes};
    else
      chunk.needs_hashes |= !is_upload && chunk.state != Chunk::Even;
  }
  return {};
}

Status Block::note_upload(const BlockCopy &runs, bool is_own, SamePointer is_same) {
  const uint64_t begin = offset_of(runs.to);
  DAVIT_TRY(prepare_copy(runs, true, is_same));
  std::vector<uint8_t> states;
  if (!runs.dimensions.empty())
    states = DAVIT_UNWRAP(read_shadow(begin, extent_of(runs)));
  DAVIT_TRY(runs.for_each_run([&](const char *run, const char *) -> Status {
    const uint64_t first = offset_of(run) / kGranuleBytes;
    const uint64_t count = granules_in(offset_of(run) % kGranuleBytes + runs.run_bytes);
    if (is_followed_on_host())
      for (uint8_t &flags : host_shadow::of(host + offset_of(run), runs.run_bytes))
        flags = kWatched | (is_own && bad_bytes(flags) && reason_of(flags) != Reason::DeviceIsAhead
                                ? flags & ~kAsk
                                : 0);
    if (states.empty())
      return fill(shadow_ + first, kCopied, count);
    std::fill_n(&states[first - begin / kGranuleBytes], count, kCopied);
    return {};
  }));
  return states.empty() ? Status() : write_shadow(begin, states);
}

Status Block::note_download(const BlockCopy &runs, SamePointer is_same) {
  const uint64_t begin = offset_of(runs.to);
  DAVIT_TRY(prepare_copy(runs, false, is_same));
  std::vector<uint8_t> states = DAVIT_UNWRAP(read_shadow(begin, extent_of(runs)));
  if (runs.dimensions.empty() && are_all_readable(states)) [[likely]] {
    std::ranges::fill(host_shadow::of(host + begin, runs.run_bytes), kWatched);
    return fill(shadow_ + begin / kGranuleBytes, kCopied, states.size());
  }
  DAVIT_TRY(runs.for_each_run([&](const char *run, const char *) {
    const uint64_t from = offset_of(run);
    const uint64_t end = from + runs.run_bytes;
    uint64_t at = from - from % kGranuleBytes;
    uint8_t *state = &states[at / kGranuleBytes - begin / kGranuleBytes];
    for (uint8_t &flags : host_shadow::of(host + from, runs.run_bytes)) {
      flags = kWatched;
      if (!(*state & (kCopied | kWritten))) [[unlikely]] {
        const uint8_t copied = host_shadow::bytes_within(at, from, end);
        flags |= *state ? bad(*state >> 4 & copied, Reason::Overwritten)
                        : bad(copied, Reason::NeverWritten);
        Chunk &chunk = chunks_[at / kChunkBytes];
        chunk.has_bad_bytes = true;
        chunk.needs_hashes |= *state != kUnwritten;
      }
      *state = *state == kUnwritten ? kUnwritten : kCopied;
      ++state;
      at += kGranuleBytes;
    }
    return Status();
  }));
  return write_shadow(begin, states);
}

Status Block::inherit_dropped(const Block &earlier, const BlockCopy &runs) {
  const uintptr_t first = host + offset_of(runs.to);
  const uintptr_t begin = std::max(first - first % kGranuleBytes, earlier.host);
  const uintptr_t end = std::min(first + runs.run_bytes, earlier.host + earlier.bytes);
  if (begin >= end)
    return {};
  std::vector<uint8_t> states = DAVIT_UNWRAP(read_shadow(begin - host, end - begin));
  const std::span<uint8_t> flags = host_shadow::of(begin, end - begin);
  std::vector<bool> is_untouched;
  size_t chunk = SIZE_MAX;
  for (size_t granule = 0; granule < states.size(); ++granule) {
    const uint64_t offset = begin + granule * kGranuleBytes - earlier.host;
    if (!bad_bytes(flags[granule]) || reason_of(flags[granule]) != Reason::Dropped)
      continue;
    if (offset / kChunkBytes != chunk)
      is_untouched = earlier.untouched_lines(chunk = offset / kChunkBytes);
    if (offset < earlier.lent_from_ && is_untouched[offset % kChunkBytes / earlier.line_bytes()]) {
      states[granule] = bad_bytes(flags[granule]) << 4 | kStale;
      has_stale_ = true;
      dropped_at = earlier.ended_at;
      device_write = earlier.device_write;
    }
  }
  return write_shadow(begin - host, states);
}

void Block::lend_host_copy(uintptr_t from) {
  lent_from_ = std::min(lent_from_, from - host);
  // A library may be given a large array at each step, so only the start is looked after.
  constexpr size_t kMostChunks = 8;
  const size_t first = (from - host) / kChunkBytes;
  for (size_t index = first; !ended_at && index < std::min(first + kMostChunks, chunks_.size());
       ++index)
    if (Chunk &chunk = chunks_[index];
        chunk.state == Chunk::Even && !chunk.has_bad_bytes && !std::exchange(chunk.is_lent, true))
      hash(index, read_host_memory(host + index * kChunkBytes, bytes_of(index)));
}

Status Block::lend_device_copy(SamePointer is_same) {
  is_result_used = true;
  DAVIT_TRY(take_host_writes(is_same));
  return std::exchange(has_stale_, false) ? fill(shadow_, kCopied, granules_in(bytes)) : Status();
}

/// Scratch space and a private copy are dropped too, but something has read their last values.
Result<bool> Block::has_unused_result() const {
  const auto is_ahead = [](const Chunk &chunk) { return chunk.state != Chunk::Even; };
  if (is_result_used || std::ranges::none_of(chunks_, is_ahead))
    return false;
  const auto read_since = static_cast<uint8_t>(written_in_ << 4 | kWritten | kReadSince);
  return std::ranges::count(DAVIT_UNWRAP(read_shadow(0, bytes)), read_since) == 0;
}

Result<bool> Block::end(SamePointer is_same) {
  const bool is_dropped = kind == Kind::Mapping && DAVIT_UNWRAP(has_unused_result());
  bool has_bad_bytes = false;
  for (size_t index = 0; index < chunks_.size(); ++index) {
    Chunk &chunk = chunks_[index];
    if (is_dropped && chunk.state != Chunk::Even)
      DAVIT_TRY(settle(index, is_same));
    for (uint8_t &flags : host_flags(index)) {
      const bool is_ahead = reason_of(flags) == Reason::DeviceIsAhead;
      flags = !bad_bytes(flags) || (is_ahead && !is_dropped) ? 0
              : is_ahead ? bad(bad_bytes(flags), Reason::Dropped)
                         : flags & ~(kWatched | kAsk);
    }
    chunk.state = Chunk::Even;
    if (!chunk.has_bad_bytes)
      chunk = {};
    has_bad_bytes |= chunk.has_bad_bytes;
  }
  // So that `free` is seen to be given it.
  if (has_bad_bytes && !host_flags(0).front())
    host_flags(0).front() = host_shadow::kWroteWhole;
  device.opened()->memory.give_back(std::exchange(shadow_, nullptr) - kHeaderBytes);
  return has_bad_bytes;
}

} // namespace davit::sanitizer
