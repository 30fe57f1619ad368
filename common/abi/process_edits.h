// How davit-info asks libomptarget which of its edits of the process work on this system.
#pragma once

#include <cstdint>

namespace davit {

struct ProcessEditReport {
  enum class State : uint8_t { Works, TurnedOff, Fails };

  const char *name;
  const char *purpose;
  const char *loss; ///< What goes wrong without it.
  State state;
};

/// Probes the edit of that index in the calling process, and makes none. False past the last.
extern "C" bool davit_probe_process_edit(uint32_t index, ProcessEditReport *report);

} // namespace davit
