#include "libomptarget/process/driver_capture.h"

#include "libomptarget/process/driver_libraries.h"
#include "libomptarget/process/edits.h"
#include "libomptarget/process/exit_handlers.h"

#include <algorithm>
#include <atomic>
#include <ranges>

namespace davit {
namespace {

constinit std::atomic<bool> missed_a_driver = false;

} // namespace

DriverCapture::DriverCapture(bool is_only_loader) : is_only_loader_(is_only_loader) {
  if (!driver_calls::install()) {
    missed_a_driver = true;
    return;
  }
  LoadedObject::with_all([&](std::span<const LoadedObject> objects) {
    for (const LoadedObject &object : objects)
      loaded_before_.push_back(object.address());
  });
}

DriverCapture::~DriverCapture() {
  if (!driver_calls::is_installed())
    return;
  std::vector<driver_libraries::Candidate> loaded;
  LoadedObject::with_all([&](std::span<const LoadedObject> objects) {
    for (const LoadedObject &object : objects)
      if (is_new(object.address()) &&
          (is_only_loader_ || std::ranges::any_of(calls_.registrants, [&](const void *address) {
             return object.contains(address);
           })))
        loaded.push_back({object.path(), object.address()});
  });
  for (const driver_libraries::Candidate &library : std::views::reverse(loaded))
    driver_libraries::adopt(library);
}

bool DriverCapture::is_new(const void *address) const {
  return std::ranges::count(loaded_before_, address) == 0;
}

void DriverCapture::include_loaded(const char *const *symbols) {
  if (!driver_calls::is_installed())
    return;
  bool any_came_first = false;
  const std::vector<driver_libraries::Candidate> found = driver_libraries::find_unknown(symbols);
  for (const driver_libraries::Candidate &candidate : std::views::reverse(found)) {
    const std::optional<LoadedObject> library = driver_libraries::adopt(candidate);
    if (!library || is_new(candidate.address))
      continue;
    any_came_first = true;
    if (!driver_calls::redirect(*library))
      missed_a_driver = true;
  }
  if (any_came_first && !exit_handlers::hold_registered())
    missed_a_driver = true;
}

bool DriverCapture::holds_all_drivers() { return !missed_a_driver; }

} // namespace davit
