#include "libomptarget/launch/task_graph.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace davit {
namespace {

/// A Bloom filter. A false match costs only a question to libomp.
constinit std::array<std::atomic<uint64_t>, 1024> host_addresses{};

std::pair<std::atomic<uint64_t> &, uint64_t> filter_bit(intptr_t address) {
  const uint64_t hash = (static_cast<uint64_t>(address) * 0x9e37'79b9'7f4a'7c15) >> 48;
  return {host_addresses[hash / 64], uint64_t{1} << (hash % 64)};
}

bool host_may_use(intptr_t address) {
  const auto [word, bit] = filter_bit(address);
  return word.load(std::memory_order_relaxed) & bit;
}

void link(TargetTask &earlier, TargetTask &later) {
  if (&earlier == &later || earlier.stage == TargetTask::Stage::Finished ||
      (!earlier.successors.empty() && earlier.successors.back().task == &later))
    return;
  earlier.successors.push_back({&later, later.predecessors.size()});
  later.predecessors.push_back(&earlier);
  ++later.unfinished_predecessors;
  later.obstacles += !earlier.can_be_followed;
}

} // namespace

bool TargetTask::supersedes(const TargetTask &earlier) const {
  // The bound keeps this quick, and "no" is always safe.
  return accesses.size() * earlier.accesses.size() <= 256 &&
         std::ranges::all_of(earlier.accesses, [&](const Access &before) {
           return std::ranges::any_of(accesses, [&](const Access &now) {
             return now.writes && now.address == before.address;
           });
         });
}

template <class Visit> void DependenceTable::take_readers(intptr_t address, Visit visit) {
  auto reader = readers_.lower_bound({address, nullptr});
  for (; reader != readers_.end() && reader->first == address; reader = readers_.erase(reader))
    visit(*reader->second);
}

DependenceList DependenceTable::add(TargetTask &task, std::span<const Dependence> dependences) {
  DependenceList doubtful;
  for (const Dependence &dependence : dependences) {
    const intptr_t address = dependence.address;
    const bool writes = dependence.writes();
    task.accesses.push_back({address, writes});
    if (!writes && dependence.kind != Dependence::kIn) {
      note_host_addresses({&dependence, 1});
      add_foreign({&dependence, 1});
      doubtful.push_back(dependence);
      continue;
    }
    // Whatever the host did before a known writer is that task's to wait for.
    const auto writer = writers_.find(address);
    const bool is_known = writer != writers_.end();
    if (is_known ? writes && writer->second.read_by_host : host_may_use(address))
      doubtful.push_back(dependence);
    if (is_known)
      link(*writer->second.task, task);
    if (writes) {
      take_readers(address, [&](TargetTask &reader) { link(reader, task); });
      writers_.insert_or_assign(writer, address, Writer{&task});
    } else {
      readers_.emplace(address, &task);
    }
  }
  return doubtful;
}

void DependenceTable::remove(TargetTask &task) {
  for (const auto &[address, writes] : task.accesses)
    if (!writes)
      readers_.erase({address, &task});
    else if (const auto writer = writers_.find(address);
             writer != writers_.end() && writer->second.task == &task)
      writers_.erase(writer);
}

TargetTask *DependenceTable::last_with(std::span<const Dependence> dependences) const {
  const auto written = std::ranges::find_if(dependences, &Dependence::writes);
  const auto writer =
      written == dependences.end() ? writers_.end() : writers_.find(written->address);
  const auto is_same = [](const TargetTask::Access &access, const Dependence &dependence) {
    return access.address == dependence.address &&
           (access.writes ? dependence.writes() : dependence.kind == Dependence::kIn);
  };
  return writer != writers_.end() &&
                 std::ranges::equal(writer->second.task->accesses, dependences, is_same)
             ? writer->second.task
             : nullptr;
}

void DependenceTable::add_foreign(std::span<const Dependence> dependences) {
  for (const Dependence &dependence : dependences) {
    // Every later task has a dependence of Davit's own, and so libomp holds it back.
    if (dependence.is_all_memory())
      return clear();
    if (dependence.kind != Dependence::kIn) {
      writers_.erase(dependence.address);
      take_readers(dependence.address, [](TargetTask &) {});
    } else if (const auto writer = writers_.find(dependence.address); writer != writers_.end()) {
      writer->second.read_by_host = true;
    }
  }
}

void DependenceTable::clear() {
  writers_.clear();
  readers_.clear();
}

void DependenceTable::note_host_addresses(std::span<const Dependence> dependences) {
  for (const Dependence &dependence : dependences)
    if (!host_may_use(dependence.address)) {
      const auto [word, bit] = filter_bit(dependence.address);
      word.fetch_or(bit, std::memory_order_relaxed);
    }
}

void DependenceTable::suspect_all_addresses() {
  for (std::atomic<uint64_t> &word : host_addresses)
    word.store(~uint64_t{0}, std::memory_order_relaxed);
}

} // namespace davit
