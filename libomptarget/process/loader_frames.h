#pragma once

namespace davit {

/// True in a constructor or destructor that dlopen, dlclose, start-up or exit is running.
bool called_from_dynamic_loader();
/// The same, if code at an address that `is_client` accepts has called the loader.
bool called_from_loader_on_behalf_of(bool (*is_client)(const void *address));
/// True if any frame of this thread is at an address that `is_client` accepts.
bool called_on_behalf_of(bool (*is_client)(const void *address));
/// True in whatever `exit` runs.
bool called_from_exit();

} // namespace davit
