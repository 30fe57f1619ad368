#include "common/formats/spirv.h"

#include "common/formats/device_needs.h"

#include <cstring>
#include <utility>

namespace davit {
namespace {

constexpr uint32_t kMagic = 0x07230203;
constexpr size_t kHeaderWords = 5;
constexpr uint32_t kOpCapability = 17;

/// By SPIR-V's numbers.
constexpr std::pair<uint32_t, uint32_t> kOptionalCapabilities[] = {
    {9, DAVIT_DEVICE_FP16},
    {10, DAVIT_DEVICE_FP64},
    {12, DAVIT_DEVICE_INT64_ATOMICS},
    {38, DAVIT_DEVICE_NO_GENERIC_POINTERS}};

uint32_t word_at(const davit_code &code, size_t index) {
  uint32_t word = 0;
  std::memcpy(&word, static_cast<const char *>(code.bytes) + index * sizeof word, sizeof word);
  return word;
}

} // namespace

Status check_spirv(const davit_code &code, uint32_t device_flags, uint32_t newest_version) {
  if (code.format != DAVIT_CODE_SPIRV)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the code is not SPIR-V; build with --offload-arch=spirv64");
  const size_t words = code.size / sizeof(uint32_t);
  if (code.size % sizeof(uint32_t) != 0 || words <= kHeaderWords || word_at(code, 0) != kMagic)
    return failure("the SPIR-V module is damaged; build the program again");
  if (const uint32_t version = word_at(code, 1); version > newest_version)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the code is SPIR-V %u.%u, but the driver stops at %u.%u; update the driver",
                   version >> 16, version >> 8 & 0xff, newest_version >> 16,
                   newest_version >> 8 & 0xff);

  for (size_t at = kHeaderWords, length = 0; at < words; at += length) {
    length = word_at(code, at) >> 16;
    if (length == 0 || length > words - at)
      return failure("the SPIR-V module is cut short; build the program again");
    if (word_at(code, at) != (2 << 16 | kOpCapability))
      continue;
    for (const auto &[capability, flag] : kOptionalCapabilities)
      if (const DeviceNeed *need = first_unmet_need(flag, device_flags);
          need && word_at(code, at + 1) == capability)
        return failure(DAVIT_ERROR_UNSUPPORTED, "the code needs %s, which the device lacks; %s",
                       need->name, need->remedy);
  }
  return {};
}

} // namespace davit
