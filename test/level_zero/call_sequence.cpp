// Makes every call of the Level Zero plugin, on every device, from init to deinit, twice over. It
// checks that the driver accepts them, and looks at no result, so the driver need execute nothing.
// Arguments: the plugin and kernels.spv. It prints the devices, and any driver call that it missed.
#include "common/discovery/plugin_loader.h"
#include "plugins/level_zero/module.h"
#include "test/level_zero/read_file.h"

#include <cstdio>
#include <dlfcn.h>
#include <set>
#include <vector>

namespace {

using davit::Status;

constexpr size_t kBytes = 1024;
davit_plugin plugin;
std::set<std::string> calls_seen;

Status expect(const Status &status, davit_error_kind kind, const char *what) {
  return status.is(kind) ? Status() : davit::failure("%s gave '%s'", what, status.text().c_str());
}

Status launch(davit_queue *queue, davit_module *module, const char *name, void *values,
              size_t group_memory, davit_event **done) {
  davit_kernel *kernel = nullptr;
  davit_kernel_info info{sizeof info};
  DAVIT_TRY(plugin.module_kernel(module, name, &kernel, &info));
  // Intel's driver drops the declaration if its compiler saw no indirect access in the kernel.
  constexpr ze_kernel_indirect_access_flags_t kAlways =
      ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE | ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST;
  ze_kernel_indirect_access_flags_t kinds = 0;
  if (zeKernelGetIndirectAccess(kernel->usual.handle, &kinds) != ZE_RESULT_SUCCESS ||
      (kinds & kAlways) != kAlways)
    return davit::failure("%s may reach memory of kinds %#x only", name, kinds);
  void *const arguments[] = {static_cast<void *>(&values), nullptr};
  const size_t sizes[] = {sizeof values, group_memory};
  const davit_launch launch{.size = sizeof launch,
                            .groups = {2, 1, 1},
                            .group_size = {info.max_group_size, 1, 1},
                            .argument_count = group_memory ? 2U : 1U,
                            .arguments = arguments,
                            .argument_sizes = sizes};
  return plugin.launch(queue, kernel, &launch, done);
}

Status use_queues(davit_device *device, davit_device *peer, davit_module *module) {
  constexpr size_t kRoom = 64 * kBytes;
  void *memory[3] = {};
  for (const auto kind : {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_HOST, DAVIT_MEMORY_SHARED})
    DAVIT_TRY(plugin.memory_allocate(device, kind, kRoom, &memory[kind]));
  void *on_device = memory[DAVIT_MEMORY_DEVICE];
  void *on_peer = nullptr;
  DAVIT_TRY(plugin.memory_allocate(peer, DAVIT_MEMORY_DEVICE, kBytes, &on_peer));
  davit_queue *plain = nullptr;
  davit_queue *timed = nullptr;
  DAVIT_TRY(plugin.queue_create(device, 0, &plain));
  DAVIT_TRY(plugin.queue_create(device, DAVIT_QUEUE_TIMED, &timed));

  static constexpr char kReadOnly[kBytes] = {1};
  std::vector<char> pageable(kBytes + 1);
  davit_event *events[3] = {};
  DAVIT_TRY(plugin.fill(plain, static_cast<char *>(on_device) + 1, 7, kBytes - 2));
  DAVIT_TRY(plugin.copy(plain, DAVIT_COPY_TO_DEVICE, on_device, kReadOnly, kBytes, nullptr));
  DAVIT_TRY(plugin.copy(plain, DAVIT_COPY_ON_DEVICE, memory[DAVIT_MEMORY_SHARED], on_device, kBytes,
                        nullptr));
  DAVIT_TRY(launch(plain, module, "increment", on_device, 0, nullptr));
  DAVIT_TRY(launch(plain, module, "increment", memory[DAVIT_MEMORY_SHARED], 0, nullptr));
  DAVIT_TRY(plugin.event_record(plain, &events[0]));
  DAVIT_TRY(plugin.queue_wait_event(timed, events[0]));
  DAVIT_TRY(launch(timed, module, "reverse", on_device, 8 * kBytes, &events[1]));
  DAVIT_TRY(plugin.copy(timed, DAVIT_COPY_TO_HOST, memory[DAVIT_MEMORY_HOST], on_device, kBytes,
                        &events[2]));
  DAVIT_TRY(plugin.copy(timed, DAVIT_COPY_TO_HOST, &pageable[1], on_device, kBytes, nullptr));
  const davit_block every_other_byte{.size = sizeof(davit_block),
                                     .row_bytes = 1,
                                     .rows = 4,
                                     .planes = 1,
                                     .to = on_device,
                                     .to_row_stride = 2,
                                     .to_plane_stride = 8,
                                     .from = memory[DAVIT_MEMORY_SHARED],
                                     .from_row_stride = 2,
                                     .from_plane_stride = 8};
  DAVIT_TRY(plugin.copy_block(timed, DAVIT_COPY_ON_DEVICE, &every_other_byte));
  DAVIT_TRY(plugin.copy_to_peer(timed, peer, on_peer, on_device, kBytes));
  davit_native_handles handles{sizeof handles};
  DAVIT_TRY(plugin.native_handles(device, timed, &handles));
  for (davit_event *event : events) {
    int finished = 0;
    DAVIT_TRY(plugin.event_query(event, &finished));
    DAVIT_TRY(plugin.event_wait(event));
  }
  // A driver that executes nothing may say that there are no times yet.
  uint64_t start = 0;
  uint64_t end = 0;
  if (davit_error *error = plugin.event_times(events[1], &start, &end))
    DAVIT_TRY(error->code == ZE_RESULT_NOT_READY ? (error->release(error), nullptr) : error);
  for (davit_event *event : events)
    DAVIT_TRY(plugin.event_release(event));
  DAVIT_TRY(plugin.queue_finish(timed));
  DAVIT_TRY(plugin.queue_finish(plain));
  DAVIT_TRY(plugin.fill(plain, on_device, 0, kRoom)); // With an event that is used again.

  DAVIT_TRY(plugin.queue_destroy(timed));
  DAVIT_TRY(plugin.queue_destroy(plain));
  DAVIT_TRY(plugin.memory_free(peer, DAVIT_MEMORY_DEVICE, on_peer));
  for (const auto kind : {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_HOST, DAVIT_MEMORY_SHARED})
    DAVIT_TRY(plugin.memory_free(device, kind, memory[kind]));
  return {};
}

Status use_variable(davit_module *module) {
  void *address = nullptr;
  size_t size = 0;
  const Status status = plugin.module_variable(module, "counters", &address, &size);
  if (status.is(DAVIT_ERROR_UNSUPPORTED))
    return {};
  DAVIT_TRY(status.clone());
  std::printf("variable of %zu bytes at %p\n", size, address);
  return expect(plugin.module_variable(module, "absent", &address, &size), DAVIT_ERROR_NOT_FOUND,
                "an unknown variable");
}

Status use_device(uint32_t index, uint32_t peer_index, const davit_code &code) {
  davit_device_info info{sizeof info};
  DAVIT_TRY(plugin.device_info(index, &info));
  std::printf("device %u: %s, %s fp64\n", index, info.name,
              info.flags & DAVIT_DEVICE_FP64 ? "with" : "without");
  DAVIT_TRY(plugin.device_accepts(index, &code));
  davit_device *device = nullptr;
  davit_device *peer = nullptr;
  DAVIT_TRY(plugin.device_open(index, &device));
  DAVIT_TRY(plugin.device_open(peer_index, &peer));

  void *memory = nullptr;
  DAVIT_TRY(expect(plugin.memory_allocate(device, DAVIT_MEMORY_DEVICE, size_t{1} << 50, &memory),
                   DAVIT_ERROR_OUT_OF_MEMORY, "a petabyte"));
  if (constexpr size_t kLarge = (size_t{4} << 30) + kBytes; info.memory_bytes > kLarge) {
    DAVIT_TRY(plugin.memory_allocate(device, DAVIT_MEMORY_DEVICE, kLarge, &memory));
    DAVIT_TRY(plugin.memory_free(device, DAVIT_MEMORY_DEVICE, memory));
    std::puts("allocated over 4 GiB");
  }

  davit_module *module = nullptr;
  DAVIT_TRY(plugin.module_load(device, &code, &module));
  davit_kernel *kernel = nullptr;
  davit_kernel_info kernel_info{sizeof kernel_info};
  DAVIT_TRY(expect(plugin.module_kernel(module, "absent", &kernel, &kernel_info),
                   DAVIT_ERROR_NOT_FOUND, "an unknown kernel"));
  DAVIT_TRY(use_variable(module));
  DAVIT_TRY(use_queues(device, peer, module));
  DAVIT_TRY(plugin.module_unload(module));
  DAVIT_TRY(plugin.device_close(peer));
  return plugin.device_close(device);
}

/// A driver that is shutting down tells a current loader so. Releases must then succeed unseen.
Status release_after_teardown(const davit_code &code) {
  auto *tear_down = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "zelSetDriverTeardown"));
  if (!tear_down)
    return davit::failure("this loader is too old to report its teardown");
  uint32_t count = 0;
  davit_device *device = nullptr;
  davit_module *module = nullptr;
  davit_queue *queue = nullptr;
  void *memory = nullptr;
  DAVIT_TRY(plugin.init(&count));
  DAVIT_TRY(plugin.device_open(0, &device));
  DAVIT_TRY(plugin.module_load(device, &code, &module));
  DAVIT_TRY(plugin.queue_create(device, 0, &queue));
  DAVIT_TRY(plugin.memory_allocate(device, DAVIT_MEMORY_DEVICE, kBytes, &memory));
  DAVIT_TRY(plugin.fill(queue, memory, 0, kBytes));
  tear_down();
  calls_seen.clear();
  DAVIT_TRY(expect(plugin.fill(queue, memory, 0, kBytes), DAVIT_ERROR_FAILED, "a late fill"));
  DAVIT_TRY(plugin.queue_destroy(queue));
  DAVIT_TRY(plugin.memory_free(device, DAVIT_MEMORY_DEVICE, memory));
  DAVIT_TRY(plugin.module_unload(module));
  DAVIT_TRY(plugin.device_close(device));
  DAVIT_TRY(plugin.deinit());
  return calls_seen.empty() ? Status()
                            : davit::failure("%s was called", calls_seen.begin()->c_str());
}

Status run(const char *plugin_path, const std::string &spirv, bool tears_down) {
  static constexpr davit_host kHost{
      .size = sizeof kHost,
      .trace_level = 1,
      .trace = [](const char *line) { std::puts(line); },
      .call_begins = [](const char *call, davit_call_kind) { calls_seen.insert(call); },
      .call_ends = [](int64_t) {}};
  plugin = DAVIT_UNWRAP(davit::open_plugin({"level_zero", plugin_path}));
  DAVIT_TRY(plugin.load(&kHost));
  const davit_code code{DAVIT_CODE_SPIRV, spirv.data(), spirv.size()};
  if (tears_down)
    return release_after_teardown(code);
  for (int round = 0; round < 2; ++round) {
    uint32_t count = 0;
    DAVIT_TRY(plugin.init(&count));
    for (uint32_t index = 0; index < count; ++index)
      DAVIT_TRY(use_device(index, (index + 1) % count, code));
    DAVIT_TRY(plugin.deinit());
  }
#define REPORT_IF_UNSEEN(name)                                                                     \
  if (!calls_seen.contains(#name))                                                                 \
    std::puts("never called: " #name);
  DAVIT_LEVEL_ZERO_API(REPORT_IF_UNSEEN)
  return {};
}

} // namespace

int main(int count, char **arguments) {
  const Status status = count >= 3 ? run(arguments[1], read_file(arguments[2]), count > 3)
                                   : davit::failure("usage: call_sequence PLUGIN SPIRV [teardown]");
  std::puts(status.ok() ? "PASS" : status.text().c_str());
  return status.ok() ? 0 : 1;
}
