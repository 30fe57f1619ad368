// In-order command queues. A davit_event is a cl_event.
#pragma once

#include "plugins/opencl_spirv/devices.h"

struct davit_queue {
  davit_device &device;
  cl_command_queue handle;
  /// clFinish need not report a command that failed, but the failure passes on to the later ones,
  /// and so to this event.
  cl_event last_command = nullptr;
  bool has_only_uploads = true; ///< Since it was last finished.
};

namespace davit::opencl {

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue);
Status queue_destroy(davit_queue *queue);
Status queue_finish(davit_queue *queue);

Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done);
Status copy_block(davit_queue *queue, davit_copy_kind kind, const davit_block *block);
Status fill(davit_queue *queue, void *to, uint8_t value, size_t size);
Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done);

Status event_record(davit_queue *queue, davit_event **event);
Status queue_wait_event(davit_queue *queue, davit_event *event);
Status event_query(davit_event *event, int *finished);
Status event_wait(davit_event *event);
Status event_times(davit_event *event, uint64_t *start, uint64_t *end);
Status event_release(davit_event *event);

} // namespace davit::opencl
