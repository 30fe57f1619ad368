#include "libomptarget/mapping/copies.h"

#include "libomptarget/mapping/read_only.h"

#include <algorithm>
#include <cstring>

namespace davit {
namespace {

/// Downloading this many unwanted bytes costs less than one more call of the driver.
constexpr uint64_t kLargestGap = 4096;
/// Bounds the host memory that such a download needs.
constexpr uint64_t kLargestGather = uint64_t{4} << 20;

char *at(uintptr_t address) { return reinterpret_cast<char *>(address); }

} // namespace

void MappedCopies::merge() {
  if (ranges_.size() < 2)
    return;
  std::ranges::sort(ranges_, {},
                    [](const Range &range) { return std::pair(range.begin, ~range.end); });
  auto *last = ranges_.begin();
  for (const Range &range : std::span(ranges_).subspan(1)) {
    if (range.mapping == last->mapping && range.begin <= last->end)
      last->end = std::max(last->end, range.end);
    else
      *++last = range;
  }
  ranges_.erase(last + 1, ranges_.end());
}

std::vector<std::pair<uintptr_t, uintptr_t>> MappedCopies::attached_in(const Range &range) {
  if (!range.mapping->attachments.load(std::memory_order_acquire)) [[likely]]
    return {};
  const std::lock_guard lock(table_.attachments_mutex);
  const Mapping::Attachments *all = range.mapping->attachments;
  if (!all)
    return {};
  return {all->pointers.upper_bound(range.begin - sizeof(void *)),
          all->pointers.lower_bound(range.end)};
}

void MappedCopies::add_if_changed(Mapping &mapping, uintptr_t begin, uint64_t size,
                                  const char *name) {
  const std::lock_guard lock(table_.attachments_mutex);
  bool has_changed = false;
  for (uintptr_t word = begin; word + sizeof word <= begin + size; word += sizeof word) {
    const auto [known, is_new] = mapping.own_attachments().descriptors.emplace(word, 0);
    has_changed |= is_new || known->second != read_pointer(word);
  }
  if (has_changed)
    add(mapping, begin, size, name);
}

void MappedCopies::note_upload(const Range &range) {
  if (!range.mapping->attachments.load(std::memory_order_acquire)) [[likely]]
    return;
  const std::lock_guard lock(table_.attachments_mutex);
  auto &words = range.mapping->own_attachments().descriptors;
  for (auto word = words.lower_bound(range.begin); word != words.end() && word->first < range.end;
       ++word)
    word->second = read_pointer(word->first);
}

/// The range's bytes as the device is to have them.
const char *MappedCopies::patched(Queue &queue, const Range &range) {
  note_upload(range);
  const auto attached = attached_in(range);
  if (attached.empty()) [[likely]]
    return at(range.begin);
  // With a margin, since a range may hold only part of a pointer.
  const uint64_t size = range.end - range.begin;
  char *bytes = queue.temporary(size + 2 * sizeof(void *)) + sizeof(void *);
  std::memcpy(bytes, at(range.begin), size);
  for (const auto &[pointer, value] : attached)
    std::memcpy(bytes + static_cast<intptr_t>(pointer - range.begin), &value, sizeof value);
  return bytes;
}

/// Gives the host all of a range but its attached pointers, once it has been downloaded.
void MappedCopies::keep(Queue &queue, const Range &range, const char *downloaded) {
  const auto keep_part = [&](uintptr_t begin, uintptr_t end) {
    if (begin < end)
      queue.copy_afterwards(at(begin), downloaded + (begin - range.begin), end - begin);
  };
  uintptr_t next = range.begin;
  for (const auto &[pointer, value] : attached_in(range))
    keep_part(std::exchange(next, pointer + sizeof(void *)), pointer);
  keep_part(next, range.end);
}

Status MappedCopies::upload_ranges() {
  Queue &queue = *DAVIT_UNWRAP(queue_.get());
  merge();
  for (const Range &range : ranges_)
    DAVIT_TRY(queue.upload(at(range.mapping->translate(range.begin)), patched(queue, range),
                           range.end - range.begin, {at(range.begin), range.name}));
  ranges_.clear();
  return {};
}

Status MappedCopies::upload(Mapping &mapping, const StridedSection &section, const char *name) {
  Queue &queue = *DAVIT_UNWRAP(queue_.get());
  BlockCopy copy = section.runs;
  copy.to = at(mapping.translate(section.first()));
  copy.from = patched(queue, {&mapping, section.first(), section.first() + section.extent()});
  return copy_block(queue, DAVIT_COPY_TO_DEVICE, copy, name);
}

Status MappedCopies::download(Mapping &mapping, const StridedSection &section, const char *name) {
  if (is_read_only(section.first()))
    return {};
  Queue &queue = *DAVIT_UNWRAP(queue_.get());
  BlockCopy copy = section.runs;
  copy.from = at(mapping.translate(section.first()));
  if (attached_in({&mapping, section.first(), section.first() + section.extent()}).empty())
    return copy_block(queue, DAVIT_COPY_TO_HOST, copy, name);

  const auto downloaded = std::make_unique_for_overwrite<char[]>(section.extent());
  copy.to = downloaded.get();
  Status status = copy_block(queue, DAVIT_COPY_TO_HOST, copy, name);
  if (status.ok())
    status = section.runs.for_each_run([&](char *run, const char *) {
      const auto begin = reinterpret_cast<uintptr_t>(run);
      keep(queue, {&mapping, begin, begin + copy.run_bytes}, copy.to + (begin - section.first()));
      return Status();
    });
  status.also(queue.finish());
  return status;
}

Status MappedCopies::download_together(Queue &queue, std::span<const Range> ranges) {
  const Range whole{ranges.front().mapping, ranges.front().begin, ranges.back().end,
                    ranges.front().name};
  const uint64_t size = whole.end - whole.begin;
  const char *source = at(whole.mapping->translate(whole.begin));
  const CopyLabel label{at(whole.begin), whole.name};
  if (ranges.size() == 1 && attached_in(whole).empty()) [[likely]]
    return queue.download(at(whole.begin), source, size, label);

  char *gathered = queue.temporary(size);
  DAVIT_TRY(queue.download(gathered, source, size, label));
  for (const Range &range : ranges)
    keep(queue, range, gathered + (range.begin - whole.begin));
  return size > kLargestGather / 2 ? queue.finish() : Status();
}

Status MappedCopies::download_ranges() {
  Queue &queue = *DAVIT_UNWRAP(queue_.get());
  const auto cannot_be_written = [&](const Range &range) {
    return is_read_only(range.begin) ||
           (std::ranges::count(extras_.constants, range.begin) > 0 && refuses_writes(range.begin));
  };
  ranges_.erase(std::remove_if(ranges_.begin(), ranges_.end(), cannot_be_written), ranges_.end());
  merge();
  for (const Range *first = ranges_.begin(); first != ranges_.end();) {
    const Range *after = first + 1;
    while (!events::needs().sanitizes && after != ranges_.end() &&
           after->mapping == first->mapping && after->begin - after[-1].end <= kLargestGap &&
           after->end - first->begin <= kLargestGather)
      ++after;
    DAVIT_TRY(download_together(queue, {first, after}));
    first = after;
  }
  ranges_.clear();
  return {};
}

} // namespace davit
