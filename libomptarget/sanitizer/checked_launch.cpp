// Gives a kernel the table of its device's blocks, and reads its log.
#include "libomptarget/mapping/data_environment.h"
#include "libomptarget/process/host_memory.h"
#include "libomptarget/sanitizer/checked_device.h"
#include "libomptarget/support/source_text.h"

#include <bit>
#include <cstring>

namespace davit::sanitizer {
namespace {

constexpr uint64_t kRaceTableBytes = sizeof(uint64_t) * ((1 << kRaceSlotBits) + kRaceSites);

uint64_t address_of(const Buffer &buffer) { return reinterpret_cast<uintptr_t>(buffer.data()); }

std::optional<uint64_t> offset_of_word(std::span<const char> bytes, uint64_t word) {
  const void *found = memmem(bytes.data(), bytes.size(), &word, sizeof word);
  return found ? std::optional<uint64_t>(static_cast<const char *>(found) - bytes.data())
               : std::nullopt;
}

} // namespace

Result<uint64_t> CheckedDevice::idle_launch() {
  if (idle_.data())
    return address_of(idle_);
  struct Start {
    Launch launch;
    Extent none;
  } start{};
  OpenDevice &open = *device_.opened();
  Buffer buffer = DAVIT_UNWRAP(open.memory.buffer(DAVIT_MEMORY_DEVICE, sizeof start + sizeof(Log)));
  start.launch = {.extents = address_of(buffer) + offsetof(Start, none),
                  .log = address_of(buffer) + sizeof start,
                  .extent_count = 1};
  DAVIT_TRY(write_device(open, buffer.data(), &start, sizeof start));
  return address_of(idle_ = std::move(buffer));
}

Status CheckedDevice::publish_table(std::span<const MapItem> items, Queue &queue) {
  OpenDevice &open = *device_.opened();
  std::map<uintptr_t, const MapItem *> strays;
  for (const MapItem &item : items)
    if (!open.unified_memory && is_stray_pointer(item, open)) {
      const auto [known, is_new] = is_host_pointer_.try_emplace(item.base);
      if (is_new)
        known->second = is_ordinary_host_memory(item.base) && !open.memory.is_own_buffer(item.base);
      if (known->second && !at(item.device_base) &&
          !open.memory.is_pinned(reinterpret_cast<void *>(item.base), 1))
        strays.emplace(item.device_base, &item);
    }
  if (std::exchange(is_table_current_, strays.empty()) && strays.empty())
    return {};

  std::vector<Extent> extents(1);
  rows_.assign(1, {});
  const auto add_strays_before = [&](uintptr_t address) {
    for (; !strays.empty() && strays.begin()->first < address; strays.erase(strays.begin())) {
      extents.push_back({.begin = strays.begin()->first, .flags = Extent::kHostPointer});
      rows_.push_back({.host_pointer = strays.begin()->second});
    }
  };
  for (const auto &[address, block] : blocks_) {
    add_strays_before(address);
    extents.push_back(block->extent());
    rows_.push_back({block.get()});
  }
  add_strays_before(UINTPTR_MAX);
  const size_t bytes = std::span(extents).size_bytes();
  if (bytes > table_.size())
    table_ = DAVIT_UNWRAP(open.memory.buffer(DAVIT_MEMORY_DEVICE, round_up(2 * bytes, 64 << 10)));
  return queue.upload(table_.data(), std::memcpy(queue.temporary(bytes), extents.data(), bytes),
                      bytes);
}

Result<uint64_t> CheckedDevice::prepare(std::span<const MapItem> items, Queue &queue) {
  DeviceMemory &memory = device_.opened()->memory;
  if (!launch_.data()) {
    races_ = DAVIT_UNWRAP(memory.buffer(DAVIT_MEMORY_DEVICE, kRaceTableBytes));
    log_ = DAVIT_UNWRAP(memory.buffer(DAVIT_MEMORY_HOST, sizeof(Log)));
    std::memset(log_.data(), 0, sizeof(Log));
    launch_ = DAVIT_UNWRAP(memory.buffer(DAVIT_MEMORY_DEVICE, sizeof(Launch)));
  }
  DAVIT_TRY(publish_table(items, queue));
  ++launches_;
  if (launches_ == 1 || launches_ % kLaunchesPerClearing == 0)
    DAVIT_TRY(queue.fill(races_.data(), 0, kRaceTableBytes));
  // With unified memory the host may free what a kernel has allocated.
  const uint8_t *heap = device_.opened()->unified_memory ? nullptr : host_shadow::of_heap();
  auto *launch = new (queue.temporary(sizeof(Launch)))
      Launch{address_of(table_), address_of(races_),
             address_of(log_),   static_cast<uint32_t>(rows_.size()),
             launches_,          reinterpret_cast<uintptr_t>(heap)};
  if (OpenDevice &open = *device_.opened(); open.has_heap()) {
    launch->heap = address_of(*DAVIT_UNWRAP(open.heap()));
    launch->heap_bytes = open.heap_bytes();
  }
  DAVIT_TRY(queue.upload(launch_.data(), launch, sizeof *launch));
  return address_of(launch_);
}

Status CheckedDevice::run(const Construct &region, std::span<const MapItem> items, Queue &queue,
                          absl::FunctionRef<Status(uint64_t)> launch, Reports &reports) {
  Status status = launch(DAVIT_UNWRAP(prepare(items, queue)));
  status.also(queue.finish());
  status.also(collect(region, items, !status.ok(), reports));
  return status;
}

Status CheckedDevice::collect(const Construct &region, std::span<const MapItem> items,
                              bool has_failed, Reports &reports) {
  Log &log = *reinterpret_cast<Log *>(log_.data());
  Arguments arguments;
  for (const MapItem &item : items)
    if (Block *block = item.mapping ? at(item.mapping->device_begin) : nullptr)
      arguments.insert(block);
  note_use_of_results(arguments);

  const auto is_last = [](const Finding &finding) { return finding.kind == Finding::kNone; };
  // A fault may leave gaps.
  const std::span findings(log.findings, has_failed ? std::end(log.findings)
                                                    : std::ranges::find_if(log.findings, is_last));
  // A race is with this kernel's write, and the other mistakes with an earlier one's.
  std::vector<const Finding *> writes, races;
  for (const Finding &finding : findings)
    if (finding.kind == Finding::kFirstWrite)
      writes.push_back(&finding);
    else if (finding.kind == Finding::kRace)
      races.push_back(&finding);
    else if (finding.kind != Finding::kNone)
      judge(region, items, finding, has_failed, reports);
  note_writes(region, writes, findings.size() == Log::kCapacity && !has_failed, arguments);
  for (const Finding *race : races)
    reports.add(region, *race, row_of(*race).block);
  std::ranges::fill(findings, Finding());

  // A kernel that was built without the checks is like a library.
  if (std::exchange(log.has_run, 0) || has_failed)
    return {};
  if (device_.info.formats & DAVIT_CODE_HOST_ELF)
    host_shadow::give_up_heap();
  for (Block *block : arguments)
    DAVIT_TRY(block->lend_device_copy(*this));
  return {};
}

CheckedDevice::Row CheckedDevice::row_of(const Finding &finding) const {
  return finding.extent < rows_.size() ? rows_[finding.extent] : Row();
}

/// What a kernel reaches through pointers is not known, so any later one may have read that.
void CheckedDevice::note_use_of_results(const Arguments &arguments) {
  std::erase_if(unused_results_, [&](const std::shared_ptr<Block> &block) {
    if (!block->ended_at && (!block->is_argument || arguments.contains(block.get())))
      block->is_result_used = true;
    return block->is_result_used || block->ended_at;
  });
}

void CheckedDevice::note_writes(const Construct &region, std::span<const Finding *const> writes,
                                bool is_log_full, const Arguments &arguments) {
  const auto note_write = [&](Block &block, const std::string &site) {
    block.note_kernel_write(launches_, interned(site.empty() ? place_of(region.location) : site));
    block.is_argument = arguments.contains(&block);
    unused_results_.push_back(blocks_.at(block.address));
    if (!site.empty())
      last_written_.push_back(unused_results_.back());
    watch_later(block);
  };
  last_written_.clear();
  for (const Finding *write : writes)
    if (Block *block = row_of(*write).block)
      note_write(*block, line_in(write->site));
  if (is_log_full)
    for (const auto &[address, block] : blocks_)
      if (!block->ended_at) {
        note_write(*block, "");
        block->is_result_used = true;
      }
}

void CheckedDevice::judge(const Construct &region, std::span<const MapItem> items,
                          const Finding &finding, bool has_failed, Reports &reports) {
  const Row row = row_of(finding);
  if (finding.kind == Finding::kUnknownAddress)
    judge_address(region, items, finding, has_failed, reports);
  else if (finding.kind == Finding::kOutsideHeapBlock || finding.kind == Finding::kFreedHeapBlock)
    reports.add_heap_access(region, finding);
  else if (row.host_pointer)
    reports.add_host_pointer(region, finding,
                             {expression_of(row.host_pointer->name), PointerOrigin::Captured});
  else
    reports.add(region, finding, row.block);
}

/// An address in no block may also be a variable of the kernel, or another library's memory.
void CheckedDevice::judge_address(const Construct &region, std::span<const MapItem> items,
                                  const Finding &finding, bool has_failed, Reports &reports) {
  OpenDevice &open = *device_.opened();
  // The search takes long, so a place that has been right often is looked at seldom.
  constexpr uint64_t kAlwaysSearched = 16;
  const uint64_t count = ++unknown_counts_[{finding.site, finding.access}];
  if (open.unified_memory ||
      !(has_failed || count <= kAlwaysSearched || std::has_single_bit(count)) ||
      open.memory.is_own_buffer(finding.address) ||
      open.memory.is_pinned(reinterpret_cast<void *>(finding.address), 1) ||
      !is_ordinary_host_memory(finding.detail))
    return;
  const PointerOrigin origin = origin_of(finding.detail, items, has_failed);
  // What the host device's own code allocates cannot be told from the host's memory.
  const bool may_be_its_own = reinterpret_cast<Log *>(log_.data())->has_allocated;
  if (origin.kind != PointerOrigin::Unknown
          ? !may_be_its_own
          : has_failed && !(device_.info.flags & DAVIT_DEVICE_CPU) &&
                !(device_.info.formats & DAVIT_CODE_SPIRV))
    reports.add_host_pointer(region, finding, origin);
}

PointerOrigin CheckedDevice::origin_of(uint64_t pointer, std::span<const MapItem> items,
                                       bool has_failed) const {
  constexpr uint64_t kSearchedBytes = uint64_t{4} << 20;
  for (const MapItem &item : items) {
    if (item.role == MapItem::Role::Private) {
      if (const auto offset = offset_of_word(
              read_host_memory(item.begin, std::min(item.size, kSearchedBytes)), pointer))
        return {expression_of(item.name), PointerOrigin::Stored, *offset, "the region's own copy"};
    } else if (item.device_base == pointer && !item.mapping && item.has(map::kKernelArgument)) {
      return {expression_of(item.name), item.role == MapItem::Role::Literal
                                            ? PointerOrigin::Trusted
                                            : PointerOrigin::Captured};
    }
  }
  for (const auto &[address, block] : blocks_) {
    std::vector<char> bytes(block->ended_at ? 0 : std::min(block->bytes, kSearchedBytes));
    if (block->host)
      bytes = read_host_memory(block->host, bytes.size());
    else if (has_failed || block->device_write || bytes.empty() ||
             !read_device(*device_.opened(), bytes.data(), reinterpret_cast<void *>(address),
                          bytes.size())
                  .ok())
      continue;
    if (const auto offset = offset_of_word(bytes, pointer))
      return {block->name, PointerOrigin::Stored, *offset, block->made_at};
  }
  return {};
}

} // namespace davit::sanitizer
