#include "common/plugin_sdk/driver.h"

#include "common/support/text.h"

#include <cstddef>
#include <cstdlib>
#include <dlfcn.h>

namespace davit {
namespace {

constinit const davit_host *attached_host = nullptr;

} // namespace

void attach_to_host(const davit_host *host) { attached_host = host; }

const davit_host &host() { return *attached_host; }

void trace(const char *format, ...) {
  if (host().trace_level == 0)
    return;
  va_list arguments;
  va_start(arguments, format);
  host().trace(format_list(format, arguments).c_str());
  va_end(arguments);
}

void set_driver_variable(const char *name, const char *value) {
  if (host().size > offsetof(davit_host, set_driver_variable) && host().set_driver_variable)
    host().set_driver_variable(name, value);
  else
    setenv(name, value, /*replace=*/0);
}

Result<DriverLibrary> DriverLibrary::open(std::initializer_list<const char *> names,
                                          const char *remedy) {
  for (const char *name : names) {
    if (void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE))
      return DriverLibrary(handle, name);
    // The loader's message starts with the file that it could not find or use.
    const std::string reason = dlerror();
    if (!reason.starts_with(name))
      return failure("%s is installed but does not load: %s", name, reason.c_str());
  }
  return failure(DAVIT_ERROR_NO_DRIVER, "%s was not found; %s", *names.begin(), remedy);
}

void *DriverLibrary::find(const char *symbol) const { return dlsym(handle_, symbol); }

Status DriverLibrary::missing(const char *symbol) const {
  return failure(DAVIT_ERROR_UNSUPPORTED, "%s has no %s; install a newer version of it", name_,
                 symbol);
}

} // namespace davit
