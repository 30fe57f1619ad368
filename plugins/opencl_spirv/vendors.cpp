#include "plugins/opencl_spirv/vendors.h"

#include "common/plugin_sdk/driver.h"
#include "common/support/files.h"
#include "common/support/text.h"

#include <algorithm>
#include <cstdlib>
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

namespace davit::opencl {
namespace {

std::string variable(const char *name) {
  const char *value = secure_getenv(name);
  return value ? value : "";
}

std::string first_line(const std::string &path) {
  return std::string(trimmed(split(read_small_file(path), '\n').front()));
}

bool is_named(std::string_view path, std::string_view name) {
  return path.find(name, path.rfind('/') + 1) != std::string_view::npos;
}

/// As the Khronos and ocl-icd loaders find them.
std::vector<std::string> registered_libraries() {
  std::vector<std::string> libraries;
  const std::string listed = variable("OCL_ICD_FILENAMES");
  for (const std::string_view library : split(listed, ':'))
    libraries.emplace_back(library);

  std::string place = variable("OCL_ICD_VENDORS");
  if (place.empty())
    place = variable("OPENCL_VENDOR_PATH");
  if (place.empty())
    place = "/etc/OpenCL/vendors";
  if (DIR *folder = opendir(place.c_str())) {
    while (const dirent *entry = readdir(folder))
      if (std::string_view(entry->d_name).ends_with(".icd"))
        libraries.push_back(first_line(place + "/" + entry->d_name));
    closedir(folder);
  } else {
    libraries.push_back(place.ends_with(".icd") ? first_line(place) : place);
  }
  std::erase(libraries, "");
  return libraries;
}

/// A process holds one libstdc++, the first that it loaded, and a driver may need a newer one.
/// Such a driver brings its own, beside it or one folder up.
std::string remedy_for(const std::string &library, const std::string &reason) {
  if (reason.find("libstdc++.so.6: version") == std::string::npos)
    return "repair or remove that driver";
  std::string folder = library;
  for (int level = 0; level < 2; ++level) {
    folder = folder.substr(0, folder.rfind('/'));
    if (const std::string own = folder + "/libstdc++.so.6"; access(own.c_str(), R_OK) == 0)
      return "it needs a newer libstdc++ than this program loaded, so run with LD_PRELOAD=" + own;
  }
  return "it needs a newer libstdc++ than this program loaded, so name one in LD_PRELOAD";
}

} // namespace

bool is_registered(std::string_view name) {
  return std::ranges::any_of(registered_libraries(),
                             [&](const std::string &library) { return is_named(library, name); });
}

bool is_loaded(std::string_view name) {
  const auto matches = [](dl_phdr_info *library, size_t, void *wanted) -> int {
    return is_named(library->dlpi_name, *static_cast<std::string_view *>(wanted));
  };
  return dl_iterate_phdr(matches, &name) != 0;
}

std::vector<BrokenDriver> broken_drivers() {
  std::vector<BrokenDriver> broken;
  for (const std::string &library : registered_libraries()) {
    if (dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE)) {
      trace("found the OpenCL driver %s", library.c_str());
      continue;
    }
    const std::string reason = dlerror();
    // Removing a driver often leaves its registration behind.
    if (reason.starts_with(library + ": cannot open"))
      trace("the OpenCL driver %s is registered but not installed", library.c_str());
    else
      broken.push_back(
          {library, formatted("the OpenCL driver %s does not load (%s); %s", library.c_str(),
                              reason.c_str(), remedy_for(library, reason).c_str())});
  }
  return broken;
}

} // namespace davit::opencl
