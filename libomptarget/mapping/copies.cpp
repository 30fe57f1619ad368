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
  return {all->upper_bound(range.begin - sizeof(void *)), all->lower_bound(range.end)};
}

Status MappedCopies::upload_ranges() {
  Queue &queue = *DAVIT_UNWRAP(queue_.get());
  merge();
  for (const Range &range : ranges_) {
    const uint64_t size = range.end - range.begin;
    const char *source = at(range.begin);
    if (const auto attached = attached_in(range); !attached.empty()) {
      // With a margin, since a range may hold only part of a pointer.
      char *patched = queue.temporary(size + 2 * sizeof(void *)) + sizeof(void *);
      std::memcpy(patched, source, size);
      for (const auto &[pointer, value] : attached)
        std::memcpy(patched + static_cast<intptr_t>(pointer - range.begin), &value, sizeof value);
      source = patched;
    }
    DAVIT_TRY(queue.upload(at(range.mapping->translate(range.begin)), source, size,
                           {at(range.begin), range.name}));
  }
  ranges_.clear();
  return {};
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
  const auto keep = [&](uintptr_t begin, uintptr_t end) {
    if (begin < end)
      queue.copy_afterwards(at(begin), gathered + (begin - whole.begin), end - begin);
  };
  for (const Range &range : ranges) {
    uintptr_t next = range.begin;
    for (const auto &[pointer, value] : attached_in(range))
      keep(std::exchange(next, pointer + sizeof(void *)), pointer);
    keep(next, range.end);
  }
  return size > kLargestGather / 2 ? queue.finish() : Status();
}

Status MappedCopies::download_ranges() {
  Queue &queue = *DAVIT_UNWRAP(queue_.get());
  ranges_.erase(std::remove_if(ranges_.begin(), ranges_.end(),
                               [](const Range &range) { return is_read_only(range.begin); }),
                ranges_.end());
  merge();
  for (const Range *first = ranges_.begin(); first != ranges_.end();) {
    const Range *after = first + 1;
    while (after != ranges_.end() && after->mapping == first->mapping &&
           after->begin - after[-1].end <= kLargestGap &&
           after->end - first->begin <= kLargestGather)
      ++after;
    DAVIT_TRY(download_together(queue, {first, after}));
    first = after;
  }
  ranges_.clear();
  return {};
}

} // namespace davit
