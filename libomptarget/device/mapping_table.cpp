#include "libomptarget/device/mapping_table.h"

#include <shared_mutex>

namespace davit {

MappingTable::~MappingTable() {
  for_each([](Mapping &mapping) { delete mapping.attachments.load(); });
}

Result<uintptr_t> MappingTable::device_address(uintptr_t host) {
  for (;;) {
    const uint32_t seen = changes();
    std::shared_lock shared(lock);
    const Mapping *mapping = overlapping(host, 1);
    if (!mapping || mapping->state == Mapping::State::Ready)
      return mapping ? mapping->translate(host) : 0;
    shared.unlock();
    DAVIT_TRY(await(host, seen));
  }
}

Status MappingTable::await(uintptr_t host, uint32_t changes_seen) {
  std::unique_lock alone(lock);
  Mapping *mapping = overlapping(host, 1);
  if (!mapping || mapping->state == Mapping::State::Ready)
    return {};
  if (mapping->state != Mapping::State::Arriving) {
    alone.unlock();
    changes_.wait(changes_seen);
    return {};
  }
  if (const uint32_t number = mapping->arrival) {
    std::shared_ptr<QueueMark> arrival;
    if (const std::lock_guard guard(arrivals_mutex_); arrivals_.contains(number))
      arrival = arrivals_[number];
    alone.unlock();
    if (arrival)
      DAVIT_TRY(std::exchange(arrival, nullptr)->wait());
    alone.lock();
    if (overlapping(host, 1) != mapping || mapping->state != Mapping::State::Arriving ||
        mapping->arrival != number)
      return {};
  }
  mapping->state = Mapping::State::Ready;
  return {};
}

uint32_t MappingTable::add_arrival(std::shared_ptr<QueueMark> arrival) {
  const std::lock_guard guard(arrivals_mutex_);
  do
    ++last_arrival_;
  while (last_arrival_ == 0 || arrivals_.contains(last_arrival_));
  arrivals_[last_arrival_] = std::move(arrival);
  return last_arrival_;
}

void MappingTable::remove_arrival(uint32_t number) {
  std::unique_lock guard(arrivals_mutex_);
  const auto released_after_unlocking = arrivals_.extract(number);
  guard.unlock();
}

void MappingTable::add_base(Mapping &mapping, uintptr_t base) {
  if (has_base(mapping, base)) [[likely]]
    return;
  extended_.add(mapping, base);
  if (mapping.base == mapping.begin) {
    mapping.base = base;
  } else {
    other_bases_.emplace(&mapping, base);
    mapping.set(Mapping::kHasOtherBases);
  }
}

Mapping &MappingTable::insert(uintptr_t begin, uint64_t size, Mapping::Kind kind,
                              Mapping::State state) {
  if (unused_.empty()) {
    constexpr size_t kChunk = 256;
    Mapping *chunk = chunks_.emplace_back(std::make_unique<Mapping[]>(kChunk)).get();
    for (size_t i = kChunk; i > 0; --i)
      unused_.push_back(&chunk[i - 1]);
  }
  Mapping &mapping = *unused_.back();
  unused_.pop_back();
  mapping.begin = mapping.base = begin;
  mapping.end = begin + size;
  mapping.device_begin = 0;
  mapping.counts.store(0, std::memory_order_relaxed);
  mapping.name.store(nullptr, std::memory_order_relaxed);
  mapping.state.store(state, std::memory_order_relaxed);
  mapping.kind = kind;
  mapping.marks.store(0, std::memory_order_relaxed);
  by_end_.emplace(mapping.end, &mapping);
  return mapping;
}

void MappingTable::erase(Mapping &mapping) {
  if (mapping.attachments.load(std::memory_order_acquire)) {
    const std::lock_guard guard(attachments_mutex);
    delete mapping.attachments.exchange(nullptr);
  }
  if (mapping.base != mapping.begin)
    extended_.remove(mapping, mapping.base);
  if (mapping.has(Mapping::kHasOtherBases)) [[unlikely]] {
    const auto [first, last] = other_bases_.equal_range(&mapping);
    for (auto other = first; other != last; ++other)
      extended_.remove(mapping, other->second);
    other_bases_.erase(first, last);
  }
  by_end_.erase(mapping.end);
  unused_.push_back(&mapping);
}

} // namespace davit
