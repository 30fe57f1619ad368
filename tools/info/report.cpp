#include "tools/info/report.h"

#include "common/support/json.h"
#include "common/support/settings.h"
#include "common/support/text.h"

#include <cstdio>
#include <cstdlib>
#include <gnu/libc-version.h>
#include <nlohmann/json.hpp>

namespace davit {
namespace {

using Strings = std::vector<std::string>;

struct BitName {
  uint32_t bit;
  const char *name;
};

constexpr BitName kFeatures[] = {{DAVIT_DEVICE_FP64, "fp64"},
                                 {DAVIT_DEVICE_FP16, "fp16"},
                                 {DAVIT_DEVICE_INT64_ATOMICS, "int64-atomics"},
                                 {DAVIT_DEVICE_READS_HOST_MEMORY, "reads-host-memory"},
                                 {DAVIT_DEVICE_READS_PINNED_MEMORY, "reads-pinned-memory"},
                                 {DAVIT_DEVICE_NO_HOST_ATOMICS, "no-host-atomics"},
                                 {DAVIT_DEVICE_MIGRATES_WHOLE, "migrates-whole-allocations"}};
constexpr BitName kFormats[] = {{DAVIT_CODE_HOST_ELF, "x86-64"},
                                {DAVIT_CODE_SPIRV, "SPIR-V"},
                                {DAVIT_CODE_PTX, "PTX"},
                                {DAVIT_CODE_CUBIN, "cubin"},
                                {DAVIT_CODE_AMDGPU_ELF, "AMDGPU"}};

Strings names_of(uint32_t bits, std::span<const BitName> table) {
  Strings names;
  for (const BitName &entry : table)
    if (bits & entry.bit)
      names.emplace_back(entry.name);
  return names;
}

std::string uuid_of(const davit_device_info &info) {
  std::string text;
  for (size_t i = 0; i < sizeof info.uuid; ++i)
    text += formatted(i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", info.uuid[i]);
  return text.find_first_not_of("0-") == std::string::npos ? "" : text;
}

const char *type_of(const davit_device_info &info) {
  return info.flags & DAVIT_DEVICE_CPU ? "CPU" : "GPU";
}

void row(const std::string &label, const std::string &value) {
  if (!value.empty())
    std::printf("  %-18s %s\n", label.c_str(), value.c_str());
}

void print_device(const DeviceFacts &device) {
  const davit_device_info &info = device.candidate.info;
  if (device.number)
    std::printf("\nDevice %zu: %s\n", *device.number, info.name);
  else
    std::printf("\nNot used: %s\n", info.name);
  row("Why", device.problem);
  row("Select with", "DAVIT_DEVICES=" + device.id());
  row("Type", formatted("%s (%s)", type_of(info), info.vendor));
  row("Driver version", info.driver_version);
  if (!device.number)
    return;
  row("Build with", formatted("--offload-arch=%s", info.arch));
  row("Runs", joined(names_of(info.formats, kFormats), ", "));
  row("Memory", readable_bytes(info.memory_bytes));
  row("Compute units", std::to_string(info.compute_units));
  if (info.max_group_size > 1) {
    row("Threads a team", formatted("%u, in warps of %u", info.max_group_size, info.warp_size));
    row("Memory a team", readable_bytes(info.group_memory_bytes));
  }
  row("Features", joined(names_of(info.flags, kFeatures), ", "));
  row("UUID", uuid_of(info));
  row("OpenMP's uid", device.candidate.uid());
}

const char *state_of(const ProcessEditReport &edit) {
  using enum ProcessEditReport::State;
  return edit.state == Works ? "on" : edit.state == TurnedOff ? "off" : "fails";
}

void print_edits(std::span<const ProcessEditReport> edits) {
  if (!edits.empty())
    std::printf("\nEdits of a program's process, made only when needed (glibc %s)\n",
                gnu_get_libc_version());
  for (const ProcessEditReport &edit : edits)
    row(edit.name, edit.state == ProcessEditReport::State::Works
                       ? formatted("on, to %s", edit.purpose)
                       : formatted("%s: %s", state_of(edit), edit.loss));
}

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json plugin_json(const PluginFacts &plugin) {
  return {{"name", plugin.file.name},
          {"path", plugin.file.path},
          {"device_count", plugin.device_count},
          {"problem", text_or_null(plugin.problem)}};
}

Json device_json(const DeviceFacts &device) {
  const davit_device_info &info = device.candidate.info;
  return {{"number", device.number ? Json(*device.number) : Json()},
          {"id", device.id()},
          {"plugin", device.candidate.plugin},
          {"name", info.name},
          {"type", type_of(info)},
          {"vendor", info.vendor},
          {"driver_version", info.driver_version},
          {"arch", info.arch},
          {"uuid", text_or_null(uuid_of(info))},
          {"uid", device.candidate.uid()},
          {"formats", names_of(info.formats, kFormats)},
          {"features", names_of(info.flags, kFeatures)},
          {"memory_bytes", info.memory_bytes},
          {"compute_units", info.compute_units},
          {"warp_size", info.warp_size},
          {"max_team_threads", info.max_group_size},
          {"team_memory_bytes", info.group_memory_bytes},
          {"problem", text_or_null(device.problem)}};
}

Json image_json(const Survey &survey, const ImageFacts &image) {
  Json verdicts = Json::array();
  for (size_t d = 0; d < image.refusals.size(); ++d)
    verdicts.push_back(
        {{"id", survey.devices[d].id()}, {"problem", text_or_null(image.refusals[d])}});
  return {{"triple", image.embedded.triple},
          {"arch", text_or_null(image.arch)},
          {"bytes", image.embedded.bytes.size()},
          {"llvm_device_runtime", image.is_stock},
          {"kernels", image.kernels},
          {"problem", text_or_null(image.problem)},
          {"devices", verdicts}};
}

} // namespace

void print_machine(const Survey &survey, std::span<const ProcessEditReport> edits) {
  std::puts("Davit " DAVIT_VERSION "\n\nPlugins");
  for (const PluginFacts &plugin : survey.plugins)
    row(plugin.file.name, !plugin.problem.empty() ? plugin.problem
                                                  : formatted("%u device%s", plugin.device_count,
                                                              plugin.device_count == 1 ? "" : "s"));
  for (const DeviceFacts &device : survey.devices)
    print_device(device);
  if (survey.devices.empty() || !survey.devices.front().number)
    std::puts("\nNo device can be used.");

  print_edits(edits);

  const char *heading = "\nSettings\n";
  for (const Setting &setting : settings::all())
    if (std::getenv(setting.name))
      std::printf("%s  %s=%s\n", std::exchange(heading, ""), setting.name, setting.text().c_str());
}

void print_images(const Survey &survey, std::span<const ImageFacts> images) {
  for (size_t i = 0; i < images.size(); ++i) {
    const ImageFacts &image = images[i];
    std::printf("%sImage %zu: %s (%s), %s\n", i ? "\n" : "", i,
                image.arch.empty() ? "unknown" : image.arch.c_str(),
                std::string(image.embedded.triple).c_str(),
                readable_bytes(image.embedded.bytes.size()).c_str());
    row("Unusable", image.problem);
    row("Device runtime", image.is_stock ? "LLVM's" : "");
    row("Kernels", image.kernels.empty() ? "" : std::to_string(image.kernels.size()));
    for (size_t d = 0; d < image.refusals.size(); ++d) {
      const DeviceFacts &device = survey.devices[d];
      const std::string name =
          formatted("%s (%s)", device.id().c_str(), device.candidate.info.name);
      if (image.refusals[d].empty())
        row("Runs on", name);
      else
        row("Does not run on", name + ": " + image.refusals[d]);
    }
  }
}

void print_json(const Survey &survey, std::span<const ProcessEditReport> edits,
                std::span<const ImageFacts> images) {
  Json report{{"version", DAVIT_VERSION},       {"plugins", Json::array()},
              {"devices", Json::array()},       {"images", Json::array()},
              {"process_edits", Json::array()}, {"mistakes", survey.mistakes}};
  for (const ProcessEditReport &edit : edits)
    report["process_edits"].push_back({{"name", edit.name},
                                       {"state", state_of(edit)},
                                       {"purpose", edit.purpose},
                                       {"without_it", edit.loss}});
  for (const PluginFacts &plugin : survey.plugins)
    report["plugins"].push_back(plugin_json(plugin));
  for (const DeviceFacts &device : survey.devices)
    report["devices"].push_back(device_json(device));
  for (const ImageFacts &image : images)
    report["images"].push_back(image_json(survey, image));
  std::puts(json_text(report).c_str());
}

} // namespace davit
