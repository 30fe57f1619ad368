// Lets LLVM 16's own libomptarget drive a Davit plugin. The library's file name says which.
//
// Every call finishes its work before it returns; `nowait` regions overlap on libomp's helper
// threads. LLVM 16 has no dependable last call, so what is open at exit is left to the system.
#include "common/discovery/device_selection.h"
#include "common/discovery/plugin_loader.h"
#include "common/support/settings.h"
#include "tools/llvm16_adapter/abi.h"

#include <algorithm>
#include <cstdio>
#include <deque>
#include <dlfcn.h>
#include <mutex>

namespace davit::llvm16 {
namespace {

struct Kernel {
  davit_kernel *handle = nullptr;
  davit_kernel_info info{.size = sizeof info};
  Mode mode = Mode::Spmd;
};

struct LoadedImage {
  std::deque<Kernel> kernels;
  std::vector<Entry> entries;
  Table table{};
};

struct Device {
  DeviceCandidate facts;
  davit_device *handle = nullptr;
  std::mutex mutex;
  std::vector<davit_queue *> idle_queues;
  std::vector<LoadedImage *> images;
};

constinit davit_plugin plugin{};

std::deque<Device> &devices() {
  static auto &all = *new std::deque<Device>;
  return all;
}

int32_t report(const Status &status) {
  if (!status.ok())
    std::fprintf(stderr, "davit: error: %s\n", status.text().c_str());
  return status.ok() ? kSuccess : kFailure;
}

Status start() {
  Dl_info self;
  dladdr(&plugin, &self);
  const std::string_view path = self.dli_fname;
  const size_t slash = path.rfind('/');
  const char *name = path.find("amdgpu", slash) == path.npos ? "host" : "amdgpu";
  std::vector<std::string> mistakes;
  const auto files = find_plugins(std::string(path.substr(0, slash)) + "/..", mistakes);
  const DeviceSelection selection(files);
  if (!selection.wants_plugin(name))
    return {};
  const auto file = std::ranges::find(files, name, &PluginFile::name);
  if (file == files.end())
    return failure(DAVIT_ERROR_NO_DRIVER, "the %s plugin is not installed", name);
  plugin = DAVIT_UNWRAP(open_plugin(*file));
  static constinit davit_host host{
      .size = sizeof host,
      .trace = [](const char *line) { std::fprintf(stderr, "davit: %s\n", line); },
      .call_begins = [](const char *, davit_call_kind) {},
      .call_ends = [](int64_t) {}};
  host.trace_level = settings::kDebug.number();
  DAVIT_TRY(plugin.load(&host));
  uint32_t count = 0;
  DAVIT_TRY(plugin.init(&count));

  std::vector<DeviceCandidate> candidates;
  for (uint32_t index = 0; index < count; ++index) {
    candidates.push_back({name, index, {.size = sizeof(davit_device_info)}});
    DAVIT_TRY(plugin.device_info(index, &candidates.back().info));
  }
  for (const size_t position : selection.choose(candidates)) {
    devices().emplace_back().facts = candidates[position];
    if (host.trace_level > 0)
      std::fprintf(stderr, "davit: offering %s:%zu to LLVM 16\n", name, position);
  }
  return {};
}

/// Runs `enqueue` on a queue that no other thread has, and waits for it.
template <class Enqueue> Status run(Device &device, Enqueue enqueue) {
  davit_queue *queue = nullptr;
  if (const std::lock_guard lock(device.mutex); !device.idle_queues.empty()) {
    queue = device.idle_queues.back();
    device.idle_queues.pop_back();
  }
  if (!queue)
    DAVIT_TRY(plugin.queue_create(device.handle, 0, &queue));
  Status status = enqueue(queue);
  status.also(plugin.queue_finish(queue));
  const std::lock_guard lock(device.mutex);
  device.idle_queues.push_back(queue);
  return status;
}

Status copy(Device &device, davit_copy_kind kind, void *to, const void *from, size_t size) {
  return run(device,
             [&](davit_queue *queue) { return plugin.copy(queue, kind, to, from, size, nullptr); });
}

davit_code code_of(const DeviceImage &image) {
  return {static_cast<davit_code_format>(plugin.formats), image.begin,
          static_cast<size_t>(image.end - image.begin)};
}

/// Null if the module has no such variable.
void *find_variable(davit_module *module, const std::string &name) {
  void *address = nullptr;
  size_t size = 0;
  const Status found = plugin.module_variable(module, name.c_str(), &address, &size);
  return found.ok() ? address : nullptr;
}

Result<Table *> load(int32_t number, const DeviceImage &image) {
  Device &device = devices()[number];
  const davit_code code = code_of(image);
  davit_module *module = nullptr;
  DAVIT_TRY(plugin.module_load(device.handle, &code, &module));
  const DeviceEnvironment environment{.device_count = static_cast<uint32_t>(devices().size()),
                                      .device_number = static_cast<uint32_t>(number)};
  if (void *address = find_variable(module, "__omp_rtl_device_environment"))
    DAVIT_TRY(copy(device, DAVIT_COPY_TO_DEVICE, address, &environment, sizeof environment));

  auto *loaded = new LoadedImage{.entries = {image.entries.begin, image.entries.end}};
  {
    const std::lock_guard lock(device.mutex);
    device.images.push_back(loaded);
  }
  for (Entry &entry : loaded->entries) {
    if (size_t size = entry.size) {
      DAVIT_TRY(plugin.module_variable(module, entry.name, &entry.address, &size));
      continue;
    }
    Kernel &kernel = loaded->kernels.emplace_back();
    DAVIT_TRY(plugin.module_kernel(module, entry.name, &kernel.handle, &kernel.info));
    if (const void *mode = find_variable(module, entry.name + std::string("_exec_mode")))
      DAVIT_TRY(copy(device, DAVIT_COPY_TO_HOST, &kernel.mode, mode, sizeof kernel.mode));
    entry.address = &kernel;
  }
  loaded->table = {loaded->entries.data(), loaded->entries.data() + loaded->entries.size()};
  return &loaded->table;
}

davit_launch geometry(const davit_device_info &device, const Kernel &kernel,
                      const KernelArguments &asked) {
  constexpr uint32_t kDefaultThreads = 256;
  constexpr uint64_t kTeamsPerUnit = 4;
  uint32_t threads = kDefaultThreads;
  // In generic mode, the last warp runs the sequential code and does not count as workers.
  if (asked.threads[0] > 0)
    threads = asked.threads[0] + (kernel.mode == Mode::Generic ? device.warp_size : 0);
  threads = std::min(threads, kernel.info.max_group_size);

  uint64_t teams = kTeamsPerUnit * device.compute_units;
  const uint64_t iterations_per_team = kernel.mode == Mode::Spmd ? threads : 1;
  // Clang asks for -1 teams where there is no teams construct.
  if (asked.teams[0] != 0)
    teams = std::max(asked.teams[0], 1);
  else if (asked.trip_count > 0)
    teams = std::min(teams, (asked.trip_count - 1) / iterations_per_team + 1);
  return {.size = sizeof(davit_launch),
          .groups = {static_cast<uint32_t>(std::min(teams, device.max_groups)), 1, 1},
          .group_size = {threads, 1, 1},
          .dynamic_group_memory_bytes = asked.dynamic_memory_bytes};
}

davit_memory_kind memory_kind(Allocation kind) {
  if (kind == Allocation::Host)
    return DAVIT_MEMORY_HOST;
  return kind == Allocation::Shared ? DAVIT_MEMORY_SHARED : DAVIT_MEMORY_DEVICE;
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

int32_t __tgt_rtl_number_of_devices() {
  static constinit std::once_flag started;
  std::call_once(started, [] {
    if (const Status status = start(); !status.is(DAVIT_ERROR_NO_DRIVER))
      report(status);
  });
  return static_cast<int32_t>(devices().size());
}

int32_t __tgt_rtl_is_valid_binary(const DeviceImage *image) {
  const davit_code code = code_of(*image);
  return std::ranges::any_of(devices(), [&](const Device &device) {
    return Status(plugin.device_accepts(device.facts.index, &code)).ok();
  });
}

int32_t __tgt_rtl_init_device(int32_t number) {
  Device &device = devices()[number];
  return report(plugin.device_open(device.facts.index, &device.handle));
}

Table *__tgt_rtl_load_binary(int32_t number, const DeviceImage *image) {
  Result<Table *> table = load(number, *image);
  return report(table.status()) == kSuccess ? *table : nullptr;
}

void *__tgt_rtl_data_alloc(int32_t number, int64_t size, void * /*host*/, Allocation kind) {
  void *memory = nullptr;
  const Status status =
      plugin.memory_allocate(devices()[number].handle, memory_kind(kind), size, &memory);
  return report(status) == kSuccess ? memory : nullptr;
}

int32_t __tgt_rtl_data_delete(int32_t number, void *memory, Allocation kind) {
  return report(plugin.memory_free(devices()[number].handle, memory_kind(kind), memory));
}

int32_t __tgt_rtl_data_submit(int32_t number, void *to, const void *from, int64_t size) {
  return report(copy(devices()[number], DAVIT_COPY_TO_DEVICE, to, from, size));
}

int32_t __tgt_rtl_data_retrieve(int32_t number, void *to, const void *from, int64_t size) {
  return report(copy(devices()[number], DAVIT_COPY_TO_HOST, to, from, size));
}

int32_t __tgt_rtl_launch_kernel(int32_t number, const void *entry, const intptr_t *bases,
                                const ptrdiff_t *offsets, const KernelArguments *asked,
                                void * /*async_info*/) {
  Device &device = devices()[number];
  const auto *kernel = static_cast<const Kernel *>(entry);
  std::vector<intptr_t> values(asked->count);
  std::vector<void *> arguments(asked->count);
  const std::vector<size_t> sizes(asked->count, sizeof(intptr_t));
  for (uint32_t i = 0; i < asked->count; ++i)
    arguments[i] = &(values[i] = bases[i] + offsets[i]);
  davit_launch launch = geometry(device.facts.info, *kernel, *asked);
  launch.argument_count = asked->count;
  launch.arguments = arguments.data();
  launch.argument_sizes = sizes.data();
  return report(run(device, [&](davit_queue *queue) {
    return plugin.launch(queue, kernel->handle, &launch, nullptr);
  }));
}

} // extern "C"
#pragma GCC visibility pop

} // namespace davit::llvm16
