// An in-order queue made of immediate command lists.
//
// An event that the host or another engine can rely on costs a fence or a flush of the caches. So
// in a chain of commands on the compute list only the last has one, and that is a marker if the
// chain's end was not foreseen. The list keeps the order, or on an older driver cheaper events do.
#pragma once

#include "plugins/level_zero/api.h"
#include "plugins/level_zero/event.h"

#include <deque>
#include <vector>

struct davit_queue {
  davit_device *device = nullptr;
  davit::level_zero::EventPool *events = nullptr;
  bool has_in_order_lists = false;
  ze_command_list_handle_t compute_list = nullptr;
  ze_command_list_handle_t copy_list = nullptr; ///< Made at the first transfer.
  /// For launches that migrate shared memory, and made at the first. Once a list of Intel's driver
  /// has had one, each of its later commands migrates that memory too.
  ze_command_list_handle_t migrating_list = nullptr;

  /// The program has `compute_list` through interop, and may append commands that we do not see.
  bool is_lent = false;

  /// What the next command must wait for: the last command's event, and those of other queues.
  std::vector<davit::level_zero::EventUse> frontier;
  /// The last command is in `compute_list`, and has no event for the host or another list.
  bool has_open_chain = false;
  /// The events that the commands of the open chain refer to.
  std::vector<davit::level_zero::EventUse> chain_uses;

  struct Use {
    davit::level_zero::EventUse event;
    davit_event *until; ///< The event that ends the chain which uses `event`.
  };
  /// The events of unfinished chains that are closed, oldest first. A chain's `until` comes last.
  std::deque<Use> in_use;
  std::vector<ze_event_handle_t> wait_list; ///< Kept only to save an allocation a command.
};

namespace davit::level_zero {

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue);
Status queue_destroy(davit_queue *queue);
Status queue_finish(davit_queue *queue);
Status queue_wait_event(davit_queue *queue, davit_event *event);
Status event_record(davit_queue *queue, davit_event **event);

Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done);
Status copy_to_peer(davit_queue *queue, davit_device *peer, void *to, const void *from,
                    size_t size);
Status copy_block(davit_queue *queue, davit_copy_kind kind, const davit_block *block);
Status fill(davit_queue *queue, void *to, uint8_t value, size_t size);
Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done);

Status native_handles(davit_device *device, davit_queue *queue, davit_native_handles *handles);

} // namespace davit::level_zero
