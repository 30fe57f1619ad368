#include "libomptarget/launch/private_copies.h"

#include "libomptarget/device/driver_handle.h"

#include <cstring>

namespace davit {

void PrivateCopies::take(const KernelArguments &arguments) {
  if (!empty())
    return;
  const auto has = [&](uint32_t item, uint64_t flags) {
    return (static_cast<uint64_t>(arguments.types[item]) & flags) == flags;
  };
  for (uint32_t item = 0; item < arguments.count; ++item) {
    const auto size = static_cast<uint64_t>(arguments.sizes[item]);
    if (!has(item, map::kPrivate) || has(item, map::kLiteral) || has(item, map::kAttach) ||
        size == 0)
      continue;
    // A type's alignment divides both its size and its objects' addresses.
    const auto original = reinterpret_cast<uintptr_t>(arguments.begins[item]);
    const uint64_t alignment = (original | size) & -(original | size);
    const char *block =
        copies_.emplace_back(std::make_unique_for_overwrite<char[]>(size + alignment)).get();
    const uintptr_t copy = round_up(reinterpret_cast<uintptr_t>(block), alignment);
    std::memcpy(reinterpret_cast<void *>(copy), arguments.begins[item], size);

    const auto move = [&](void *&address) {
      address = reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(address) + (copy - original));
    };
    move(arguments.bases[item]);
    move(arguments.begins[item]);
    // The captures of a lambda are items whose base lies in it.
    for (uint32_t other = 0; other < arguments.count; ++other)
      if (has(other, map::kPointerAndObject | map::kLiteral) &&
          reinterpret_cast<uintptr_t>(arguments.bases[other]) - original < size)
        move(arguments.bases[other]);
  }
}

} // namespace davit
