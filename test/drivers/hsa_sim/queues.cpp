// AQL queues. Each has a thread that plays the packet processor.
#include "test/drivers/hsa_sim/clock.h"
#include "test/drivers/hsa_sim/loader.h"
#include "test/drivers/hsa_sim/model.h"
#include "test/drivers/hsa_sim/signals.h"

#include <hsa/amd_hsa_queue.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <thread>
#include <utility>

namespace davit::sim {
namespace {

using Packet = hsa_kernel_dispatch_packet_t;
using ErrorCallback = void (*)(hsa_status_t, hsa_queue_t *, void *);

constexpr size_t kRingOffset = 4096;
/// The most scratch that a gfx9 wave can have, for each lane.
constexpr uint32_t kMaxPrivateBytes = 131056;

struct FaultHandlers : std::vector<std::pair<hsa_amd_system_event_callback_t, void *>> {};

/// For each GPU: whether its cache may hold writes that only its own kernels can see.
constinit std::array<bool, kAgents> holds_writes{};

unsigned type_of_packet(uint16_t header) { return header & 0xff; }
bool has_barrier_bit(uint16_t header) { return header >> HSA_PACKET_HEADER_BARRIER & 1; }
unsigned scope(uint16_t header, unsigned position) { return header >> position & 3; }

bool releases_to_system(uint16_t header) {
  return scope(header, HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE) == HSA_FENCE_SCOPE_SYSTEM;
}

void require(bool condition, const char *otherwise) {
  if (!condition)
    fatal("malformed packet: %s", otherwise);
}

void check_header(uint16_t header) {
  require(header >> 13 == 0 && scope(header, HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE) != 3 &&
              scope(header, HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE) != 3,
          "reserved bits in the header");
}

void check_geometry(const Packet &packet) {
  const uint32_t group[] = {packet.workgroup_size_x, packet.workgroup_size_y,
                            packet.workgroup_size_z};
  const uint32_t grid[] = {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z};
  require(packet.setup >= 1 && packet.setup <= 3, "not 1 to 3 dimensions");
  for (unsigned i = 0; i < 3; ++i) {
    require(group[i] > 0 && grid[i] > 0, "an empty grid or work-group");
    require(i < packet.setup || (group[i] == 1 && grid[i] == 1), "an unused dimension is not 1");
  }
  require(uint64_t{group[0]} * group[1] * group[2] <= kMaxGroupSize, "too large a work-group");
}

void check_dispatch(const Packet &packet, const LoadedKernel &kernel, unsigned agent) {
  const KernelDescriptor &needs = kernel.descriptor;
  check_header(packet.header);
  check_geometry(packet);
  require(kernel.agent == agent, "the kernel was loaded on another GPU");
  require(packet.reserved0 == 0 && packet.reserved2 == 0, "reserved fields are not zero");
  // There are no caches here, so this stands in for the stale data that hardware would show.
  require(scope(packet.header, HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE) != HSA_FENCE_SCOPE_NONE &&
              scope(packet.header, HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE) != HSA_FENCE_SCOPE_NONE,
          "a dispatch without the fences that make its memory visible");
  require(packet.group_segment_size >= needs.group_segment_size &&
              packet.group_segment_size <= kGroupMemoryBytes,
          "a group segment that is too small for the kernel or too large for the GPU");
  require(packet.private_segment_size >= needs.private_segment_size &&
              packet.private_segment_size <= kMaxPrivateBytes,
          "a private segment that is too small for the kernel or too large for the GPU");
  if (needs.kernarg_size == 0)
    return;
  const auto arguments = reinterpret_cast<uint64_t>(packet.kernarg_address);
  const Window window = window_for(agent, arguments, needs.kernarg_size);
  require(arguments % 16 == 0, "misaligned kernel arguments");
  if (model().has_large_bar && window.keep_alive && window.keep_alive->owner == agent)
    return note("arguments in device memory");
  require(window.keep_alive && window.keep_alive->kind == Allocation::Kind::Kernarg,
          "kernel arguments outside kernarg memory that the GPU was granted");
}

class Queue {
public:
  Queue(unsigned agent, uint32_t size, hsa_queue_type32_t type, ErrorCallback callback, void *data)
      : agent_(agent), callback_(callback), data_(data),
        memory_(allocate(Allocation::Kind::Internal, kCpu, kRingOffset + size * sizeof(Packet))),
        shared_(*new (memory_->bytes) amd_queue_t{}),
        ring_(reinterpret_cast<Packet *>(memory_->bytes + kRingOffset), size) {
    memory_->agents |= 1U << agent;
    for (Packet &packet : ring_)
      packet.header = HSA_PACKET_TYPE_INVALID;
    auto doorbell = std::make_shared<Signal>();
    doorbell->ring = [this](hsa_signal_value_t index) { ring_doorbell(index); };
    shared_.hsa_queue = {.type = type,
                         .features = HSA_QUEUE_FEATURE_KERNEL_DISPATCH,
                         .base_address = ring_.data(),
                         .doorbell_signal = {live<Signal>().add(doorbell)},
                         .size = size,
                         .id = fresh_handle()};
    shared_.group_segment_aperture_base_hi = kGroupAperture >> 32;
    shared_.private_segment_aperture_base_hi = kPrivateAperture >> 32;
    thread_ = std::thread(&Queue::serve, this);
  }

  void destroy(Lock &lock) {
    if (read_index < rung_ && !halted_)
      fatal("a queue is destroyed with %" PRIu64 " unfinished packets", rung_ - read_index);
    stop_ = true;
    changed_.notify_one();
    lock.unlock();
    thread_.join();
    lock.lock();
    live<Signal>().remove(shared_.hsa_queue.doorbell_signal.handle);
    release(*memory_);
  }

  hsa_queue_t *handle() const { return &shared_.hsa_queue; }

  uint64_t read_index = 0;
  uint64_t write_index = 0;
  bool profiling = false;

private:
  Packet &slot(uint64_t index) const { return ring_[index % ring_.size()]; }
  uint16_t header_at(uint64_t index) const {
    return index < rung_ ? std::atomic_ref(slot(index).header).load(std::memory_order_acquire)
                         : uint16_t{HSA_PACKET_TYPE_INVALID};
  }

  void ring_doorbell(uint64_t index) {
    if (index >= write_index)
      fatal("the doorbell names packet %" PRIu64 ", beyond the write index", index);
    if (index >= read_index + ring_.size())
      fatal("packet %" PRIu64 " was written into a full queue", index);
    rung_ = std::max(rung_, index + 1);
    if (index >= read_index && type_of_packet(header_at(index)) == HSA_PACKET_TYPE_INVALID)
      fatal("the doorbell rang before the header of packet %" PRIu64 " was written", index);
    changed_.notify_one();
  }

  void serve() {
    for (Lock lock = lock_runtime(); !stop_ && !halted_;) {
      const unsigned type = type_of_packet(header_at(read_index));
      if (type == HSA_PACKET_TYPE_INVALID)
        changed_.wait(lock);
      else if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH)
        process_dispatches(lock);
      else if (type == HSA_PACKET_TYPE_BARRIER_AND)
        process_barrier(lock);
      else
        fatal("malformed packet: type %u", type);
    }
  }

  void retire(uint64_t count) {
    for (; count > 0; --count)
      slot(read_index++).header = HSA_PACKET_TYPE_INVALID;
  }

  void process_barrier(Lock &lock) {
    const auto packet = std::bit_cast<hsa_barrier_and_packet_t>(slot(read_index));
    check_header(packet.header);
    require(packet.reserved0 == 0 && packet.reserved1 == 0 && packet.reserved2 == 0,
            "reserved fields are not zero");
    const uint64_t start = ticks_now();
    for (const hsa_signal_t dependency : packet.dep_signal)
      if (dependency.handle != 0 && !await_dependency(lock, dependency, stop_))
        return;
    retire(1);
    if (releases_to_system(packet.header) && std::exchange(holds_writes[agent_], false))
      note("a barrier releases the writes of GPU %u", agent_ - 1);
    complete(packet.completion_signal, profiling ? std::optional(start) : std::nullopt);
  }

  /// Dispatches without the barrier bit may overlap those before them. So that nothing can rely
  /// on their order, they run last to first.
  void process_dispatches(Lock &lock) {
    uint64_t count = 1;
    while (type_of_packet(header_at(read_index + count)) == HSA_PACKET_TYPE_KERNEL_DISPATCH &&
           !has_barrier_bit(header_at(read_index + count)))
      ++count;
    for (uint64_t left = count; left > 0; --left) {
      const uint64_t index = read_index + left - 1;
      const hsa_signal_t signal = slot(index).completion_signal;
      const uint64_t start = ticks_now();
      if (!dispatch(lock, index))
        return;
      if (left == 1)
        retire(count);
      complete(signal, profiling ? std::optional(start) : std::nullopt);
    }
  }

  bool dispatch(Lock &lock, uint64_t index) {
    const Packet packet = slot(index);
    std::shared_ptr<const LoadedKernel> kernel = kernel_at(packet.kernel_object);
    require(kernel != nullptr, "kernel_object is not a kernel of a live, frozen executable");
    check_dispatch(packet, *kernel, agent_);
    const std::string name = kernel->name;
    if (std::atomic_ref(host_write_flush(agent_)).exchange(0))
      note("the host's writes were flushed");
    note("running %s on GPU %u%s", name.c_str(), agent_ - 1,
         releases_to_system(packet.header) ? "" : ", which holds its writes");
    lock.unlock();
    const std::optional<Fault> fault =
        run({packet, kernel->descriptor, reinterpret_cast<uint64_t>(&slot(index)), index,
             reinterpret_cast<uint64_t>(&shared_), agent_, kernel->program.get()},
            units_);
    kernel.reset();
    lock.lock();
    require(std::memcmp(&packet, &slot(index), sizeof packet) == 0,
            "it changed while its kernel ran");
    holds_writes[agent_] = !releases_to_system(packet.header);
    if (fault)
      halt(lock, name, *fault);
    return !fault;
  }

  /// As in ROCr, the packet never completes, and a fault that nobody handles ends the process.
  void halt(Lock &lock, const std::string &kernel, const Fault &fault) {
    halted_ = true;
    const FaultHandlers handlers = immortal<FaultHandlers>();
    lock.unlock();
    std::fprintf(stderr, "hsa-sim: %s stopped: %s\n", kernel.c_str(), fault.reason.c_str());
    bool handled = false;
    if (fault.kind == Fault::Kind::Memory) {
      const hsa_amd_event_t event{.event_type = HSA_AMD_GPU_MEMORY_FAULT_EVENT,
                                  .memory_fault = {agent_handle(agent_), fault.address & ~0xfffUL,
                                                   HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT}};
      for (const auto &[handler, data] : handlers)
        handled |= handler(&event, data) == HSA_STATUS_SUCCESS;
    } else if (callback_) {
      callback_(fault.kind == Fault::Kind::Trap
                    ? HSA_STATUS_ERROR_EXCEPTION
                    : hsa_status_t(HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION),
                handle(), data_);
      handled = true;
    }
    if (!handled)
      fatal("nothing handled the fault");
    lock.lock();
  }

  unsigned agent_;
  ErrorCallback callback_;
  void *data_;
  std::shared_ptr<Allocation> memory_;
  amd_queue_t &shared_;
  std::span<Packet> ring_;
  std::array<Group, kComputeUnits> units_;
  uint64_t rung_ = 0; ///< One past the last packet that the doorbell announced.
  bool halted_ = false;
  bool stop_ = false;
  std::condition_variable changed_;
  std::thread thread_;
};

using Queues = std::map<const hsa_queue_t *, std::unique_ptr<Queue>>;

Queue &queue_of(const hsa_queue_t *handle, const char *call = __builtin_FUNCTION()) {
  const auto found = immortal<Queues>().find(handle);
  if (found == immortal<Queues>().end())
    fatal("%s uses the dead or invalid queue %p", call, static_cast<const void *>(handle));
  return *found->second;
}

} // namespace

void shut_down_queues(Leaks &leaks) {
  leaks.add(immortal<Queues>().size(), "queue");
  leaks.add(std::ranges::count(holds_writes, true), "GPU whose writes were never released");
  immortal<FaultHandlers>().clear();
}

} // namespace davit::sim

using namespace davit::sim;

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              ErrorCallback callback, void *data, uint32_t, uint32_t,
                              hsa_queue_t **queue) {
  const Lock lock = enter();
  if (!queue || !std::has_single_bit(size) || size < kQueueSize || type > HSA_QUEUE_TYPE_SINGLE)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (agent_number(agent) == kCpu || size > kQueueSize || told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  auto created = std::make_unique<Queue>(agent_number(agent), size, type, callback, data);
  *queue = created->handle();
  immortal<Queues>()[*queue] = std::move(created);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_queue_destroy(hsa_queue_t *queue) {
  Lock lock = enter();
  queue_of(queue);
  immortal<Queues>().extract(queue).mapped()->destroy(lock);
  return HSA_STATUS_SUCCESS;
}

uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t *queue) {
  const Lock lock = enter();
  return queue_of(queue).read_index;
}

uint64_t hsa_queue_add_write_index_relaxed(const hsa_queue_t *queue, uint64_t value) {
  const Lock lock = enter();
  return (queue_of(queue).write_index += value) - value;
}

hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t *queue, int enable) {
  const Lock lock = enter();
  queue_of(queue).profiling = enable != 0;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t callback,
                                                   void *data) {
  const Lock lock = enter();
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  immortal<FaultHandlers>().emplace_back(callback, data);
  return HSA_STATUS_SUCCESS;
}
