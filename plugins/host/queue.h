// Work runs at once on the calling thread, so a queue is always empty and an event always done.
#pragma once

#include "common/support/status.h"

namespace davit::host_plugin {

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue);
Status queue_destroy(davit_queue *queue);
Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done);
Status copy_to_peer(davit_queue *queue, davit_device *peer, void *to, const void *from,
                    size_t size);
Status copy_block(davit_queue *queue, davit_copy_kind kind, const davit_block *block);
Status fill(davit_queue *queue, void *to, uint8_t value, size_t size);
/// Calls the kernel once, whatever the geometry: it starts its own teams through libomp.
Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done);

Status event_record(davit_queue *queue, davit_event **event);
Status event_query(davit_event *event, int *finished);
Status event_times(davit_event *event, uint64_t *start, uint64_t *end);
Status event_release(davit_event *event);

} // namespace davit::host_plugin
