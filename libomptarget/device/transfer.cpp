#include "libomptarget/device/transfer.h"

#include "libomptarget/lifecycle/watchdog.h"
#include "libomptarget/support/cores.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <emmintrin.h>

namespace davit {
namespace {

constexpr size_t kSmallestChunk = size_t{128} << 10;
/// With 8 lanes on an H100, chunks of 256 KiB reach a third of the bus, and these four fifths.
constexpr size_t kLargestChunk = size_t{4} << 20;
/// Starting a thread costs about as much as copying a tenth of this.
constexpr size_t kBytesPerLane = size_t{4} << 20;
constexpr size_t kMostLanes = 8;

/// A memcpy for data that will not stay in the cache. Its stores do not first read the lines that
/// they replace, which the C library arranges only for far more than a chunk.
void copy_past_cache(char *to, const char *from, size_t size) {
  constexpr size_t kLine = 64;
  size_t done = std::min(size, -reinterpret_cast<uintptr_t>(to) % kLine);
  std::memcpy(to, from, done);
  for (; size - done >= kLine; done += kLine)
    for (size_t at = done; at < done + kLine; at += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i *>(to + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + at)));
  _mm_sfence();
  std::memcpy(to + done, from + done, size - done);
}

/// The chunks of one copy, which lanes claim one by one.
struct Job {
  davit_copy_kind kind;
  char *to;
  const char *from;
  size_t size;
  size_t chunk_bytes;
  std::atomic<size_t> next_offset = 0;
};

} // namespace

class CopyPipeline::Lane {
public:
  Lane(const davit_plugin &plugin, davit_queue *queue, const char *device_name)
      : plugin_(plugin), queue_(queue), device_name_(device_name) {}
  ~Lane() { warn_if_failed(plugin_.queue_destroy(queue_)); }

  /// Pinning takes longer than copying does, so a lane pins no more than its copies have needed.
  Status reserve(DeviceMemory &memory, size_t chunk_bytes) {
    if (pinned_.size() < 2 * chunk_bytes)
      pinned_ = DAVIT_UNWRAP(memory.buffer(DAVIT_MEMORY_HOST, 2 * chunk_bytes));
    return {};
  }

  /// A lane whose thread cannot start leaves its share to the others.
  void start(Job &job) {
    job_ = &job;
    has_thread_ = lifecycle::start_service_thread(
        thread_, "davit-copy",
        [](void *self) -> void * {
          auto &lane = *static_cast<Lane *>(self);
          const watchdog::DeviceScope scope(lane.device_name_);
          lane.outcome_ = lane.run(*lane.job_);
          return nullptr;
        },
        this);
  }
  Status join() {
    if (std::exchange(has_thread_, false))
      pthread_join(thread_, nullptr);
    return std::exchange(outcome_, {});
  }

  Status run(Job &job) {
    std::array<Chunk, 2> chunks{{{pinned_.data()}, {pinned_.data() + job.chunk_bytes}}};
    Status status;
    for (size_t turn = 0; status.ok(); ++turn) {
      Chunk &chunk = chunks[turn % 2];
      status = complete(job, chunk);
      chunk.offset = job.next_offset.fetch_add(job.chunk_bytes);
      if (!status.ok() || chunk.offset >= job.size)
        break;
      chunk.size = std::min(job.chunk_bytes, job.size - chunk.offset);
      status = submit(job, chunk);
    }
    for (Chunk &chunk : chunks)
      status.also(complete(job, chunk));
    status.also(plugin_.queue_finish(queue_));
    return status;
  }

private:
  struct Chunk {
    char *pinned;
    size_t offset = 0;
    size_t size = 0;
    davit_event *copied = nullptr;
  };

  Status submit(const Job &job, Chunk &chunk) {
    if (job.kind == DAVIT_COPY_TO_HOST)
      return plugin_.copy(queue_, job.kind, chunk.pinned, job.from + chunk.offset, chunk.size,
                          &chunk.copied);
    std::memcpy(chunk.pinned, job.from + chunk.offset, chunk.size);
    return plugin_.copy(queue_, job.kind, job.to + chunk.offset, chunk.pinned, chunk.size,
                        &chunk.copied);
  }

  Status complete(const Job &job, Chunk &chunk) {
    if (!chunk.copied)
      return {};
    Status status = plugin_.event_wait(chunk.copied);
    status.also(plugin_.event_release(std::exchange(chunk.copied, nullptr)));
    if (!status.ok() || job.kind != DAVIT_COPY_TO_HOST)
      return status;
    if (job.chunk_bytes == kLargestChunk)
      copy_past_cache(job.to + chunk.offset, chunk.pinned, chunk.size);
    else
      std::memcpy(job.to + chunk.offset, chunk.pinned, chunk.size);
    return {};
  }

  const davit_plugin &plugin_;
  davit_queue *const queue_;
  Buffer pinned_;
  const char *const device_name_;
  Job *job_ = nullptr;
  pthread_t thread_{};
  bool has_thread_ = false;
  Status outcome_;
};

CopyPipeline::CopyPipeline(DriverHandle driver, DeviceMemory &memory, const char *device_name)
    : driver_(driver), memory_(memory), device_name_(device_name) {}

CopyPipeline::~CopyPipeline() = default;

Result<std::unique_ptr<CopyPipeline::Lane>> CopyPipeline::take_lane() {
  if (const std::lock_guard lock(mutex_); !idle_lanes_.empty()) {
    std::unique_ptr<Lane> lane = std::move(idle_lanes_.back());
    idle_lanes_.pop_back();
    return lane;
  }
  davit_queue *queue = nullptr;
  DAVIT_TRY(driver_.plugin->queue_create(driver_.device, 0, &queue));
  return std::make_unique<Lane>(*driver_.plugin, queue, device_name_);
}

Status CopyPipeline::copy(davit_copy_kind kind, char *to, const char *from, size_t size) {
  const size_t count =
      std::clamp<size_t>(size / kBytesPerLane, 1, std::min(kMostLanes, process_core_count()));
  const size_t chunk_bytes =
      std::clamp(std::bit_floor(size / (4 * count)), kSmallestChunk, kLargestChunk);
  std::vector<std::unique_ptr<Lane>> lanes;
  while (lanes.size() < count) {
    lanes.push_back(DAVIT_UNWRAP(take_lane()));
    DAVIT_TRY(lanes.back()->reserve(memory_, chunk_bytes));
  }

  Job job{kind, to, from, size, chunk_bytes};
  for (size_t i = 1; i < count; ++i)
    lanes[i]->start(job);
  Status status = lanes.front()->run(job);
  for (const std::unique_ptr<Lane> &lane : lanes)
    status.also(lane->join());

  const std::lock_guard lock(mutex_);
  std::ranges::move(lanes, std::back_inserter(idle_lanes_));
  return status;
}

void CopyPipeline::trim() {
  decltype(idle_lanes_) freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  freed_after_unlocking.swap(idle_lanes_);
}

} // namespace davit
