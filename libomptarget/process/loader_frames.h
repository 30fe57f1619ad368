#pragma once

namespace davit {

/// True in a constructor or destructor that dlopen, dlclose, start-up or exit is running.
bool called_from_dynamic_loader();

} // namespace davit
