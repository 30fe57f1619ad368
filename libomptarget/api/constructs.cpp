// The entry points that Clang's generated code calls.
//
// For `nowait`, Clang wraps the call in a task, which libomp runs on a helper thread once its
// dependences are met. So these functions finish their work before they return, unless the next
// task will: see task_links.h.
#include "libomptarget/api/call.h"
#include "libomptarget/launch/region.h"
#include "libomptarget/process/task_links.h"

using namespace davit;

namespace {

void settle(Inheritance *unfinished) {
  const std::unique_ptr<UnfinishedRegions> regions(static_cast<UnfinishedRegions *>(unfinished));
  Construct construct{Construct::Kind::Target, regions->location};
  offload(construct, regions->device->number, [&](Runtime &runtime, OpenDevice &open) {
    return finish_regions(construct, *regions, mapping_policy(runtime, open));
  });
}

void run_data_construct(Construct construct, int64_t device, const MapArrays &arrays) {
  if (TaskLinks *task = TaskLinks::running())
    task->settle_inheritance();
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
  if (const Gate gate(Gate::Purpose::Bookkeeping); gate.entry() == Gate::Entry::Open)
    Runtime::get().register_program(*binary);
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
  if (arguments->version != kKernelArgumentsVersion) [[unlikely]]
    fail(construct,
         failure("its kernel arguments have version %u, and this Davit knows version %u (Clang 19 "
                 "to 22); build the program with one of those, or upgrade Davit",
                 arguments->version, kKernelArgumentsVersion));
  construct.deferred = arguments->flags & KernelArguments::kNoWait;
  construct.region_id = region_id;
  const auto run = [&](Runtime &runtime, OpenDevice &open) {
    return run_region(construct, *arguments, mapping_policy(runtime, open), runtime.gpu_shape_only,
                      settle);
  };
  return offload(construct, device, run) ? 0 : 1;
}

// The forms for `nowait` have four more parameters, for dependences that libomp has already met.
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

DAVIT_API void __tgt_push_mapper_component(MapperExpansion *expansion, void *base, void *begin,
                                           int64_t size, int64_t type, const char *name) {
  expansion->add(base, begin, size, type, name);
}
