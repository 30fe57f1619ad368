#include "libomptarget/process/loader_frames.h"

#include "libomptarget/process/loaded_object.h"

#include <unwind.h>

namespace davit {

bool called_from_dynamic_loader() {
  struct Search {
    std::optional<LoadedObject> loader;
    bool found = false;
  } search{LoadedObject::containing(reinterpret_cast<const void *>(_r_debug.r_brk))};
  if (search.loader)
    _Unwind_Backtrace(
        [](_Unwind_Context *frame, void *state) {
          auto &[loader, found] = *static_cast<Search *>(state);
          found = loader->contains(reinterpret_cast<const void *>(_Unwind_GetIP(frame)));
          return found ? _URC_END_OF_STACK : _URC_NO_REASON;
        },
        &search);
  return search.found;
}

} // namespace davit
