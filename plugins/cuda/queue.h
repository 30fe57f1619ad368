// Streams, and the work that goes into them.
#pragma once

#include "plugins/cuda/replay.h"

struct davit_queue {
  davit_device &device;
  CUstream stream;
  bool timed;
  /// How many more downloads may go by kernel. Only those right after a launch gain from it.
  uint32_t kernel_downloads = 0;
  davit::cuda::DoneFlag flag;
  bool ends_with_flag = false;
  bool ends_with_kernel = false;
  davit::cuda::Replay replay{device, stream};
};

namespace davit::cuda {

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue);
Status queue_destroy(davit_queue *queue);
Status queue_finish(davit_queue *queue);

Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done);
Status copy_to_peer(davit_queue *queue, davit_device *peer, void *to, const void *from,
                    size_t size);
Status copy_block(davit_queue *queue, davit_copy_kind kind, const davit_block *block);
Status fill(davit_queue *queue, void *to, uint8_t value, size_t size);
Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done);

Status event_record(davit_queue *queue, davit_event **event);
Status queue_wait_event(davit_queue *queue, davit_event *event);

} // namespace davit::cuda
