#include "tools/info/self_test/machine.h"

#include "common/discovery/device_selection.h"
#include "common/support/files.h"
#include "common/support/json.h"
#include "common/support/text.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <sys/utsname.h>
#include <unistd.h>

namespace davit::self_test {
namespace {

/// What follows `separator` on the file's first line that starts with `key`.
std::string field_of(const char *path, std::string_view key, char separator) {
  const std::string text = read_small_file(path);
  for (const std::string_view line : split(text, '\n'))
    if (line.starts_with(key))
      return std::string(trimmed(line.substr(line.find(separator) + 1)));
  return "unknown";
}

/// The report may be made public, so it has no other variable than these.
bool steers_offloading(std::string_view variable) {
  constexpr std::string_view kPrefixes[] = {"CL_CONFIG_",  "CUDA_VISIBLE_DEVICES=",
                                            "HSA_",        "IGC_",
                                            "KMP_",        "LD_LIBRARY_PATH=",
                                            "LD_PRELOAD=", "NEO_",
                                            "OCL_ICD_",    "OMP_",
                                            "POCL_",       "ROCR_",
                                            "RUSTICL_",    "ZE_"};
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return variable.starts_with(prefix); });
}

/// Empty unless the output has davit-info's line of JSON. A driver may have printed others.
std::optional<std::vector<Device>> read_devices(std::string_view output) {
  for (const std::string_view line : split(output, '\n')) {
    const Json survey = Json::parse(line, nullptr, false);
    if (!survey.contains("devices") || !survey.contains("plugins"))
      continue;
    std::map<std::string, std::string> paths;
    for (const Json &plugin : survey["plugins"])
      paths[plugin["name"]] = plugin["path"];
    std::vector<Device> devices;
    for (const Json &device : survey["devices"])
      if (!device["number"].is_null())
        devices.push_back({device["id"], device["name"], device["arch"], paths[device["plugin"]],
                           device["features"]});
    return devices;
  }
  return std::nullopt;
}

std::optional<std::vector<Device>> survey(const Context &context, const std::string &check,
                                          const std::vector<std::string> &variables) {
  const std::string program = context.home / "bin/davit-info";
  const Outcome listed = run_child({{program, "--json"}, variables}, context.limit);
  context.journal.record(check, listed);
  std::optional<std::vector<Device>> devices = read_devices(listed.output);
  if (devices) {
    const Outcome described = run_child({{program}, variables}, context.limit);
    context.journal.note("\n" + described.output + described.errors + "\n");
  }
  return devices;
}

} // namespace

void describe_system(const Context &context) {
  utsname system{};
  uname(&system);
  std::string text = formatted("Self-test of Davit " DAVIT_VERSION "\n\n"
                               "System     %s\nKernel     %s\nProcessor  %s\nMemory     %s\n",
                               field_of("/etc/os-release", "PRETTY_NAME", '=').c_str(),
                               system.release, field_of("/proc/cpuinfo", "model name", ':').c_str(),
                               field_of("/proc/meminfo", "MemTotal", ':').c_str());
  for (char **variable = environ; *variable; ++variable)
    if (steers_offloading(*variable))
      text += formatted("Variable   %s\n", *variable);
  context.journal.note(text + "\n");
}

std::vector<Device> find_devices(const Context &context) {
  if (std::optional<std::vector<Device>> all = survey(context, "listing the devices", {}))
    return *all;
  std::vector<std::string> mistakes;
  const std::vector<PluginFile> plugins = find_plugins(context.home / "lib/davit", mistakes);
  const DeviceSelection selection(plugins);
  std::vector<Device> devices;
  for (const PluginFile &plugin : plugins)
    if (selection.wants_plugin(plugin.name))
      if (auto own = survey(context, "listing those of " + plugin.name,
                            {"DAVIT_DEVICES=" + plugin.name, "OMP_AVAILABLE_DEVICES=*"}))
        std::ranges::move(*own, std::back_inserter(devices));
  return devices;
}

} // namespace davit::self_test
