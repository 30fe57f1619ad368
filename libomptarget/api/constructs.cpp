// The entry points that Clang's generated code calls.
//
// For `nowait`, Clang wraps the call in a task. There it may return with its work only queued, or
// with nothing done, to be called again: see launch/task_run.h.
#include "libomptarget/api/call.h"
#include "libomptarget/launch/region.h"
#include "libomptarget/launch/target_tasks.h"
#include "libomptarget/mapping/fortran_components.h"

using namespace davit;

namespace {

void call_device(const Construct &construct, absl::FunctionRef<Status()> work) {
  const Gate gate;
  Status status = [&] {
    const DeviceUse use(*construct.device);
    return work();
  }();
  if (status.is(DAVIT_ERROR_DEVICE_LOST))
    construct.device->lost = true;
  if (!status.ok())
    fail(construct, status);
}

/// Whether the device can be given work that nobody waits for. If it cannot be prepared, the
/// ordinary path will say why.
bool can_queue(Runtime &runtime, Construct &construct) {
  Device &device = *construct.device;
  if (construct.region_id && !(construct.region = runtime.registry.region(construct.region_id)))
    return false;
  Result<OpenDevice *> open = runtime.prepare(device);
  const bool lends_memory =
      open.ok() && (*open)->unified_memory && !(device.info.flags & DAVIT_DEVICE_READS_HOST_MEMORY);
  return open.ok() && !lends_memory && !events::needs().synchronous;
}

/// For a construct in a target task: queues it with `queue`, or puts it off. False if it is to be
/// carried out now, in the ordinary way.
template <class Queue> bool defer(TaskRun &run, Construct &construct, int64_t number, Queue queue) {
  if (run.only_copies_privates)
    return true;
  const Gate gate;
  if (gate.entry() != Gate::Entry::Open)
    return false;
  Runtime &runtime = Runtime::get();
  Device *device = construct.device = choose_device(runtime, construct, number);
  if (!device || device->never_opened()) {
    run.needs_worker = true;
    run.may_wait = run.may_use_host;
  } else if (!(device->info.flags & DAVIT_DEVICE_SYNCHRONOUS) && !device->lost) {
    runtime.forget_closed_programs();
    bool is_queued = false;
    call_device(construct, [&]() -> Status {
      if (can_queue(runtime, construct))
        is_queued = DAVIT_UNWRAP(queue(runtime, mapping_policy(runtime, *device->opened())));
      return {};
    });
    if (is_queued)
      return true;
  }
  return !run.can_wait();
}

void run_data_construct(Construct construct, int64_t device, const MapArrays &arrays) {
  TaskRun *run = construct.deferred ? TaskRun::take() : nullptr;
  const auto queue_update = [&](Runtime &, MappingPolicy policy) {
    return run->try_queue(construct, arrays, policy,
                          [](DataEnvironment &environment) { return environment.queue_update(); });
  };
  if (run &&
      (construct.kind == Construct::Kind::Update ? defer(*run, construct, device, queue_update)
                                                 : !run->can_wait()))
    return;
  offload(construct, device, [&](Runtime &runtime, OpenDevice &open) {
    DataEnvironment environment(open, construct, arrays, mapping_policy(runtime, open));
    if (construct.kind == Construct::Kind::EnterData)
      return environment.enter_data();
    return construct.kind == Construct::Kind::ExitData ? environment.exit_data()
                                                       : environment.update();
  });
}

} // namespace

DAVIT_API void __tgt_register_lib(const BinaryDescriptor *binary) {
  if (const Gate gate(Gate::Purpose::Bookkeeping); gate.entry() == Gate::Entry::Open) {
    Runtime &runtime = Runtime::get();
    target_tasks::adopt(binary, call_device);
    runtime.register_program(*binary);
  }
}

DAVIT_API void __tgt_unregister_lib(const BinaryDescriptor *binary) {
  if (const Gate gate(Gate::Purpose::Bookkeeping); gate.entry() == Gate::Entry::Open)
    Runtime::get().unregister_program(*binary);
}

/// Returns 0 unless the host is to run the region.
DAVIT_API int __tgt_target_kernel(const Ident *location, int64_t device, int32_t /*teams*/,
                                  int32_t /*threads*/, const void *region_id,
                                  const KernelArguments *arguments) {
  Construct construct{Construct::Kind::Target, location, __builtin_return_address(0)};
  if (!arguments->has_known_version()) [[unlikely]]
    fail(construct,
         failure("its kernel arguments have version %u, and this Davit knows those of Clang 19 "
                 "to 23; build the program with one of those, or upgrade Davit",
                 arguments->version));
  construct.deferred = arguments->flags & KernelArguments::kNoWait;
  construct.region_id = region_id;
  if (TaskRun *task = construct.deferred ? TaskRun::take() : nullptr) {
    if (!task->joins)
      task->task.privates.take(*arguments);
    const auto queue = [&](Runtime &runtime, MappingPolicy policy) {
      return queue_region(*task, construct, *arguments, policy, runtime.gpu_shape_only);
    };
    if (defer(*task, construct, device, queue))
      return 0;
  }
  const auto run = [&](Runtime &runtime, OpenDevice &open) {
    return run_region(construct, *arguments, mapping_policy(runtime, open), runtime.gpu_shape_only);
  };
  return offload(construct, device, run) ? 0 : 1;
}

/// The host device's code calls it before a Fortran `stop`.
DAVIT_API void __tgt_exit_from_kernel() { lifecycle::prepare_to_exit_from_kernel(); }

// The forms for `nowait` have four more parameters, for dependences that the task has as well.
#define DAVIT_DATA_ENTRY(name, construct_kind, is_deferred)                                        \
  DAVIT_API void name(const Ident *location, int64_t device, int32_t count, void **bases,          \
                      void **begins, const int64_t *sizes, const int64_t *types,                   \
                      const char *const *names, const Mapper *mappers) {                           \
    run_data_construct({.kind = Construct::Kind::construct_kind,                                   \
                        .location = location,                                                      \
                        .return_address = __builtin_return_address(0),                             \
                        .deferred = (is_deferred)},                                                \
                       device, {count, bases, begins, sizes, types, names, mappers});              \
  }
DAVIT_DATA_ENTRY(__tgt_target_data_begin_mapper, EnterData, false)
DAVIT_DATA_ENTRY(__tgt_target_data_begin_nowait_mapper, EnterData, true)
DAVIT_DATA_ENTRY(__tgt_target_data_end_mapper, ExitData, false)
DAVIT_DATA_ENTRY(__tgt_target_data_end_nowait_mapper, ExitData, true)
DAVIT_DATA_ENTRY(__tgt_target_data_update_mapper, Update, false)
DAVIT_DATA_ENTRY(__tgt_target_data_update_nowait_mapper, Update, true)

DAVIT_API int64_t __tgt_mapper_num_components(const MapperExpansion *expansion) {
  return static_cast<int64_t>(expansion->count());
}

/// The mapper of davit-fc's, which also gives the objects' type.
DAVIT_API void __tgt_push_fortran_objects(MapperExpansion *expansion, void *base, char *begin,
                                          int64_t size, int64_t type, const char *name,
                                          const fortran::DerivedType *description) {
  add_fortran_objects(*expansion, base, begin, size, type, name, description);
}

/// Stands for a call in a mapper of Flang's, which knows only the component's declared type.
DAVIT_API void __tgt_push_fortran_component(MapperExpansion *expansion,
                                            fortran::DescriptorHead *descriptor, void *begin,
                                            int64_t size, int64_t type, const char *name,
                                            Mapper mapper, int64_t declared_bytes) {
  add_fortran_component(*expansion, *descriptor, begin, size, type, name, mapper, declared_bytes);
}

DAVIT_API void __tgt_push_mapper_component(MapperExpansion *expansion, void *base, void *begin,
                                           int64_t size, int64_t type, const char *name) {
  expansion->add(base, begin, size, type, name);
}
