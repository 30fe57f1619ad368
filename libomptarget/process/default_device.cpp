#include "libomptarget/process/default_device.h"

#include "libomptarget/process/edits.h"
#include "libomptarget/process/loaded_object.h"
#include "libomptarget/support/host_openmp.h"

#include <atomic>
#include <climits>

namespace davit::default_device {
namespace {

/// What libomp keeps for a 0 that the program has set, so that a plain 0 means none was.
constexpr int kChosenZero = INT_MIN + 1;

constinit std::atomic<int (*)()> choose_default = nullptr;
constinit int (*libomps_get)() = nullptr;
constinit void (*libomps_set)(int) = nullptr;

int decode(int kept) {
  if (kept == 0)
    return choose_default.load()();
  return kept == kChosenZero ? 0 : kept;
}

int get() { return decode(libomps_get()); }
void set(int number) { libomps_set(number == 0 ? kChosenZero : number); }
void set_from_fortran(const int *number) { set(*number); }

std::optional<LoadedObject> libomp() {
  return LoadedObject::containing(reinterpret_cast<void *>(__kmpc_global_thread_num));
}

} // namespace

bool probe() {
  const std::optional<LoadedObject> library = libomp();
  return library && library->definition("omp_set_default_device") &&
         library->redirect_symbol("omp_get_default_device",
                                  library->definition("omp_get_default_device"));
}

bool defer_to(int (*choose)()) {
  const std::optional<LoadedObject> library = libomp();
  if (!library || !edits::allowed(edits::Edit::DefaultDevice) || !probe())
    return false;
  libomps_get = reinterpret_cast<int (*)()>(library->definition("omp_get_default_device"));
  libomps_set = reinterpret_cast<void (*)(int)>(library->definition("omp_set_default_device"));
  choose_default = choose;
  const std::initializer_list<LoadedObject::Redirection> redirections{
      {"omp_get_default_device", reinterpret_cast<void *>(get)},
      {"omp_get_default_device_", reinterpret_cast<void *>(get)},
      {"omp_set_default_device", reinterpret_cast<void *>(set)},
      {"omp_set_default_device_", reinterpret_cast<void *>(set_from_fortran)}};
  for (const auto &[name, replacement] : redirections)
    library->redirect_symbol(name, replacement);
  bool complete = true;
  LoadedObject::with_all([&](std::span<const LoadedObject> objects) {
    // Davit itself may know libomp by another name than the one that it was loaded by.
    for (const LoadedObject &object : objects)
      if (object.needs(*library) || object.contains(reinterpret_cast<void *>(get)))
        complete = object.redirect_imports(redirections) && complete;
  });
  return complete;
}

int meant_by(int number, const char *function, const void *return_address) {
  if (!choose_default || number != libomps_get()) [[likely]]
    return number;
  // libomp jumps to the function, so the address is the program's in either case.
  const std::optional<LoadedObject> caller = LoadedObject::containing(return_address);
  return number == 0 && caller && caller->imports(function) ? 0 : decode(number);
}

} // namespace davit::default_device
