// Keeps drivers alive until teardown is over, by holding back their exit handlers.
#pragma once

#include "libomptarget/process/exit_list.h"

namespace davit::exit_handlers {

/// Returns what to register in the handler's place: one that runs it when it is due, unless its
/// library has turned out to be a driver's.
exit_list::Handler hold(const exit_list::Handler &handler);

/// Holds those that drivers have registered directly. False if they cannot be had.
bool hold_registered();

/// The last step of teardown, with the drivers' ELF destructors. Handlers that exit reaches later
/// run as usual.
void run_held();

} // namespace davit::exit_handlers
