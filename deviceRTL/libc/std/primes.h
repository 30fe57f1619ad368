// The bucket counts of hash tables.
#pragma once

#include <stddef.h>

namespace davit {

/// The least prime that is at least `number`.
inline size_t next_prime(size_t number) {
  if (number <= 2)
    return 2;
  size_t candidate = number | 1;
  for (size_t divisor = 3; divisor <= candidate / divisor; divisor += 2)
    if (candidate % divisor == 0) {
      candidate += 2;
      divisor = 1;
    }
  return candidate;
}

} // namespace davit
