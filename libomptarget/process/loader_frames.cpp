#include "libomptarget/process/loader_frames.h"

#include "libomptarget/process/loaded_object.h"

#include <cstdlib>
#include <unwind.h>

namespace davit {

bool called_from_loader_on_behalf_of(bool (*is_client)(const void *address)) {
  struct Search {
    std::optional<LoadedObject> loader;
    bool (*is_client)(const void *);
    bool seen_loader = false;
    bool found = false;
  } search{LoadedObject::containing(reinterpret_cast<const void *>(_r_debug.r_brk)), is_client};
  if (search.loader)
    _Unwind_Backtrace(
        [](_Unwind_Context *frame, void *state) {
          auto &[loader, is_client, seen_loader, found] = *static_cast<Search *>(state);
          const auto *address = reinterpret_cast<const void *>(_Unwind_GetIP(frame));
          seen_loader = seen_loader || loader->contains(address);
          found = seen_loader && is_client(address);
          return found ? _URC_END_OF_STACK : _URC_NO_REASON;
        },
        &search);
  return search.found;
}

bool called_from_dynamic_loader() {
  return called_from_loader_on_behalf_of([](const void *) { return true; });
}

bool called_on_behalf_of(bool (*is_client)(const void *address)) {
  struct Search {
    bool (*is_client)(const void *);
    bool found = false;
  } search{is_client};
  _Unwind_Backtrace(
      [](_Unwind_Context *frame, void *state) {
        auto &[is_client, found] = *static_cast<Search *>(state);
        found = is_client(reinterpret_cast<const void *>(_Unwind_GetIP(frame)));
        return found ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &search);
  return search.found;
}

bool called_from_exit() {
  bool found = false;
  _Unwind_Backtrace(
      [](_Unwind_Context *frame, void *state) {
        bool &found = *static_cast<bool *>(state);
        found = _Unwind_GetRegionStart(frame) == reinterpret_cast<uintptr_t>(std::exit);
        return found ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &found);
  return found;
}

} // namespace davit
