#include "common/discovery/plugin_loader.h"

#include "common/support/settings.h"
#include "common/support/text.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <dirent.h>
#include <dlfcn.h>

namespace davit {
namespace {

constexpr std::string_view kPrefix = "libdavit-plugin-";
constexpr std::string_view kSuffix = ".so";

struct OwnPlugin {
  std::string_view name;
  uint32_t formats;
};

// Native drivers come before OpenCL, so that they win a device which both report.
constexpr std::array<OwnPlugin, 5> kOwnPlugins{{
    {"cuda", DAVIT_CODE_PTX | DAVIT_CODE_CUBIN},
    {"amdgpu", DAVIT_CODE_AMDGPU_ELF},
    {"level_zero", DAVIT_CODE_SPIRV},
    {"opencl_spirv", DAVIT_CODE_SPIRV | DAVIT_CODE_PTX},
    {"host", DAVIT_CODE_HOST_ELF},
}};

const OwnPlugin *own_plugin(std::string_view name) {
  const auto *found = std::ranges::find(kOwnPlugins, name, &OwnPlugin::name);
  return found == kOwnPlugins.end() ? nullptr : found;
}

void add_folder(const std::string &folder, std::vector<PluginFile> &files) {
  DIR *listing = opendir(folder.c_str());
  if (!listing)
    return;
  while (const dirent *entry = readdir(listing)) {
    std::string_view name = entry->d_name;
    if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix))
      continue;
    name = name.substr(kPrefix.size(), name.size() - kPrefix.size() - kSuffix.size());
    const OwnPlugin *own = own_plugin(name);
    if (std::ranges::count(files, name, &PluginFile::name) == 0)
      files.push_back({std::string(name), folder + '/' + entry->d_name, own ? own->formats : ~0U});
  }
  closedir(listing);
}

const char *first_missing_entry(const davit_plugin &table) {
#define REQUIRE(entry)                                                                             \
  std::pair { #entry, table.entry != nullptr }
  for (const auto &[name, present] :
       {REQUIRE(name),          REQUIRE(load),         REQUIRE(init),
        REQUIRE(deinit),        REQUIRE(device_info),  REQUIRE(device_accepts),
        REQUIRE(device_open),   REQUIRE(device_close), REQUIRE(memory_allocate),
        REQUIRE(memory_free),   REQUIRE(module_load),  REQUIRE(module_unload),
        REQUIRE(module_kernel), REQUIRE(queue_create), REQUIRE(queue_destroy),
        REQUIRE(queue_finish),  REQUIRE(copy),         REQUIRE(fill),
        REQUIRE(launch),        REQUIRE(event_record), REQUIRE(queue_wait_event),
        REQUIRE(event_query),   REQUIRE(event_wait),   REQUIRE(event_times),
        REQUIRE(event_release)})
    if (!present)
      return name;
#undef REQUIRE
  return nullptr;
}

} // namespace

std::vector<PluginFile> find_plugins(const std::string &own_folder,
                                     std::vector<std::string> &mistakes) {
  std::vector<PluginFile> files;
  const std::string path = settings::kPluginPath.text();
  for (const std::string_view piece : split(path, ':')) {
    const std::string folder(trimmed(piece));
    if (folder.starts_with('/'))
      add_folder(folder, files);
    else if (!folder.empty())
      mistakes.push_back(formatted("%s: '%s' is ignored, because plugins are never loaded relative "
                                   "to the working folder; give its absolute path",
                                   settings::kPluginPath.name, folder.c_str()));
  }
  add_folder(own_folder, files);
  // Someone who installed a plugin of their own wants its devices first.
  std::ranges::sort(files, {}, [](const PluginFile &file) {
    const OwnPlugin *own = own_plugin(file.name);
    return std::pair(own ? own - kOwnPlugins.data() : -1, std::string_view(file.name));
  });
  return files;
}

bool is_own_plugin(std::string_view name) { return own_plugin(name); }

Result<davit_plugin> open_plugin(const PluginFile &file) {
  const char *path = file.path.c_str();
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library)
    return failure("the plugin does not load: %s; reinstall or remove it", dlerror());
  const auto get =
      reinterpret_cast<decltype(&davit_get_plugin)>(dlsym(library, "davit_get_plugin"));
  const davit_plugin *offered = get ? get() : nullptr;
  if (!offered)
    return failure("%s is not a Davit plugin: davit_get_plugin is missing or gave no table; "
                   "remove it",
                   path);
  if (offered->abi_version != DAVIT_PLUGIN_ABI_VERSION)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "%s has plugin ABI version %u, and this Davit needs %d; rebuild it against "
                   "this Davit's <davit/plugin.h>",
                   path, offered->abi_version, DAVIT_PLUGIN_ABI_VERSION);
  davit_plugin table{};
  std::memcpy(&table, offered, std::min<size_t>(offered->size, sizeof table));
  if (const char *missing = first_missing_entry(table))
    return failure("%s lacks the required table entry '%s'; its author must add it", path, missing);
  return table;
}

} // namespace davit
