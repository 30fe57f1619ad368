// Keeps the blocks in step with the runtime's mappings, copies and kernels.
#include "libomptarget/process/host_memory.h"
#include "libomptarget/sanitizer/sanitizer.h"
#include "libomptarget/sanitizer/tracker.h"
#include "libomptarget/support/source_text.h"

namespace davit::sanitizer {
namespace {

uintptr_t number(const void *address) { return reinterpret_cast<uintptr_t>(address); }

const char *place_of_construct(const Construct &construct) {
  return interned(construct.kind != Construct::Kind::Routine ? place_of(construct.location)
                  : routine_site                             ? routine_site
                                                             : caller_of(construct.return_address));
}

/// The bytes that an operation moves, as offsets into the block.
BlockCopy runs_of(const Operation &operation, const Block &block) {
  BlockCopy runs{reinterpret_cast<char *>(number(operation.device_address) - block.address),
                 nullptr, operation.bytes};
  if (const davit_block *gaps = operation.block) {
    const bool is_source = operation.kind == Operation::Kind::ToHost;
    runs.run_bytes = gaps->row_bytes;
    runs.dimensions = {{gaps->rows, is_source ? gaps->from_row_stride : gaps->to_row_stride},
                       {gaps->planes, is_source ? gaps->from_plane_stride : gaps->to_plane_stride}};
  }
  return runs;
}

} // namespace

void Tracker::mapping_changes(Construct &construct, const MapChange &change) {
  const Lock lock(*this);
  if (change.kind == MapChange::Kind::Released && construct.kind == Construct::Kind::ExitData)
    if (Block *block = of(*construct.device).at(change.device_address))
      block->released_at = place_of_construct(construct);
  if (change.kind != MapChange::Kind::Created)
    return;
  warn_if_failed(of(*construct.device)
                     .add({Block::Kind::Mapping, change.host, change.device_address, change.bytes,
                           interned(expression_of(change.variable)), place_of_construct(construct)},
                          change.in_room ? Extent::kOpenEnded : Extent::kGuarded));
}

void Tracker::variable_changes(Device &device, const MapChange &change) {
  const Lock lock(*this);
  if (change.kind == MapChange::Kind::Created && !is_finished_)
    warn_if_failed(of(device).add({Block::Kind::Variable, change.host, change.device_address,
                                   change.bytes, interned(expression_of(change.variable)), nullptr},
                                  0));
  else if (devices_.contains(&device) && of(device).at(change.device_address))
    warn_if_failed(of(device).end(change.device_address, "", false).status());
}

void Tracker::operation_begins(Operation &operation) {
  if (operation.kind == Operation::Kind::Kernel || Lock::is_held())
    return;
  const Lock lock(*this);
  CheckedDevice &device = of(*operation.construct->device);
  if (operation.kind == Operation::Kind::Allocate)
    device.make_room();
  else if (operation.kind == Operation::Kind::Free)
    warn_if_failed(note_free(device, operation));
  else if (operation.kind >= Operation::Kind::ToDevice)
    warn_if_failed(note_copy(device, operation));
}

void Tracker::operation_ends(Operation &operation) {
  if (operation.kind != Operation::Kind::Allocate || operation.host || !operation.device_address)
    return;
  const Lock lock(*this);
  warn_if_failed(of(*operation.construct->device)
                     .add({operation.memory == DAVIT_MEMORY_DEVICE ? Block::Kind::Allocation
                                                                   : Block::Kind::HostAllocation,
                           0, number(operation.device_address), operation.bytes, "",
                           place_of_construct(*operation.construct)},
                          0));
}

void Tracker::construct_ends(Construct &construct) {
  const Lock lock(*this);
  of(*construct.device).watch_host();
  for (Unawaited &copy : unawaited_)
    if (copy.construct == &construct) {
      for (uint8_t &flags : host_shadow::of(copy.begin, copy.bytes))
        flags |= host_shadow::kAsk;
      copy.construct = nullptr;
    }
}

void Tracker::device_closes(Device &device) {
  const Lock lock(*this);
  devices_.erase(&device);
}

void Tracker::finish() {
  const Lock lock(*this);
  devices_.clear();
  is_finished_ = true;
  reports_.conclude();
}

Status Tracker::run_kernel(const Construct &region, std::span<const MapItem> items, Queue &queue,
                           absl::FunctionRef<Status(uint64_t)> launch) {
  const Lock lock(*this);
  if (const bool has_lent = std::exchange(has_lent_, false);
      host_shadow::take_writes() || has_lent) {
    for (const auto &[key, device] : devices_)
      for (const auto &[address, block] : device.blocks())
        if (!block->ended_at)
          DAVIT_TRY(block->take_host_writes(device));
    for (const auto &[key, device] : devices_)
      for (const auto &[address, block] : device.blocks())
        host_shadow::forget_writes(block->host, block->host ? block->bytes : 0);
  }
  CheckedDevice &device = of(*region.device);
  DAVIT_TRY(device.run(region, items, queue, launch, reports_));
  if (region.deferred && unawaited_results_.size() < kMostRemembered) {
    for (const std::shared_ptr<Block> &block : device.last_written())
      unawaited_results_[block] = {place_of_construct(region), pending_.number_of(running_task),
                                   block->last_writing_launch()};
    has_unawaited_ = true;
  }
  return {};
}

Result<uint64_t> Tracker::idle_launch(Device &device) {
  const Lock lock(*this);
  return of(device).idle_launch();
}

Block *Tracker::ended_at(uintptr_t host) const { return block_holding(ended_, host); }

Blocks::iterator Tracker::ended_from(uintptr_t host) {
  const Block *holder = ended_at(host);
  return ended_.lower_bound(holder ? holder->host : host);
}

Status Tracker::note_free(CheckedDevice &device, Operation &operation) {
  const Block *block = device.at(number(operation.device_address));
  if (!block || block->ended_at || block->address != number(operation.device_address) ||
      (block->kind == Block::Kind::Mapping) != (operation.host != nullptr))
    return {};
  operation.is_memory_kept =
      block->kind == Block::Kind::Allocation || block->extent().flags & Extent::kGuarded;
  const std::shared_ptr<Block> ended = DAVIT_UNWRAP(device.end(
      block->address, place_of_construct(*operation.construct), operation.is_memory_kept));
  if (!ended)
    return {};
  ended_.erase(ended_from(ended->host), ended_.lower_bound(ended->host + ended->bytes));
  if (ended_.size() >= kMostRemembered)
    ended_.clear();
  ended_[ended->host] = ended;
  return {};
}

Status Tracker::note_copy(CheckedDevice &device, const Operation &operation) {
  if (Block *source =
          operation.kind == Operation::Kind::OnDevice ? device.at(number(operation.host)) : nullptr)
    source->is_result_used = true;
  CheckedDevice &owner = operation.peer ? of(const_cast<Device &>(*operation.peer)) : device;
  Block *block = owner.at(number(operation.device_address));
  if (!block || operation.bytes == 0)
    return {};
  const BlockCopy runs = runs_of(operation, *block);
  if (block->ended_at || !block->holds(runs)) {
    if (operation.construct->kind == Construct::Kind::Routine &&
        !(block->extent().flags & Extent::kOpenEnded))
      reports_.add_bad_copy(operation, place_of_construct(*operation.construct), *block);
    return {};
  }
  const bool is_own = block->is_followed_on_host() && operation.kind != Operation::Kind::OnDevice &&
                      number(operation.host) == block->host + number(runs.to) &&
                      (!operation.block || operation.construct->kind != Construct::Kind::Routine);
  if (operation.kind != Operation::Kind::ToHost) {
    DAVIT_TRY(block->note_upload(runs, is_own, owner));
    for (auto earlier = ended_from(block->host);
         is_own && earlier != ended_.end() && earlier->first < block->host + block->bytes;
         ++earlier)
      DAVIT_TRY(block->inherit_dropped(*earlier->second, runs));
    return {};
  }
  if (!is_own) {
    block->is_result_used = true;
    lend_host_copy(number(operation.host));
    return {};
  }
  block->last_copy = place_of_construct(*operation.construct);
  device.watch_later(*block);
  DAVIT_TRY(note_unawaited(device, operation, *block));
  return block->note_download(runs, device);
}

Status Tracker::note_unawaited(CheckedDevice &device, const Operation &download,
                               const Block &block) {
  const std::shared_ptr<Block> &owner = device.blocks().at(block.address);
  const auto found = unawaited_results_.find(owner);
  const UnawaitedResult *result =
      download.construct->deferred || found == unawaited_results_.end() ? nullptr : &found->second;
  const bool is_premature =
      result && (download.bytes == block.bytes ||
                 (!result->has_outlasted_wait && !download.block &&
                  DAVIT_UNWRAP(block.has_write_of(result->launch, runs_of(download, block)))));
  if (is_premature)
    reports_.add_early_copy(block, result->nowait_at);
  if ((is_premature || download.construct->deferred) && !download.block &&
      unawaited_.size() < kMostRemembered) {
    unawaited_.push_back({number(download.host), download.bytes, owner,
                          is_premature ? result->nowait_at : block.last_copy, is_premature,
                          download.construct, pending_.number_of(running_task)});
    has_unawaited_ = true;
  }
  return {};
}

} // namespace davit::sanitizer
