#include "plugins/host/devices.h"

#include "common/plugin_sdk/driver.h"
#include "common/plugin_sdk/sized.h"
#include "common/support/settings.h"
#include "common/support/text.h"
#include "plugins/host/own_threads.h"

#include <cinttypes>
#include <cpuid.h>
#include <cstring>
#include <sys/sysinfo.h>

namespace davit::host_plugin {
namespace {

constexpr uint64_t kMaxDevices = 256;

constinit char processor_name[3 * 16 + 1] = {};
constinit struct sysinfo machine = {};

void read_processor_name() {
  constexpr unsigned kFirstBrandLeaf = 0x80000002;
  unsigned words[3][4] = {};
  for (unsigned i = 0; i < 3; ++i)
    __get_cpuid(kFirstBrandLeaf + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
  const char *brand = reinterpret_cast<const char *>(words);
  trimmed({brand, strnlen(brand, sizeof words)}).copy(processor_name, sizeof words);
}

} // namespace

Status load(const davit_host *host) {
  attach_to_host(host);
  return {};
}

Status init(uint32_t *device_count) {
  const uint64_t count = settings::kHostDevices.number();
  if (count > kMaxDevices)
    return failure("%s is %" PRIu64 "; set it to at most %" PRIu64, settings::kHostDevices.name,
                   count, kMaxDevices);
  read_processor_name();
  sysinfo(&machine);
  *device_count = static_cast<uint32_t>(count);
  return {};
}

Status device_info(uint32_t /*index*/, davit_device_info *info) {
  const auto processors = static_cast<uint32_t>(get_nprocs());
  const davit_device_info known{
      .name = processor_name,
      .vendor = "host",
      .driver_version = "none",
      .arch = "host",
      .flags = DAVIT_DEVICE_CPU | DAVIT_DEVICE_FP64 | DAVIT_DEVICE_FP16 |
               DAVIT_DEVICE_INT64_ATOMICS | DAVIT_DEVICE_READS_HOST_MEMORY |
               DAVIT_DEVICE_SYNCHRONOUS,
      .formats = DAVIT_CODE_HOST_ELF,
      .compute_units = processors,
      .threads_per_unit = 1,
      .warp_size = 1,
      .max_group_size = 1,
      .max_groups = 1,
      .memory_bytes = uint64_t{machine.totalram} * machine.mem_unit,
  };
  fill_sized(info, known);
  return {};
}

Status device_open(uint32_t /*index*/, davit_device **device) {
  *device = new davit_device;
  return {};
}

Status device_close(davit_device *device) {
  retire_idle_threads();
  delete device;
  return {};
}

uint64_t memory_limit() { return (machine.totalram + machine.totalswap) * machine.mem_unit; }

} // namespace davit::host_plugin
