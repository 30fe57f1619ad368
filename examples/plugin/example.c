// A whole Davit plugin in plain C. Its "device" is the calling thread: it runs images built with
// --offload-arch=host, and finishes all work before each call returns. See docs/plugins.md.
#define _GNU_SOURCE
#include <davit/plugin.h>

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { kMaxArguments = 64 };
static const uint64_t kMemoryBytes = (uint64_t)1 << 30;

struct davit_module {
  int file;
  void *library;
};

struct davit_event {
  uint64_t start, end;
};

// Devices and queues have no state here, so one address serves as every handle.
static char stateless;

// The caller releases an error through the error itself, so each plugin allocates as it likes.
static void release_error(davit_error *error) {
  free((char *)error->message);
  free(error);
}

static davit_error *fail(davit_error_kind kind, const char *message) {
  davit_error *error = malloc(sizeof *error);
  *error = (davit_error){kind, 0, "", strdup(message), release_error};
  return error;
}

// A real plugin opens its driver here with dlopen, and keeps `host` for tracing.
static davit_error *load(const davit_host *host) { return NULL; }

static davit_error *init(uint32_t *device_count) {
  *device_count = 1;
  return NULL;
}

static davit_error *deinit(void) { return NULL; }

static davit_error *device_info(uint32_t index, davit_device_info *info) {
  const davit_device_info known = {
      .size = info->size,
      .name = "Example device",
      .vendor = "example",
      .driver_version = "1",
      .arch = "host",
      .flags = DAVIT_DEVICE_CPU | DAVIT_DEVICE_FP64 | DAVIT_DEVICE_READS_HOST_MEMORY |
               DAVIT_DEVICE_SYNCHRONOUS,
      .formats = DAVIT_CODE_HOST_ELF,
      .compute_units = 1,
      .threads_per_unit = 1,
      .warp_size = 1,
      .max_group_size = 1,
      .max_groups = 1,
      .memory_bytes = kMemoryBytes,
  };
  // An older caller's struct may be shorter than ours.
  memcpy(info, &known, info->size < sizeof known ? info->size : sizeof known);
  return NULL;
}

static davit_error *device_accepts(uint32_t index, const davit_code *code) {
  if (code->format != DAVIT_CODE_HOST_ELF)
    return fail(DAVIT_ERROR_UNSUPPORTED, "build with --offload-arch=host");
  // The section table comes last in the file, so an image that holds it is whole.
  Elf64_Ehdr header = {0};
  memcpy(&header, code->bytes, code->size < sizeof header ? 0 : sizeof header);
  if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shoff > code->size)
    return fail(DAVIT_ERROR_FAILED, "the image is damaged; rebuild the program");
  return NULL;
}

static davit_error *device_open(uint32_t index, davit_device **device) {
  *device = (davit_device *)&stateless;
  return NULL;
}

static davit_error *device_close(davit_device *device) { return NULL; }

static davit_error *memory_allocate(davit_device *device, davit_memory_kind kind, size_t size,
                                    void **memory) {
  if (size > kMemoryBytes || posix_memalign(memory, DAVIT_MEMORY_ALIGNMENT, size) != 0)
    return fail(DAVIT_ERROR_OUT_OF_MEMORY, "the example device has 1 GiB; map less");
  return NULL;
}

static davit_error *memory_free(davit_device *device, davit_memory_kind kind, void *memory) {
  free(memory);
  return NULL;
}

static davit_error *module_load(davit_device *device, const davit_code *code,
                                davit_module **module) {
  davit_error *refusal = device_accepts(0, code);
  if (refusal)
    return refusal;
  // The file stays open, so that no other live module has the same path.
  const int file = memfd_create("example", MFD_CLOEXEC);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  const int written = write(file, code->bytes, code->size) == (ssize_t)code->size;
  void *library = written ? dlopen(path, RTLD_NOW) : NULL;
  if (!library) {
    close(file);
    return fail(DAVIT_ERROR_FAILED, written ? dlerror() : "the image cannot be copied");
  }
  *module = malloc(sizeof **module);
  **module = (davit_module){file, library};
  return NULL;
}

static davit_error *module_unload(davit_module *module) {
  dlclose(module->library);
  close(module->file);
  free(module);
  return NULL;
}

static davit_error *module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                                  davit_kernel_info *info) {
  *kernel = dlsym(module->library, name);
  info->max_group_size = 1;
  return *kernel ? NULL : fail(DAVIT_ERROR_NOT_FOUND, name);
}

static davit_error *module_variable(davit_module *module, const char *name, void **address,
                                    size_t *size) {
  Dl_info place;
  const Elf64_Sym *symbol;
  *address = dlsym(module->library, name);
  if (!*address || !dladdr1(*address, &place, (void **)&symbol, RTLD_DL_SYMENT))
    return fail(DAVIT_ERROR_NOT_FOUND, name);
  *size = symbol->st_size;
  return NULL;
}

static davit_error *queue_create(davit_device *device, uint32_t flags, davit_queue **queue) {
  *queue = (davit_queue *)&stateless;
  return NULL;
}

static davit_error *queue_is_empty(davit_queue *queue) { return NULL; }

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * (uint64_t)1000000000 + time.tv_nsec;
}

static davit_error *finished_since(uint64_t start, davit_event **done) {
  if (done) {
    *done = malloc(sizeof **done);
    **done = (davit_event){start, now()};
  }
  return NULL;
}

static davit_error *copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from,
                         size_t size, davit_event **done) {
  const uint64_t start = now();
  memcpy(to, from, size);
  return finished_since(start, done);
}

static davit_error *fill(davit_queue *queue, void *to, uint8_t value, size_t size) {
  memset(to, value, size);
  return NULL;
}

static davit_error *launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *request,
                           davit_event **done) {
  if (request->argument_count > kMaxArguments)
    return fail(DAVIT_ERROR_UNSUPPORTED, "the example device takes at most 64 arguments");
  // On x86-64, six arguments go in registers and the rest on the stack, as a large struct does.
  uint64_t first[6] = {0};
  struct {
    uint64_t words[kMaxArguments - 6];
  } rest;
  for (uint32_t i = 0; i < request->argument_count; ++i)
    memcpy(i < 6 ? &first[i] : &rest.words[i - 6], request->arguments[i], sizeof(uint64_t));
  const uint64_t start = now();
  ((void (*)(uint64_t, ...))kernel)(first[0], first[1], first[2], first[3], first[4], first[5],
                                    rest);
  return finished_since(start, done);
}

static davit_error *event_record(davit_queue *queue, davit_event **event) {
  return finished_since(now(), event);
}

static davit_error *queue_wait_event(davit_queue *queue, davit_event *event) { return NULL; }

static davit_error *event_query(davit_event *event, int *finished) {
  *finished = 1;
  return NULL;
}

static davit_error *event_wait(davit_event *event) { return NULL; }

static davit_error *event_times(davit_event *event, uint64_t *start, uint64_t *end) {
  *start = event->start;
  *end = event->end;
  return NULL;
}

static davit_error *event_release(davit_event *event) {
  free(event);
  return NULL;
}

const davit_plugin *davit_get_plugin(void) {
  static const davit_plugin table = {
      .abi_version = DAVIT_PLUGIN_ABI_VERSION,
      .size = sizeof table,
      .name = "example",
      .formats = DAVIT_CODE_HOST_ELF,
      .load = load,
      .init = init,
      .deinit = deinit,
      .device_info = device_info,
      .device_accepts = device_accepts,
      .device_open = device_open,
      .device_close = device_close,
      .memory_allocate = memory_allocate,
      .memory_free = memory_free,
      .module_load = module_load,
      .module_unload = module_unload,
      .module_kernel = module_kernel,
      .module_variable = module_variable,
      .queue_create = queue_create,
      .queue_destroy = queue_is_empty,
      .queue_finish = queue_is_empty,
      .copy = copy,
      .fill = fill,
      .launch = launch,
      .event_record = event_record,
      .queue_wait_event = queue_wait_event,
      .event_query = event_query,
      .event_wait = event_wait,
      .event_times = event_times,
      .event_release = event_release,
  };
  return &table;
}
