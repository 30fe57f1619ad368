#include "libomptarget/device/mapping_table.h"

#include <shared_mutex>

namespace davit {

MappingTable::~MappingTable() {
  for_each([](Mapping &mapping) { delete mapping.attachments.load(); });
}

Mapping *MappingTable::matching(uintptr_t pointer) const {
  const auto above = by_end_.upper_bound(pointer);
  if (above != by_end_.end() && std::min(above->second->begin, above->second->base) <= pointer)
    return above->second;
  if (above != by_end_.begin() && pointer <= std::prev(above)->second->base)
    return std::prev(above)->second;
  return nullptr;
}

uintptr_t MappingTable::device_address(uintptr_t host) const {
  for (;;) {
    const uint32_t seen = changes();
    std::shared_lock shared(lock);
    const Mapping *mapping = overlapping(host, 1);
    if (!mapping || mapping->state == Mapping::State::Ready)
      return mapping ? mapping->translate(host) : 0;
    shared.unlock();
    wait_for_change(seen);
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
  mapping.padding = 0;
  by_end_.emplace(mapping.end, &mapping);
  return mapping;
}

void MappingTable::erase(Mapping &mapping) {
  if (mapping.attachments.load(std::memory_order_acquire)) {
    const std::lock_guard guard(attachments_mutex);
    delete mapping.attachments.exchange(nullptr);
  }
  by_end_.erase(mapping.end);
  unused_.push_back(&mapping);
}

} // namespace davit
