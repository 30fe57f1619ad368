// OpenMP's routines that copy and fill memory, at once or as tasks.
#include "common/abi/task_marks.h"
#include "libomptarget/api/call.h"
#include "libomptarget/device/block_copy.h"
#include "libomptarget/launch/target_tasks.h"
#include "libomptarget/support/host_openmp.h"

#include <cstring>
#include <functional>

using namespace davit;

namespace {

/// What omp_target_memcpy_rect says that it supports.
constexpr int kMostDimensions = 1024;
/// The host memory through which two devices that cannot reach each other exchange data.
constexpr size_t kRelayBytes = size_t{32} << 20;

struct Block {
  const size_t *offsets;
  const size_t *extents;
};

Result<BlockCopy> describe_block(void *to, const void *from, size_t element_bytes, int rank,
                                 const size_t *volume, Block to_block, Block from_block) {
  if (!to || !from || element_bytes == 0 || rank < 1 || rank > kMostDimensions || !volume ||
      !to_block.offsets || !to_block.extents || !from_block.offsets || !from_block.extents)
    return failure("it needs every pointer, an element size, and 1 to %d dimensions",
                   kMostDimensions);
  BlockCopy copy{static_cast<char *>(to), static_cast<const char *>(from), element_bytes};
  size_t to_stride = element_bytes;
  size_t from_stride = element_bytes;
  for (int i = rank - 1; i >= 0; --i) {
    // An outermost extent moves nothing, and programs do pass a wrong one.
    for (const Block &block : {to_block, from_block})
      if (i > 0 &&
          (volume[i] > block.extents[i] || block.offsets[i] > block.extents[i] - volume[i]))
        return failure("in dimension %d, %zu elements from offset %zu do not fit in %zu", i,
                       volume[i], block.offsets[i], block.extents[i]);
    copy.to += to_block.offsets[i] * to_stride;
    copy.from += from_block.offsets[i] * from_stride;
    copy.repeat({volume[i], to_stride, from_stride});
    to_stride *= to_block.extents[i];
    from_stride *= from_block.extents[i];
  }
  return copy;
}

Status relay(Queue &source, Queue &target, char *to, const char *from, size_t size) {
  const auto relayed = std::make_unique_for_overwrite<char[]>(std::min(size, kRelayBytes));
  for (size_t done = 0; done < size; done += kRelayBytes) {
    const size_t piece = std::min(size - done, kRelayBytes);
    Status status = source.download(relayed.get(), from + done, piece, {relayed.get()});
    status.also(source.finish());
    if (status.ok())
      status = target.upload(to + done, relayed.get(), piece, {relayed.get()});
    status.also(target.finish());
    DAVIT_TRY(std::move(status));
  }
  return {};
}

/// Packs the runs side by side in host memory, on their way.
Status relay_block(Queue &source, Queue &target, const BlockCopy &copy) {
  BlockCopy packing = copy;
  BlockCopy unpacking = copy;
  size_t bytes = copy.run_bytes;
  for (size_t i = 0; i < copy.dimensions.size(); ++i) {
    packing.dimensions[i].to_stride = unpacking.dimensions[i].from_stride = bytes;
    bytes *= copy.dimensions[i].count;
  }
  const auto packed = std::make_unique_for_overwrite<char[]>(bytes);
  unpacking.from = packing.to = packed.get();
  Status status = copy_block(source, DAVIT_COPY_TO_HOST, packing);
  status.also(source.finish());
  if (status.ok())
    status = copy_block(target, DAVIT_COPY_TO_DEVICE, unpacking);
  status.also(target.finish());
  return status;
}

Status copy_between_devices(const BlockCopy &copy, Queue &source, OpenDevice &peer,
                            Construct &peer_construct) {
  QueueLease target(peer, &peer_construct);
  if (copy.run_count() > 1 && copy.run_bytes < BlockCopy::kLongRun)
    return relay_block(source, *DAVIT_UNWRAP(target.get()), copy);
  return copy.for_each_run([&](char *to, const char *from) -> Status {
    Status direct = source.copy_to_peer(*peer_construct.device, to, from, copy.run_bytes);
    if (!direct.is(DAVIT_ERROR_UNSUPPORTED))
      return direct;
    return relay(source, *DAVIT_UNWRAP(target.get()), to, from, copy.run_bytes);
  });
}

bool run_copy(const Routine &routine, const BlockCopy &copy, int to_device, int from_device) {
  const std::optional<Place> to = routine.place(to_device);
  const std::optional<Place> from = routine.place(from_device);
  if (!to || !from)
    return false;
  const size_t size = copy.run_bytes;
  if (to->is_host() && from->is_host())
    return routine.succeeded(copy.for_each_run([&](char *target, const char *source) {
      std::memmove(target, source, size);
      return Status();
    }));

  bool peer_succeeded = true;
  const auto work = [&](OpenDevice &open, Construct &construct) -> Status {
    QueueLease lease(open, &construct);
    Queue &queue = *DAVIT_UNWRAP(lease.get());
    if (to->device && from->device && to->device != from->device)
      peer_succeeded = routine.on(*to->device, [&](OpenDevice &peer, Construct &peer_construct) {
        return copy_between_devices(copy, queue, peer, peer_construct);
      });
    else
      DAVIT_TRY(copy_block(queue,
                           from->is_host() ? DAVIT_COPY_TO_DEVICE
                           : to->is_host() ? DAVIT_COPY_TO_HOST
                                           : DAVIT_COPY_ON_DEVICE,
                           copy));
    return lease.finish();
  };
  return routine.on(from->is_host() ? *to->device : *from->device, work) && peer_succeeded;
}

bool run_fill(const Routine &routine, void *memory, int value, size_t size, int device) {
  const std::optional<Place> place = routine.place(device);
  if (!place || !memory || size == 0)
    return place && size == 0;
  if (place->is_host())
    return std::memset(memory, value, size);
  return routine.on(*place->device, [&](OpenDevice &open, Construct &construct) -> Status {
    QueueLease lease(open, &construct);
    DAVIT_TRY(DAVIT_UNWRAP(lease.get())->fill(memory, static_cast<uint8_t>(value), size));
    return lease.finish();
  });
}

/// Runs `work` as a target task. Nobody is left to return a failure to, so one ends the program.
void defer(const Routine &routine, std::function<bool(const Routine &)> work, int count,
           Dependence *const *objects) {
  struct Deferred {
    const char *name;
    const void *return_address;
    std::function<bool(const Routine &)> work;
  };
  const auto run = [](int32_t, HostTask *task) {
    if (TaskRun *first = TaskRun::take(); first && !first->can_wait())
      return 0;
    const std::unique_ptr<Deferred> deferred(*static_cast<Deferred **>(task->shared));
    const Routine again(deferred->name, deferred->return_address);
    if (again.is_open() && !deferred->work(again))
      lifecycle::exit_with_failure();
    return 0;
  };
  // A depend object points at its dependences, and the slot before them holds their count.
  std::vector<Dependence> dependences;
  for (const Dependence *object : std::span(objects, objects ? std::max(count, 0) : 0))
    dependences.insert(dependences.end(), object, object + object[-1].address);

  const int32_t thread = __kmpc_global_thread_num(nullptr);
  HostTask *task = target_tasks::allocate(
      nullptr, thread, HostTask::kTied | kTaskOffloadsMark | kTaskWithoutReductionMark,
      sizeof(HostTask), sizeof(Deferred *), run, kDefaultDevice);
  *static_cast<Deferred **>(task->shared) =
      new Deferred{routine.name(), routine.return_address(), std::move(work)};
  target_tasks::submit(nullptr, thread, task, static_cast<int32_t>(dependences.size()),
                       dependences.data(), 0, nullptr);
}

Result<BlockCopy> describe_run(void *to, const void *from, size_t size, size_t to_offset,
                               size_t from_offset) {
  if (size > 0 && (!to || !from))
    return failure("a pointer is null; check that the allocation succeeded");
  return BlockCopy{static_cast<char *>(to) + to_offset,
                   static_cast<const char *>(from) + from_offset, size};
}

int copy_now(const Routine &routine, Result<BlockCopy> copy, int to_device, int from_device) {
  return routine.succeeded(copy.status()) && run_copy(routine, *copy, to_device, from_device) ? 0
                                                                                              : -1;
}

int copy_later(const Routine &routine, Result<BlockCopy> copy, int to_device, int from_device,
               int count, Dependence *const *objects) {
  if (!routine.succeeded(copy.status()) || !routine.place(to_device) || !routine.place(from_device))
    return -1;
  const auto work = [=, block = std::move(*copy)](const Routine &later) {
    return run_copy(later, block, to_device, from_device);
  };
  defer(routine, work, count, objects);
  return 0;
}

} // namespace

DAVIT_API int omp_target_memcpy(void *to, const void *from, size_t size, size_t to_offset,
                                size_t from_offset, int to_device, int from_device) {
  DAVIT_ROUTINE(routine);
  return copy_now(routine, describe_run(to, from, size, to_offset, from_offset), to_device,
                  from_device);
}

DAVIT_API int omp_target_memcpy_async(void *to, const void *from, size_t size, size_t to_offset,
                                      size_t from_offset, int to_device, int from_device, int count,
                                      Dependence *const *objects) {
  DAVIT_ROUTINE(routine);
  return copy_later(routine, describe_run(to, from, size, to_offset, from_offset), to_device,
                    from_device, count, objects);
}

DAVIT_API int omp_target_memcpy_rect(void *to, const void *from, size_t element_bytes, int rank,
                                     const size_t *volume, const size_t *to_offsets,
                                     const size_t *from_offsets, const size_t *to_extents,
                                     const size_t *from_extents, int to_device, int from_device) {
  DAVIT_ROUTINE(routine);
  if (!to && !from)
    return kMostDimensions;
  return copy_now(routine,
                  describe_block(to, from, element_bytes, rank, volume, {to_offsets, to_extents},
                                 {from_offsets, from_extents}),
                  to_device, from_device);
}

DAVIT_API int omp_target_memcpy_rect_async(void *to, const void *from, size_t element_bytes,
                                           int rank, const size_t *volume, const size_t *to_offsets,
                                           const size_t *from_offsets, const size_t *to_extents,
                                           const size_t *from_extents, int to_device,
                                           int from_device, int count, Dependence *const *objects) {
  DAVIT_ROUTINE(routine);
  if (!to && !from)
    return kMostDimensions;
  return copy_later(routine,
                    describe_block(to, from, element_bytes, rank, volume, {to_offsets, to_extents},
                                   {from_offsets, from_extents}),
                    to_device, from_device, count, objects);
}

DAVIT_API void *omp_target_memset(void *memory, int value, size_t size, int device) {
  DAVIT_ROUTINE(routine);
  return run_fill(routine, memory, value, size, device) ? memory : nullptr;
}

DAVIT_API void *omp_target_memset_async(void *memory, int value, size_t size, int device, int count,
                                        Dependence *const *objects) {
  DAVIT_ROUTINE(routine);
  if (!memory || !routine.place(device))
    return nullptr;
  defer(
      routine, [=](const Routine &later) { return run_fill(later, memory, value, size, device); },
      count, objects);
  return memory;
}
