#include "libomptarget/launch/chain.h"

#include <algorithm>

namespace davit {
namespace {

/// A queue frees its temporary memory only when it is finished.
constexpr size_t kLongestChain = 512;

Status drop_holds(OpenDevice &device, Chain::Entry &entry) {
  if (entry.held.references.empty())
    return {};
  const MapArrays nothing{};
  DataEnvironment environment(device, entry.construct, nothing, entry.policy);
  environment.take_over(entry.held);
  return environment.leave_region();
}

} // namespace

bool Chain::is_open() const { return !is_closed_ && entries_.size() < kLongestChain; }

Status Chain::mark_last() {
  if (Entry &last = entries_.back(); last.mark.expired())
    last.mark = DAVIT_UNWRAP(queue_->mark());
  return {};
}

// Only a wait for all of its siblings can be a wait for a task without dependences.
Status Chain::Tail::prepare(std::optional<size_t> earlier) {
  const size_t count = chain_.entries_.size();
  const bool needs_mark =
      count > chain_.done_ && chain_.entries_.back().has_dependences && earlier != count - 1;
  return needs_mark ? chain_.mark_last() : Status();
}

size_t Chain::Tail::append(Entry entry, QueueLease &lease) {
  if (!chain_.queue_)
    chain_.queue_ = lease.keep();
  chain_.is_closed_ = !chain_.queue_->needs_only_waiting();
  chain_.entries_.push_back(std::move(entry));
  return chain_.entries_.size() - 1;
}

bool Chain::can_continue_from(size_t index) {
  const std::lock_guard lock(mutex_);
  return is_open() && index + 1 == entries_.size();
}

Result<std::optional<std::shared_ptr<QueueMark>>> Chain::mark_after(size_t index) {
  using Found = std::optional<std::shared_ptr<QueueMark>>;
  const std::lock_guard lock(mutex_);
  if (index < done_)
    return Found(nullptr);
  for (; index < entries_.size(); ++index)
    if (std::shared_ptr<QueueMark> mark = entries_[index].mark.lock())
      return Found(std::move(mark));
  if (is_closed_)
    return Found();
  DAVIT_TRY(mark_last());
  std::shared_ptr<QueueMark> mark = entries_.back().mark.lock();
  return mark ? Found(std::move(mark)) : Found();
}

Construct Chain::last_construct() {
  const std::lock_guard lock(mutex_);
  return entries_.back().construct;
}

Result<bool> Chain::advance(bool closes, std::vector<TargetTask *> &done) {
  std::unique_lock lock(mutex_);
  const size_t first = done_;
  size_t last = first;
  while (last + 1 < entries_.size() && entries_[last].mark.expired())
    ++last;
  if (entries_[last].mark.expired() && !closes && !is_closed_)
    DAVIT_TRY(mark_last());

  if (const std::shared_ptr<QueueMark> mark = entries_[last].mark.lock()) {
    lock.unlock();
    DAVIT_TRY(mark->wait());
    lock.lock();
    done_ = last + 1;
  }
  const bool ends = last + 1 == entries_.size();
  is_closed_ |= ends;
  absl::InlinedVector<Entry *, 128> finished;
  for (size_t index = first; index <= last; ++index)
    finished.push_back(&entries_[index]);
  lock.unlock();

  OpenDevice &open = *device.opened();
  if (ends)
    DAVIT_TRY(open.finish_kept(queue_));
  for (Entry *entry : finished) {
    DAVIT_TRY(drop_holds(open, *entry));
    done.push_back(entry->task);
  }
  return ends;
}

} // namespace davit
