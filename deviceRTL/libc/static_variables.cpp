// The guards of local statics and inline variables. The first thread to come runs the initialiser,
// and the others wait for it as they would for a lock.
#include "deviceRTL/locks.h"

namespace davit {

struct Guard {
  DeviceCounter is_done; ///< Clang's code tests its first byte before it calls.
  DeviceCounter is_taken;
};

extern "C" int __cxa_guard_acquire(Guard *guard) {
  if (try_acquire(&guard->is_taken))
    return 1;
  for (uint32_t attempts = 0; !read(guard->is_done); ++attempts) {
    hardware::back_off(attempts);
    __davit_yield();
  }
  hardware::device_fence();
  return 0;
}

extern "C" void __cxa_guard_release(Guard *guard) {
  hardware::device_fence();
  write(guard->is_done, 1);
}

} // namespace davit
