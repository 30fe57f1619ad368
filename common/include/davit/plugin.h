/* The Davit plugin ABI: everything that passes between the runtime and a device plugin.
 *
 * A plugin is a shared library named libdavit-plugin-NAME.so that exports davit_get_plugin. It
 * drives one kind of device and knows nothing of OpenMP.
 *
 * Growth: a struct that starts with `size` may gain members at its end. Whoever reads or fills it
 * stays within `size`. Any other change raises DAVIT_PLUGIN_ABI_VERSION.
 *
 * Threads: load, init and deinit never overlap another call. A queue is used by one thread at a
 * time, though not always the same one. All other calls may come from any thread at once.
 *
 * Order: objects are released before the object they were made from, and only once no queued work
 * uses them. A call that fails has released whatever it acquired. A call that releases an object
 * invalidates the handle even when it reports an error.
 */
#ifndef DAVIT_PLUGIN_H
#define DAVIT_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */

#define DAVIT_PLUGIN_ABI_VERSION 1

/* Each plugin defines these for itself. */
typedef struct davit_device davit_device;
typedef struct davit_module davit_module;
typedef struct davit_kernel davit_kernel;
typedef struct davit_queue davit_queue;
typedef struct davit_event davit_event;

typedef enum davit_error_kind {
  DAVIT_ERROR_FAILED = 1,
  DAVIT_ERROR_NO_DRIVER, /* Nothing is installed: normal, so not shown unless the user asks. */
  DAVIT_ERROR_OUT_OF_MEMORY,
  DAVIT_ERROR_NOT_FOUND,
  DAVIT_ERROR_UNSUPPORTED,
  DAVIT_ERROR_DEVICE_LOST /* The device takes no more work; waits on it return at once. */
} davit_error_kind;

/* A call returns NULL, or an error that the caller owns and passes to its `release`. */
typedef struct davit_error {
  davit_error_kind kind;
  int64_t code;        /* The driver's own code, or 0. */
  const char *call;    /* The driver call that failed, or "". */
  const char *message; /* The cause and, where there is one, the remedy. */
  void (*release)(struct davit_error *self);
} davit_error;

typedef enum davit_call_kind {
  DAVIT_CALL_PROMPT, /* Should return soon: it is reported as stuck if it does not. */
  DAVIT_CALL_BUILDS, /* Compiles code, which can take minutes. */
  DAVIT_CALL_WAITS   /* May last as long as the user's kernels do. */
} davit_call_kind;

/* What the runtime offers a plugin. It stays valid for the life of the process. */
typedef struct davit_host {
  size_t size;
  uint32_t trace_level; /* When 0, do not bother to call `trace`. */
  void (*trace)(const char *line);
  /* Bracket each driver call, so that it can be traced and named if it hangs. `call` is a string
   * literal. Pairs do not nest. */
  void (*call_begins)(const char *call, davit_call_kind kind);
  void (*call_ends)(int64_t code);
  /* Optional. The driver will find this value in the environment, unless the user has set one. The
   * program and its children will not. */
  void (*set_driver_variable)(const char *name, const char *value);
} davit_host;

typedef enum davit_code_format {
  DAVIT_CODE_HOST_ELF = 1 << 0,
  DAVIT_CODE_SPIRV = 1 << 1,
  DAVIT_CODE_PTX = 1 << 2, /* Text; the last byte counted in `size` is a NUL. */
  DAVIT_CODE_CUBIN = 1 << 3,
  DAVIT_CODE_AMDGPU_ELF = 1 << 4
} davit_code_format;

typedef struct davit_code {
  davit_code_format format;
  const void *bytes; /* Valid only during the call. */
  size_t size;
} davit_code;

typedef enum davit_device_flags {
  DAVIT_DEVICE_CPU = 1 << 0,
  DAVIT_DEVICE_FP64 = 1 << 1,
  DAVIT_DEVICE_FP16 = 1 << 2,
  DAVIT_DEVICE_INT64_ATOMICS = 1 << 3,
  DAVIT_DEVICE_READS_HOST_MEMORY = 1 << 4,   /* Kernels can use any pointer of the process. */
  DAVIT_DEVICE_STAGE_COPIES = 1 << 5,        /* Copies are faster through DAVIT_MEMORY_HOST. */
  DAVIT_DEVICE_SYNCHRONOUS = 1 << 6,         /* Queued work is finished when the call returns. */
  DAVIT_DEVICE_READS_PINNED_MEMORY = 1 << 7, /* Kernels can use any pointer after memory_pin. */
  DAVIT_DEVICE_NO_HOST_ATOMICS = 1 << 8, /* Kernels' atomics do not work on DAVIT_MEMORY_HOST. */
  /* An allocation of DAVIT_MEMORY_SHARED is all on one side: the host must leave it alone while a
   * kernel uses any part of it. */
  DAVIT_DEVICE_MIGRATES_WHOLE = 1 << 9,
  /* The host and the plugin's other devices can use DAVIT_MEMORY_DEVICE between kernels. */
  DAVIT_DEVICE_EXPOSES_MEMORY = 1 << 10,
  /* Kernels can use any pointer of the process, and a copy of their own would be no faster. */
  DAVIT_DEVICE_NEEDS_NO_COPIES = 1 << 11,

  /* These are about SPIR-V. Two say what a device lacks. */
  DAVIT_DEVICE_NO_GENERIC_POINTERS = 1 << 12,
  DAVIT_DEVICE_NO_FENCES = 1 << 13,        /* It orders no accesses across groups. */
  DAVIT_DEVICE_ANY_BARRIERS = 1 << 14,     /* Barriers under conditions are compiled correctly. */
  DAVIT_DEVICE_SUB_GROUPS = 1 << 15,       /* Of consecutive threads, with shuffle and ballot. */
  DAVIT_DEVICE_SUB_GROUPS_OF_32 = 1 << 16, /* A kernel may ask for that size. */
  DAVIT_DEVICE_FP32_ATOMIC_ADD = 1 << 17,  /* In global and in group memory, as is the next. */
  DAVIT_DEVICE_FP64_ATOMIC_ADD = 1 << 18,
  DAVIT_DEVICE_CLOCK = 1 << 19 /* OpReadClockKHR, with the scope of the device. */
} davit_device_flags;

/* The caller zeroes this and sets `size`. Strings belong to the plugin and live until deinit. */
typedef struct davit_device_info {
  size_t size;
  const char *name;
  const char *vendor;
  const char *driver_version;
  const char *arch;     /* As --offload-arch= spells it: "gfx90a", "sm_90", "spirv64", "host". */
  const char *unusable; /* NULL, or why the device cannot be opened, with the remedy. */
  uint8_t uuid[16];     /* The same through every driver of one device; all zero if unknown. */
  uint32_t flags;       /* davit_device_flags */
  uint32_t formats;     /* davit_code_format */
  uint32_t compute_units;
  uint32_t threads_per_unit; /* How many threads a compute unit keeps resident. */
  uint32_t warp_size;
  uint32_t max_group_size;
  uint64_t max_groups; /* In the first dimension, at max_group_size. */
  uint64_t group_memory_bytes;
  uint64_t memory_bytes;
  uint64_t clock_hertz; /* Of the steady counter that kernels read; 0 if unknown. */
  /* NULL, or what would give it DAVIT_DEVICE_READS_HOST_MEMORY, such as "set X=1". */
  const char *host_memory_remedy;
} davit_device_info;

/* Memory is addressed by plain pointers, aligned to DAVIT_MEMORY_ALIGNMENT. A kernel may reach any
 * live allocation of its device through any chain of pointers, and copies take interior pointers.
 */
#define DAVIT_MEMORY_ALIGNMENT 128
typedef enum davit_memory_kind {
  DAVIT_MEMORY_DEVICE,
  DAVIT_MEMORY_HOST,  /* Pinned; the host and kernels use the same address. */
  DAVIT_MEMORY_SHARED /* Used by both, and migrated if the driver can. */
} davit_memory_kind;

typedef enum davit_copy_kind {
  DAVIT_COPY_TO_DEVICE, /* The host side is any memory of the process, pinned or not. */
  DAVIT_COPY_TO_HOST,
  DAVIT_COPY_ON_DEVICE
} davit_copy_kind;

/* `planes` times `rows` runs of `row_bytes` each. No count is 0. On each side a row ends before the
 * next starts, and so does a plane. Strides are in bytes. */
typedef struct davit_block {
  size_t size;
  size_t row_bytes;
  size_t rows;
  size_t planes;
  void *to;
  size_t to_row_stride;
  size_t to_plane_stride;
  const void *from;
  size_t from_row_stride;
  size_t from_plane_stride;
} davit_block;

typedef struct davit_kernel_info {
  size_t size;
  uint32_t max_group_size;
  uint32_t group_memory_bytes; /* What the kernel declares statically. */
  uint32_t resident_threads;   /* On one compute unit, given its registers; 0 if unknown. */
  /* For each thread, and only to be shown to users; 0 if unknown. */
  uint64_t private_bytes; /* Of spilled registers, and of variables that are in none. */
  uint32_t registers;
} davit_kernel_info;

/* Nothing here is read after `launch` returns. */
typedef struct davit_launch {
  size_t size;
  uint32_t groups[3];
  uint32_t group_size[3];
  uint32_t dynamic_group_memory_bytes; /* For PTX, cubin and AMDGPU code. */
  uint32_t argument_count;
  /* Each argument is passed by value, pointers too. For SPIR-V, a NULL entry stands for a pointer
   * to that many bytes of group memory. */
  void *const *arguments;
  const size_t *argument_sizes;
} davit_launch;

typedef enum davit_queue_flags { DAVIT_QUEUE_TIMED = 1 << 0 } davit_queue_flags;

/* The driver's own objects, for OpenMP's interop. Those that the driver lacks stay NULL. */
typedef struct davit_native_handles {
  size_t size;
  void *platform;
  void *device;
  void *context;
  void *queue;
} davit_native_handles;

typedef enum davit_plugin_flags {
  /* No call waits for a thread of the driver's that needs the dynamic loader, as it does to dlopen
   * or to make a thread-local object. */
  DAVIT_PLUGIN_THREADS_AVOID_LOADER = 1 << 0
} davit_plugin_flags;

/* Entries marked optional may be NULL. */
typedef struct davit_plugin {
  uint32_t abi_version;
  uint32_t size;
  const char *name;
  uint32_t formats; /* Every davit_code_format that some device of this plugin could take. */

  /* Opens the driver's libraries, once, possibly before main. It starts no thread and makes no
   * context, so the process can still fork. */
  davit_error *(*load)(const davit_host *host);
  /* Starts the driver and counts its devices. It may be called again after deinit. */
  davit_error *(*init)(uint32_t *device_count);
  davit_error *(*deinit)(void);

  davit_error *(*device_info)(uint32_t index, davit_device_info *info);
  /* Says, without opening the device, why it cannot run this code; NULL if it can. */
  davit_error *(*device_accepts)(uint32_t index, const davit_code *code);
  davit_error *(*device_open)(uint32_t index, davit_device **device);
  davit_error *(*device_close)(davit_device *device);

  davit_error *(*memory_allocate)(davit_device *device, davit_memory_kind kind, size_t size,
                                  void **memory);
  davit_error *(*memory_free)(davit_device *device, davit_memory_kind kind, void *memory);
  /* Optional: page-locks memory of the process, to make copies from and to it faster. */
  davit_error *(*memory_pin)(davit_device *device, void *memory, size_t size);
  davit_error *(*memory_unpin)(davit_device *device, void *memory);

  davit_error *(*module_load)(davit_device *device, const davit_code *code, davit_module **module);
  davit_error *(*module_unload)(davit_module *module);
  /* A kernel belongs to its module. Several threads may launch one kernel at once. */
  davit_error *(*module_kernel)(davit_module *module, const char *name, davit_kernel **kernel,
                                davit_kernel_info *info);
  /* Optional: a variable's device address and size. */
  davit_error *(*module_variable)(davit_module *module, const char *name, void **address,
                                  size_t *size);

  /* A queue runs its work in order. Host memory that queued work names stays valid, and the
   * program leaves it alone, until that work is known to be finished. */
  davit_error *(*queue_create)(davit_device *device, uint32_t flags, davit_queue **queue);
  davit_error *(*queue_destroy)(davit_queue *queue);
  /* Blocks until the queue is empty, and reports a failure of anything that was in it. */
  davit_error *(*queue_finish)(davit_queue *queue);

  /* Where `done` is not NULL it receives an event for this one operation. */
  davit_error *(*copy)(davit_queue *queue, davit_copy_kind kind, void *to, const void *from,
                       size_t size, davit_event **done);
  /* Optional: copies from the queue's device to another of this plugin. DAVIT_ERROR_UNSUPPORTED
   * makes the runtime go through the host instead. */
  davit_error *(*copy_to_peer)(davit_queue *queue, davit_device *peer, void *to, const void *from,
                               size_t size);
  davit_error *(*fill)(davit_queue *queue, void *to, uint8_t value, size_t size);
  davit_error *(*launch)(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
                         davit_event **done);

  /* An event for everything queued so far. Work before an event starts without further calls. */
  davit_error *(*event_record)(davit_queue *queue, davit_event **event);
  /* Later work in `queue` starts after `event`, which is from a queue of the same device. The
   * event may be released as soon as this returns. */
  davit_error *(*queue_wait_event)(davit_queue *queue, davit_event *event);
  davit_error *(*event_query)(davit_event *event, int *finished);
  davit_error *(*event_wait)(davit_event *event);
  /* For a finished copy or launch of a timed queue: nanoseconds on the device's own clock, whose
   * origin is arbitrary but the same for all queues of the device. */
  davit_error *(*event_times)(davit_event *event, uint64_t *start, uint64_t *end);
  /* Allowed while the event is pending. */
  davit_error *(*event_release)(davit_event *event);

  /* Optional. `queue` may be NULL. */
  davit_error *(*native_handles)(davit_device *device, davit_queue *queue,
                                 davit_native_handles *handles);

  /* Optional: names, ending with NULL, that only the driver's libraries export. By these a driver
   * is recognised, and kept alive until deinit, if the program has loaded it first. */
  const char *const *driver_symbols;
  uint32_t flags; /* davit_plugin_flags */

  /* Optional: queues a copy with gaps, which it leaves untouched. The host's side is in
   * DAVIT_MEMORY_HOST, unless the device is a CPU. DAVIT_ERROR_UNSUPPORTED makes the runtime use
   * `copy` instead. */
  davit_error *(*copy_block)(davit_queue *queue, davit_copy_kind kind, const davit_block *block);
} davit_plugin;

/* The one exported symbol. It has no side effects, and the table lives as long as the process. */
__attribute__((visibility("default"))) const davit_plugin *davit_get_plugin(void);

/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif /* DAVIT_PLUGIN_H */
