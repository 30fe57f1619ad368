#include "libomptarget/process/loader_frames.h"

#include "libomptarget/process/loaded_object.h"

#include <cstdlib>
#include <unwind.h>

namespace davit {
namespace {

/// Shows `matches` this thread's frames, the innermost first.
template <class Matches> bool any_frame(Matches matches) {
  struct Search {
    Matches &matches;
    bool found = false;
  } search{matches};
  _Unwind_Backtrace(
      [](_Unwind_Context *frame, void *state) {
        auto &[matches, found] = *static_cast<Search *>(state);
        found = matches(frame);
        return found ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &search);
  return search.found;
}

const void *address_of(_Unwind_Context *frame) {
  return reinterpret_cast<const void *>(_Unwind_GetIP(frame));
}

} // namespace

bool called_from_loader_on_behalf_of(bool (*is_client)(const void *address)) {
  const std::optional<LoadedObject> loader =
      LoadedObject::containing(reinterpret_cast<const void *>(_r_debug.r_brk));
  bool seen_loader = false;
  return loader && any_frame([&](_Unwind_Context *frame) {
           seen_loader = seen_loader || loader->contains(address_of(frame));
           return seen_loader && is_client(address_of(frame));
         });
}

bool called_from_dynamic_loader() {
  return called_from_loader_on_behalf_of([](const void *) { return true; });
}

bool called_on_behalf_of(bool (*is_client)(const void *address)) {
  return any_frame([&](_Unwind_Context *frame) { return is_client(address_of(frame)); });
}

bool called_from_exit() {
  return any_frame([](_Unwind_Context *frame) {
    return _Unwind_GetRegionStart(frame) == reinterpret_cast<uintptr_t>(std::exit);
  });
}

} // namespace davit
