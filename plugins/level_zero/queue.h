// An in-order queue made of two immediate command lists, one for each kind of engine.
//
// Commands of a list may overlap, and the flag that forbids this is missing from older drivers and
// does not reach across lists. So every command signals an event, and waits for the one before.
#pragma once

#include "plugins/level_zero/api.h"
#include "plugins/level_zero/event.h"

#include <deque>
#include <vector>

struct davit_queue {
  davit_device *device = nullptr;
  davit::level_zero::EventPool *events = nullptr;
  ze_command_list_handle_t compute_list = nullptr;
  ze_command_list_handle_t copy_list = nullptr; ///< Made at the first transfer.

  /// The program has `compute_list` through interop, and may append commands that we do not see.
  bool is_lent = false;

  /// What the next command must wait for: the last command, and events of other queues.
  std::vector<davit::level_zero::EventUse> frontier;

  struct Use {
    davit::level_zero::EventUse event;
    davit_event *until; ///< The event of the command that uses `event`.
  };
  /// Every event that an unfinished command refers to, oldest first. A command's own comes last.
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
