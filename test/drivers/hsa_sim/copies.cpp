// Copy engines. Like a GPU's, each takes its work in order and waits at its head for dependencies.
#include "common/support/block.h"
#include "test/drivers/hsa_sim/clock.h"
#include "test/drivers/hsa_sim/memory.h"
#include "test/drivers/hsa_sim/model.h"
#include "test/drivers/hsa_sim/signals.h"

#include <algorithm>
#include <deque>
#include <map>
#include <thread>

namespace davit::sim {
namespace {

/// Some bytes, kept alive, or a loud failure if `agent` may not use them.
struct Bytes {
  Bytes(unsigned agent, const void *pointer, size_t size) {
    const auto address = reinterpret_cast<uint64_t>(pointer);
    window = window_for(agent, address, size);
    start = window.find(address, size);
    if (!start)
      fatal("agent %u cannot reach the %zu bytes at %p to copy or fill them", agent, size, pointer);
  }
  Window window;
  uint8_t *start;
};

/// A blocking call picks its own agent, and pins host memory by itself.
Bytes owned_bytes(const void *pointer, size_t size) {
  const std::shared_ptr<Allocation> found = allocation_at(reinterpret_cast<uint64_t>(pointer));
  return {found ? found->owner : kCpu, pointer, size};
}

struct Side {
  const void *start;
  size_t pitch = 0;
  size_t slice = 0;
};

struct Copy {
  size_t extent(const Side &side) const {
    return (planes - 1) * side.slice + (rows - 1) * side.pitch + row_bytes;
  }

  unsigned agent;
  Side to;
  Side from;
  size_t row_bytes;
  size_t rows;
  size_t planes;
  std::vector<hsa_signal_t> dependencies;
  hsa_signal_t completion;
  bool profiled;
};

struct Engine {
  void serve() {
    for (Lock lock = lock_runtime(); !stop;) {
      if (work.empty())
        changed.wait(lock);
      else if (model().starts_copies_early ||
               std::ranges::all_of(work.front().dependencies, [&](hsa_signal_t signal) {
                 return await_dependency(lock, signal, stop);
               }))
        perform(lock, work.front());
    }
  }

  void perform(Lock &lock, const Copy &copy) {
    const Bytes to(copy.agent, copy.to.start, copy.extent(copy.to));
    const Bytes from(copy.agent, copy.from.start, copy.extent(copy.from));
    const uint64_t start = ticks_now();
    note("copying %zu bytes", copy.row_bytes * copy.rows * copy.planes);
    lock.unlock();
    copy_block_on_host({sizeof(davit_block), copy.row_bytes, copy.rows, copy.planes, to.start,
                        copy.to.pitch, copy.to.slice, from.start, copy.from.pitch,
                        copy.from.slice});
    lock.lock();
    complete(copy.completion, copy.profiled ? std::optional(start) : std::nullopt);
    work.pop_front();
  }

  std::deque<Copy> work;
  std::condition_variable changed;
  std::thread thread;
  bool stop = false;
};

struct Engines {
  /// By source agent and destination agent.
  std::map<std::pair<unsigned, unsigned>, Engine> by_route;
  bool profiling = false;

  void add(unsigned from, unsigned to, Copy copy) {
    if (copy.dependencies.size() > 5)
      fatal("a copy with over 5 dependencies, which overrun an array in ROCr");
    Engine &engine = by_route[{from, to}];
    copy.profiled = profiling;
    engine.work.push_back(std::move(copy));
    if (!engine.thread.joinable())
      engine.thread = std::thread(&Engine::serve, &engine);
    engine.changed.notify_one();
  }
};

/// What ROCr demands of each side of a rectangle.
bool is_valid(const hsa_pitched_ptr_t &side, const hsa_dim3_t &offset, const hsa_dim3_t &range) {
  return side.base && (reinterpret_cast<uintptr_t>(side.base) | side.pitch | side.slice) % 4 == 0 &&
         size_t{offset.x} + range.x <= side.pitch &&
         (side.slice == 0 ? range.z == 1 : size_t{offset.y} + range.y <= side.slice / side.pitch);
}

Side side_of(const hsa_pitched_ptr_t &side, const hsa_dim3_t &offset) {
  return {static_cast<char *>(side.base) + offset.z * side.slice + offset.y * side.pitch + offset.x,
          side.pitch, side.slice};
}

} // namespace

void shut_down_copies(Lock &lock, Leaks &leaks) {
  auto &engines = immortal<Engines>();
  for (auto &[route, engine] : engines.by_route) {
    leaks.add(engine.work.size(), "unfinished copy");
    engine.stop = true;
    engine.changed.notify_one();
    lock.unlock();
    engine.thread.join();
    lock.lock();
  }
  engines = {};
}

} // namespace davit::sim

using namespace davit::sim;

hsa_status_t hsa_amd_memory_async_copy(void *dst, hsa_agent_t dst_agent, const void *src,
                                       hsa_agent_t src_agent, size_t size, uint32_t num_dep_signals,
                                       const hsa_signal_t *dep_signals,
                                       hsa_signal_t completion_signal) {
  const Lock lock = enter();
  if (!dst || !src || (num_dep_signals == 0) != (dep_signals == nullptr))
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  live<Signal>().at(completion_signal.handle);
  if (size == 0)
    fatal("a copy of 0 bytes, whose signal ROCr never completes");
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  const unsigned from = agent_number(src_agent);
  const unsigned to = agent_number(dst_agent);
  const unsigned agent = from != kCpu ? from : to;
  const Bytes target(agent, dst, size);
  const Bytes source(agent, src, size);
  if (target.start < source.start + size && source.start < target.start + size)
    fatal("a copy whose source and destination overlap");
  immortal<Engines>().add(from, to,
                          {agent,
                           {dst},
                           {src},
                           size,
                           1,
                           1,
                           std::vector(dep_signals, dep_signals + num_dep_signals),
                           completion_signal});
  return HSA_STATUS_SUCCESS;
}

hsa_status_t
hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *dst, const hsa_dim3_t *dst_offset,
                               const hsa_pitched_ptr_t *src, const hsa_dim3_t *src_offset,
                               const hsa_dim3_t *range, hsa_agent_t copy_agent,
                               hsa_amd_copy_direction_t dir, uint32_t num_dep_signals,
                               const hsa_signal_t *dep_signals, hsa_signal_t completion_signal) {
  const Lock lock = enter();
  const unsigned agent = agent_number(copy_agent);
  // ROCr returns an error, which the plugin would hide by copying row by row.
  if (agent == kCpu || dir == hsaHostToHost || (num_dep_signals == 0) != (dep_signals == nullptr) ||
      range->x == 0 || range->y == 0 || range->z == 0 || !is_valid(*dst, *dst_offset, *range) ||
      !is_valid(*src, *src_offset, *range))
    fatal("a rectangle that ROCr refuses");
  live<Signal>().at(completion_signal.handle);
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  immortal<Engines>().add(
      dir == hsaHostToDevice ? kCpu : agent, dir == hsaDeviceToHost ? kCpu : agent,
      {agent, side_of(*dst, *dst_offset), side_of(*src, *src_offset), range->x, range->y, range->z,
       std::vector(dep_signals, dep_signals + num_dep_signals), completion_signal});
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_async_copy_enable(bool enable) {
  const Lock lock = enter();
  immortal<Engines>().profiling = enable;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_memory_copy(void *dst, const void *src, size_t size) {
  const Lock lock = enter();
  if (!dst || !src)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (size > 0)
    std::memcpy(owned_bytes(dst, size).start, owned_bytes(src, size).start, size);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_fill(void *ptr, uint32_t value, size_t count) {
  const Lock lock = enter();
  if (!ptr || reinterpret_cast<uint64_t>(ptr) % 4 != 0)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (count > 0)
    std::fill_n(reinterpret_cast<uint32_t *>(owned_bytes(ptr, 4 * count).start), count, value);
  return HSA_STATUS_SUCCESS;
}
