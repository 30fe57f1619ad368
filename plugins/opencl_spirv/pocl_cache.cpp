#include "plugins/opencl_spirv/pocl_cache.h"

#include "common/plugin_sdk/driver.h"
#include "common/support/settings.h"
#include "common/support/text.h"

#include <cerrno>
#include <cstdlib>
#include <sys/stat.h>
#include <unistd.h>

namespace davit::opencl {
namespace {

constexpr const char *kPoclCache = "POCL_CACHE_DIR";

std::string variable(const char *name) {
  const char *value = secure_getenv(name);
  return value ? value : "";
}

/// As PoCL chooses it.
std::string default_folder() {
  if (const std::string base = variable("XDG_CACHE_HOME"); !base.empty())
    return base + "/pocl/kcache";
  const char *home = secure_getenv("HOME");
  return (home ? home + std::string("/.cache") : "/tmp") + "/pocl/kcache";
}

/// Whether files can be made in the folder, once it and any missing ones above it have been.
bool can_be_written(std::string folder) {
  while (access((folder + "/.").c_str(), W_OK | X_OK) != 0) {
    if (errno != ENOENT || folder.empty() || folder == ".")
      return false;
    const size_t slash = folder.rfind('/');
    folder = slash == std::string::npos ? "." : folder.substr(0, slash);
  }
  return true;
}

/// PoCL runs the code that it finds there, so nobody else may be able to put any.
bool make_private(const std::string &folder) {
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
         can_be_written(folder);
}

} // namespace

void find_pocl_a_cache() {
  if (std::getenv(kPoclCache) || can_be_written(default_folder()))
    return;
  for (const std::string &parent : {settings::kCacheDir.text(), variable("TMPDIR"),
                                    std::string("/tmp"), std::string("/var/tmp")}) {
    const std::string folder = formatted("%s/davit-pocl-%u", parent.c_str(), geteuid());
    if (parent.starts_with('/') && make_private(folder)) {
      trace("%s cannot be written, so PoCL gets %s", default_folder().c_str(), folder.c_str());
      return set_driver_variable(kPoclCache, folder.c_str());
    }
  }
}

} // namespace davit::opencl
