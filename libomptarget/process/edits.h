// Every change that Davit makes to state that belongs to glibc, libomp, a driver or the program.
// Each is probed before it is relied on. docs/lifecycle.md has the same list.
#pragma once

#include <cstdint>

namespace davit::edits {

enum class Edit : uint8_t {
  DriverCalls,
  ExitList,
  LoaderLock,
  DefaultDevice,
  LoadOrder,
  LibompFinalizer,
  TaskCalls,
  Count
};

struct Description {
  const char *name;
  const char *purpose;
  const char *loss;
};

const Description &describe(Edit edit);
/// False if the user has turned it off.
bool allowed(Edit edit);
/// Says what is lost, once for each edit. Call it only where the edit was needed.
void report_missing(Edit edit);

} // namespace davit::edits
