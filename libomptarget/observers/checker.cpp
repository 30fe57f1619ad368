#include "libomptarget/observers/checker.h"

#include "libomptarget/device/device.h"
#include "libomptarget/observers/observers.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace davit {
namespace {

constexpr uint64_t kPieceBytes = uint64_t{32} << 20;
constexpr uint32_t kGuardBytes = 4096;

class Conclusion final : public Observer {
public:
  explicit Conclusion(Findings &findings) : findings_(findings) {}
  void finish() override { findings_.conclude(); }

private:
  Findings &findings_;
};

} // namespace

uint64_t hash_host_memory(const void *memory, uint64_t size) {
  uint64_t hash = 0;
  for (uint64_t done = 0; done < size; done += kPieceBytes)
    hash =
        XXH64(static_cast<const char *>(memory) + done, std::min(size - done, kPieceBytes), hash);
  return hash;
}

std::optional<uint64_t> hash_device_memory(Device &device, uintptr_t address, uint64_t size) {
  const auto piece = std::make_unique_for_overwrite<char[]>(std::min(size, kPieceBytes));
  uint64_t hash = 0;
  for (uint64_t done = 0; done < size; done += kPieceBytes) {
    const uint64_t bytes = std::min(size - done, kPieceBytes);
    if (!read_device(*device.opened(), piece.get(), reinterpret_cast<void *>(address + done), bytes)
             .ok())
      return std::nullopt;
    hash = XXH64(piece.get(), bytes, hash);
  }
  return hash;
}

void start_checker() {
  auto &findings = *new Findings;
  events::require({.timing = true, .synchronous = true, .guard_bytes = kGuardBytes});
  events::subscribe(make_mistake_checker(findings));
  events::subscribe(make_copy_checker(findings));
  events::subscribe(*new Conclusion(findings));
}

} // namespace davit
