#include "common/abi/process_edits.h"

#include "libomptarget/api/call.h"
#include "libomptarget/process/default_device.h"
#include "libomptarget/process/driver_calls.h"
#include "libomptarget/process/edits.h"
#include "libomptarget/process/exit_list.h"
#include "libomptarget/process/loaded_object.h"
#include "libomptarget/process/loader_lock.h"

namespace davit {
namespace {

using edits::Edit;

bool probe(Edit edit) {
  switch (edit) {
  case Edit::DriverCalls:
    return driver_calls::probe();
  case Edit::ExitList:
    return exit_list::locate();
  case Edit::LoaderLock:
    return loader_lock::locate();
  case Edit::DefaultDevice:
    return default_device::probe();
  default:
    // The rest need only write to a library's read-only tables.
    const auto self = LoadedObject::containing(reinterpret_cast<void *>(probe));
    return self && self->can_be_edited();
  }
}

} // namespace

DAVIT_API bool davit_probe_process_edit(uint32_t index, ProcessEditReport *report) {
  if (index >= static_cast<uint32_t>(Edit::Count))
    return false;
  using enum ProcessEditReport::State;
  const auto edit = static_cast<Edit>(index);
  const auto &[name, purpose, loss] = edits::describe(edit);
  *report = {name, purpose, loss, !edits::allowed(edit) ? TurnedOff : probe(edit) ? Works : Fails};
  return true;
}

} // namespace davit
