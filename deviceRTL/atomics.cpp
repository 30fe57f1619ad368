// The calls that Clang makes for atomics that are too wide or too loosely aligned for the device.
#include "deviceRTL/locks.h"

namespace davit {
namespace {

constexpr uint32_t kLockCount = 64;
DeviceCounter locks[kLockCount];

template <class Work> DAVIT_INLINE void exclusively(const void *object, Work work) {
  DeviceCounter *lock = &locks[reinterpret_cast<uintptr_t>(object) / 16 % kLockCount];
#pragma nounroll
  for (uint32_t turn = 0; turn < turn_count(); ++turn) {
    if (turn == my_turn()) {
      acquire_in_turn(lock);
      work();
      release(lock);
    }
  }
}

DAVIT_INLINE void copy(char *to, const char *from, size_t size) {
  for (size_t i = 0; i < size; ++i)
    to[i] = from[i];
}

} // namespace

// The names are those of builtins, which C++ cannot define directly.
void atomic_load(size_t size, char *object, char *result, int) asm("__atomic_load");
void atomic_store(size_t size, char *object, char *value, int) asm("__atomic_store");
void atomic_exchange(size_t size, char *object, char *value, char *result,
                     int) asm("__atomic_exchange");
bool atomic_compare_exchange(size_t size, char *object, char *expected, char *desired, int,
                             int) asm("__atomic_compare_exchange");
bool atomic_is_lock_free(size_t size, const void *object) asm("__atomic_is_lock_free");

bool atomic_is_lock_free(size_t size, const void *object) {
  return size <= sizeof(uint64_t) &&
         ((size | reinterpret_cast<uintptr_t>(object)) & (size - 1)) == 0;
}

void atomic_load(size_t size, char *object, char *result, int) {
  exclusively(object, [&] { copy(result, object, size); });
}

void atomic_store(size_t size, char *object, char *value, int) {
  exclusively(object, [&] { copy(object, value, size); });
}

void atomic_exchange(size_t size, char *object, char *value, char *result, int) {
  exclusively(object, [&] {
    for (size_t i = 0; i < size; ++i) {
      const char old = object[i];
      object[i] = value[i];
      result[i] = old;
    }
  });
}

bool atomic_compare_exchange(size_t size, char *object, char *expected, char *desired, int, int) {
  bool equal = true;
  exclusively(object, [&] {
    for (size_t i = 0; i < size; ++i)
      equal &= object[i] == expected[i];
    copy(equal ? object : expected, equal ? desired : object, size);
  });
  return equal;
}

} // namespace davit
