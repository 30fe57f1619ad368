// OpenMP's routines for allocating device memory and for asking about it.
#include "libomptarget/api/call.h"
#include "libomptarget/process/default_device.h"
#include "libomptarget/support/source_text.h"

#include <cstdlib>

using namespace davit;

namespace {

void *allocate(const Routine &routine, davit_memory_kind kind, size_t size, int device) {
  const std::optional<Place> place = routine.place(device);
  if (!place || size == 0)
    return nullptr;
  if (place->is_host())
    return std::malloc(size);
  char *memory = nullptr;
  routine.on(*place->device, [&](OpenDevice &open, Construct &construct) {
    // With unified memory, every device address is a valid host pointer too.
    if (kind == DAVIT_MEMORY_DEVICE && open.unified_memory &&
        !(open.info.flags & DAVIT_DEVICE_EXPOSES_MEMORY))
      kind = DAVIT_MEMORY_SHARED;
    const Operation request{
        .kind = Operation::Kind::Allocate, .bytes = size, .construct = &construct, .memory = kind};
    return events::around(request, [&](Operation &operation) -> Status {
      operation.device_address = memory = DAVIT_UNWRAP(open.memory.allocate(kind, size));
      return {};
    });
  });
  return memory;
}

void deallocate(const Routine &routine, void *memory, int device) {
  const std::optional<Place> place = memory ? routine.place(device) : std::nullopt;
  if (!place)
    return;
  if (place->is_host())
    return std::free(memory);
  routine.on(*place->device, [&](OpenDevice &open, Construct &construct) {
    const Operation request{
        .kind = Operation::Kind::Free, .device_address = memory, .construct = &construct};
    return events::around(request, [&](Operation &operation) {
      operation.bytes = open.memory.free(memory, operation.is_memory_kept);
      return operation.bytes > 0 ? Status()
                                 : failure("%p is not a live allocation of this device; free each "
                                           "once, on its own device and before a hard pause",
                                           memory);
    });
  });
}

void *mapped_address(const Routine &routine, const void *host, int device) {
  const std::optional<Place> place = host ? routine.place(device) : std::nullopt;
  if (!place || place->is_host())
    return place ? const_cast<void *>(host) : nullptr;
  uintptr_t found = 0;
  routine.on(*place->device, [&](OpenDevice &open, Construct &) -> Status {
    found = DAVIT_UNWRAP(open.table.device_address(reinterpret_cast<uintptr_t>(host)));
    return {};
  });
  return reinterpret_cast<void *>(found);
}

Status associate(MappingTable &table, uintptr_t host, uintptr_t device_address, size_t size) {
  const std::lock_guard lock(table.lock);
  if (const Mapping *other = table.overlapping(host, size)) {
    if (other->kind == Mapping::Kind::Associated && other->begin == host &&
        other->device_begin == device_address)
      return {};
    return failure("the host range overlaps %s, which is already present; unmap or disassociate "
                   "that first",
                   describe_variable(other->name).c_str());
  }
  table.insert(host, size, Mapping::Kind::Associated, Mapping::State::Ready).device_begin =
      device_address;
  return {};
}

Status disassociate(MappingTable &table, Operation &operation) {
  const auto host = reinterpret_cast<uintptr_t>(operation.host);
  const std::lock_guard lock(table.lock);
  Mapping *mapping = table.overlapping(host, 1);
  if (!mapping || mapping->kind != Mapping::Kind::Associated || mapping->begin != host)
    return failure("%p was not passed to omp_target_associate_ptr for this device", operation.host);
  operation.device_address = reinterpret_cast<const void *>(mapping->device_begin);
  operation.bytes = mapping->end - mapping->begin;
  table.erase(*mapping);
  return {};
}

} // namespace

DAVIT_API void *omp_target_alloc(size_t size, int device) {
  DAVIT_ROUTINE(routine);
  return allocate(routine, DAVIT_MEMORY_DEVICE, size, device);
}

DAVIT_API void omp_target_free(void *memory, int device) {
  DAVIT_ROUTINE(routine);
  deallocate(routine, memory, device);
}

// libomp finds these by name, for its llvm_omp_target_*_mem_alloc allocators.
#define DAVIT_ALLOCATOR(allocator, deallocator, kind)                                              \
  DAVIT_API void *allocator(size_t size, int device) {                                             \
    DAVIT_ROUTINE(routine);                                                                        \
    device = default_device::meant_by(device, __func__, routine.return_address());                 \
    return allocate(routine, kind, size, device);                                                  \
  }                                                                                                \
  DAVIT_API void deallocator(void *memory, int device) {                                           \
    DAVIT_ROUTINE(routine);                                                                        \
    device = default_device::meant_by(device, __func__, routine.return_address());                 \
    deallocate(routine, memory, device);                                                           \
  }
DAVIT_ALLOCATOR(llvm_omp_target_alloc_device, llvm_omp_target_free_device, DAVIT_MEMORY_DEVICE)
DAVIT_ALLOCATOR(llvm_omp_target_alloc_host, llvm_omp_target_free_host, DAVIT_MEMORY_HOST)
DAVIT_ALLOCATOR(llvm_omp_target_alloc_shared, llvm_omp_target_free_shared, DAVIT_MEMORY_SHARED)

/// Only device code has team-shared memory.
DAVIT_API void *llvm_omp_target_dynamic_shared_alloc() { return nullptr; }

DAVIT_API void *llvm_omp_target_lock_mem(void *memory, size_t size, int device) {
  DAVIT_ROUTINE(routine);
  const std::optional<Place> place = routine.place(device);
  const auto pin = [&](OpenDevice &open, Construct &) { return open.memory.pin(memory, size); };
  return place && (place->is_host() || routine.on(*place->device, pin)) ? memory : nullptr;
}

DAVIT_API void llvm_omp_target_unlock_mem(void *memory, int device) {
  DAVIT_ROUTINE(routine);
  if (const std::optional<Place> place = routine.place(device); place && !place->is_host())
    routine.on(*place->device,
               [&](OpenDevice &open, Construct &) { return open.memory.unpin(memory); });
}

DAVIT_API int omp_target_is_present(const void *host, int device) {
  DAVIT_ROUTINE(routine);
  return mapped_address(routine, host, device) != nullptr;
}

DAVIT_API void *omp_get_mapped_ptr(const void *host, int device) {
  DAVIT_ROUTINE(routine);
  return mapped_address(routine, host, device);
}

DAVIT_API int omp_target_is_accessible(const void *memory, size_t size, int device) {
  DAVIT_ROUTINE(routine);
  const std::optional<Place> place = memory ? routine.place(device) : std::nullopt;
  if (!place || place->is_host() || (place->device->info.flags & DAVIT_DEVICE_READS_HOST_MEMORY))
    return place.has_value();
  bool accessible = false;
  routine.on(*place->device, [&](OpenDevice &open, Construct &) {
    accessible = open.unified_memory || open.memory.is_allocated(memory, size);
    return Status();
  });
  return accessible;
}

DAVIT_API int omp_target_associate_ptr(const void *host, const void *device_memory, size_t size,
                                       size_t offset, int device) {
  DAVIT_ROUTINE(routine);
  const std::optional<Place> place = routine.place(device);
  if (!place)
    return -1;
  if (place->is_host() || !host || !device_memory || size == 0) {
    routine.succeeded(
        failure("it needs two pointers, a size above 0, and a device other than the host"));
    return -1;
  }
  const char *device_address = static_cast<const char *>(device_memory) + offset;
  const auto work = [&](OpenDevice &open, Construct &construct) {
    return events::around(
        {Operation::Kind::Associate, host, device_address, size, nullptr, &construct},
        [&](Operation &) {
          return associate(open.table, reinterpret_cast<uintptr_t>(host),
                           reinterpret_cast<uintptr_t>(device_address), size);
        });
  };
  return routine.on(*place->device, work) ? 0 : -1;
}

DAVIT_API int omp_target_disassociate_ptr(const void *host, int device) {
  DAVIT_ROUTINE(routine);
  const std::optional<Place> place = routine.place(device);
  const auto work = [&](OpenDevice &open, Construct &construct) {
    return events::around(
        {.kind = Operation::Kind::Disassociate, .host = host, .construct = &construct},
        [&](Operation &operation) { return disassociate(open.table, operation); });
  };
  return place && !place->is_host() && routine.on(*place->device, work) ? 0 : -1;
}
