// The layer's plugin table: each entry checks the runtime's side of the ABI, and then forwards.
#include "common/support/status.h"
#include "common/support/text.h"
#include "test/drivers/hostile/pins.h"
#include "test/drivers/hostile/referee.h"

#include <davit/plugin.h>

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <set>

namespace hostile {
namespace {

constinit davit_plugin real{};
constinit const davit_host *host = nullptr;
constinit davit_host host_for_plugin{};
/// Stands for the started driver, which is the parent of every device.
constinit const char driver = 0;
constinit uint32_t copies = 0;

struct Usage {
  std::mutex mutex;
  std::map<const davit_kernel *, const davit_module *> module_of;
  std::set<const davit_queue *> busy_queues;
};

Usage &usage() {
  static Usage &instance = *new Usage;
  return instance;
}

enum class OnFault : uint8_t { Skip, CarryOut };

template <class Call> davit_error *checked(const char *name, OnFault on_fault, Call call) {
  call_should_be_prompt = true;
  const Fault fault = arrive(Level::Table, name);
  if (fault == Fault::None)
    return call();
  if (fault == Fault::Hang) {
    host->call_begins(name, DAVIT_CALL_PROMPT);
    hang();
  }
  if (on_fault == OnFault::CarryOut)
    davit::Status(call()).ignore();
  return davit::driver_failure(fault == Fault::Lose ? DAVIT_ERROR_DEVICE_LOST : DAVIT_ERROR_FAILED,
                               name, -1, "the hostile layer refused")
      .release();
}

template <class Object, class Call>
davit_error *make(const char *name, const void *parent, Object **made, Call call) {
  parent_of(parent);
  davit_error *error = checked(name, OnFault::Skip, call);
  if (!error && made)
    created(*made, parent, name);
  return error;
}

template <class Call> davit_error *release(const char *name, const void *object, Call call) {
  released(object);
  return checked(name, OnFault::CarryOut, call);
}

/// Checks that no other thread is using the queue meanwhile.
template <class Call>
davit_error *enqueue(const char *name, davit_queue *queue, davit_event **done, Call call,
                     OnFault on_fault = OnFault::Skip) {
  const void *device = parent_of(queue);
  if (std::getenv("HOSTILE_TRACE"))
    std::fprintf(stderr, "hostile: %s\n", name);
  if (const std::scoped_lock lock(usage().mutex); !usage().busy_queues.insert(queue).second)
    violation("%s was called on a queue that another thread is using", name);
  davit_error *error = checked(name, on_fault, call);
  if (!error && done)
    created(*done, device, "event");
  const std::scoped_lock lock(usage().mutex);
  usage().busy_queues.erase(queue);
  return error;
}

uint32_t real_index(uint32_t index) { return copies ? 0 : index; }

void wrap_devices(davit_plugin &table) {
  table.load = [](const davit_host *offered) {
    host = offered;
    host_for_plugin = *offered;
    host_for_plugin.call_begins = [](const char *call, davit_call_kind kind) {
      call_should_be_prompt = kind == DAVIT_CALL_PROMPT;
      host->call_begins(call, kind);
    };
    return real.load(&host_for_plugin);
  };
  table.init = [](uint32_t *count) {
    make_static_at_init();
    [[maybe_unused]] static const int device_file = open("/dev/null", O_RDWR | O_CLOEXEC);
    davit_error *error = checked("init", OnFault::Skip, [&] { return real.init(count); });
    if (!error)
      created(&driver, nullptr, "init");
    if (!error && copies && *count)
      *count = copies;
    return error;
  };
  table.deinit = [] { return release("deinit", &driver, real.deinit); };
  table.device_info = [](uint32_t index, davit_device_info *info) {
    parent_of(&driver);
    return checked("device_info", OnFault::Skip,
                   [&] { return real.device_info(real_index(index), info); });
  };
  table.device_accepts = [](uint32_t index, const davit_code *code) {
    return real.device_accepts(real_index(index), code);
  };
  table.device_open = [](uint32_t index, davit_device **device) {
    if (std::getenv("HOSTILE_TRACE"))
      std::fprintf(stderr, "hostile: device_open %u\n", index);
    return make("device_open", &driver, device,
                [&] { return real.device_open(real_index(index), device); });
  };
  table.device_close = [](davit_device *device) {
    if (std::getenv("HOSTILE_TRACE"))
      std::fputs("hostile: device_close\n", stderr);
    return release("device_close", device, [&] { return real.device_close(device); });
  };
  table.memory_allocate = [](davit_device *device, davit_memory_kind kind, size_t size,
                             void **memory) {
    return make("memory_allocate", device, memory,
                [&] { return real.memory_allocate(device, kind, size, memory); });
  };
  table.memory_free = [](davit_device *device, davit_memory_kind kind, void *memory) {
    if (parent_of(memory) != device)
      violation("memory was freed on the wrong device");
    return release("memory_free", memory, [&] { return real.memory_free(device, kind, memory); });
  };
}

void wrap_modules(davit_plugin &table) {
  table.module_load = [](davit_device *device, const davit_code *code, davit_module **module) {
    make_static_at_build();
    return make("module_load", device, module,
                [&] { return real.module_load(device, code, module); });
  };
  table.module_unload = [](davit_module *module) {
    return release("module_unload", module, [&] { return real.module_unload(module); });
  };
  table.module_kernel = [](davit_module *module, const char *name, davit_kernel **kernel,
                           davit_kernel_info *info) {
    parent_of(module);
    davit_error *error = checked("module_kernel", OnFault::Skip,
                                 [&] { return real.module_kernel(module, name, kernel, info); });
    const std::scoped_lock lock(usage().mutex);
    if (!error)
      usage().module_of[*kernel] = module;
    return error;
  };
  table.launch = [](davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
                    davit_event **done) {
    make_static_at_launch();
    if (const std::scoped_lock lock(usage().mutex);
        parent_of(usage().module_of[kernel]) != parent_of(queue))
      violation("a kernel was launched on a device other than the one it was loaded on");
    return enqueue("launch", queue, done, [&] { return real.launch(queue, kernel, launch, done); });
  };
}

void wrap_queues(davit_plugin &table) {
  table.queue_create = [](davit_device *device, uint32_t flags, davit_queue **queue) {
    return make("queue_create", device, queue,
                [&] { return real.queue_create(device, flags, queue); });
  };
  table.queue_destroy = [](davit_queue *queue) {
    return release("queue_destroy", queue, [&] { return real.queue_destroy(queue); });
  };
  table.queue_finish = [](davit_queue *queue) {
    return enqueue(
        "queue_finish", queue, nullptr, [&] { return real.queue_finish(queue); },
        OnFault::CarryOut);
  };
  table.copy = [](davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
                  davit_event **done) {
    return enqueue("copy", queue, done,
                   [&] { return real.copy(queue, kind, to, from, size, done); });
  };
  table.fill = [](davit_queue *queue, void *to, uint8_t value, size_t size) {
    return enqueue("fill", queue, nullptr, [&] { return real.fill(queue, to, value, size); });
  };
  table.event_record = [](davit_queue *queue, davit_event **event) {
    return enqueue("event_record", queue, event, [&] { return real.event_record(queue, event); });
  };
  table.queue_wait_event = [](davit_queue *queue, davit_event *event) {
    if (parent_of(event) != parent_of(queue))
      violation("a queue waited for an event of another device");
    return enqueue("queue_wait_event", queue, nullptr,
                   [&] { return real.queue_wait_event(queue, event); });
  };
  table.event_wait = [](davit_event *event) {
    parent_of(event);
    return checked("event_wait", OnFault::CarryOut, [&] { return real.event_wait(event); });
  };
  table.event_release = [](davit_event *event) {
    return release("event_release", event, [&] { return real.event_release(event); });
  };
}

const char *const *with_own_symbol(const char *const *symbols) {
  static auto &all = *new std::vector<const char *>{"hostile_start"};
  for (; symbols && *symbols; ++symbols)
    all.push_back(*symbols);
  all.push_back(nullptr);
  return all.data();
}

davit_plugin wrapped_plugin() {
  const char *path = std::getenv("HOSTILE_PLUGIN");
  void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (!library)
    violation("HOSTILE_PLUGIN does not name a plugin");
  real = *reinterpret_cast<decltype(&davit_get_plugin)>(dlsym(library, "davit_get_plugin"))();
  if (real.formats != DAVIT_CODE_HOST_ELF)
    intercept_driver_calls(library);
  if (const char *count = std::getenv("HOSTILE_DEVICES"))
    copies = davit::parse_number(count).value_or(0);
  usage(); // Before there are threads: ThreadSanitizer cannot see the guard of a static here.
  davit_plugin table = real;
  table.name = "hostile";
  table.driver_symbols = with_own_symbol(real.driver_symbols);
  wrap_devices(table);
  wrap_modules(table);
  wrap_queues(table);
  if (std::getenv("HOSTILE_PINS"))
    reach_only_pinned_memory(table);
  return table;
}

} // namespace
} // namespace hostile

/// By this a program starts the layer itself, as a vendor's library starts a driver.
extern "C" int hostile_start() {
  hostile::require_life("hostile_start");
  hostile::make_static_at_init();
  return 0;
}

const davit_plugin *davit_get_plugin() {
  static const davit_plugin table = hostile::wrapped_plugin();
  return &table;
}
