#include "tools/info/survey.h"

#include "common/formats/program_image.h"
#include "common/support/settings.h"
#include "common/support/text.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <tuple>
#include <unistd.h>

namespace davit {
namespace {

// A broken driver is a common reason to run davit-info, so a call that hangs is named.
const char *volatile call_in_progress = "";

void report_stuck_call(int /*signal*/) {
  const char *const pieces[] = {
      "davit-info: error: the driver is stuck in ", call_in_progress,
      "; leave its plugin out of DAVIT_DEVICES, or raise DAVIT_TIMEOUT\n"};
  for (const char *piece : pieces)
    std::ignore = write(STDERR_FILENO, piece, std::strlen(piece));
  _exit(1);
}

const davit_host *host_services() {
  static const davit_host services{
      .size = sizeof(davit_host),
      .trace_level = static_cast<uint32_t>(settings::kDebug.number()),
      .trace = [](const char *line) { std::fprintf(stderr, "davit-info: %s\n", line); },
      .call_begins =
          [](const char *call, davit_call_kind /*kind*/) {
            call_in_progress = call;
            std::signal(SIGALRM, report_stuck_call);
            alarm(std::min<uint64_t>(settings::kTimeout.number(), UINT32_MAX));
          },
      .call_ends = [](int64_t /*code*/) { alarm(0); }};
  return &services;
}

Status refusal(const DeviceFacts &device, const ProgramImage &image) {
  if (!device.number)
    return failure("%s", device.problem.c_str());
  if (!(device.candidate.info.formats & image.code.format))
    return failure("it needs --offload-arch=%s", device.candidate.info.arch);
  return device.table->device_accepts(device.candidate.index, &image.code);
}

} // namespace

std::string DeviceFacts::id() const {
  return std::string(candidate.plugin) + ':' + std::to_string(candidate.index);
}

Survey::Survey(const std::string &plugin_folder) : mistakes(settings::mistakes()) {
  const std::vector<PluginFile> files = find_plugins(plugin_folder, mistakes);
  const DeviceSelection selection(files);
  for (const PluginFile &file : files)
    plugins.push_back({.file = file});
  for (PluginFacts &plugin : plugins)
    plugin.problem =
        selection.wants_plugin(plugin.file.name) ? start(plugin).text() : "not in DAVIT_DEVICES";
  number_devices(selection);
}

Survey::~Survey() {
  for (const PluginFacts &plugin : plugins)
    if (plugin.problem.empty())
      Status(plugin.table.deinit()).ignore();
}

Status Survey::start(PluginFacts &plugin) {
  plugin.table = DAVIT_UNWRAP(open_plugin(plugin.file));
  DAVIT_TRY(plugin.table.load(host_services()));
  DAVIT_TRY(plugin.table.init(&plugin.device_count));
  for (uint32_t index = 0; index < plugin.device_count; ++index) {
    DeviceFacts &device = devices.emplace_back(
        DeviceFacts{{plugin.file.name, index, {.size = sizeof(davit_device_info)}}, &plugin.table});
    davit_device_info &info = device.candidate.info;
    const Status asked = plugin.table.device_info(index, &info);
    device.problem = !asked.ok() ? asked.text() : info.unusable ? info.unusable : "";
    info.unusable = device.problem.empty() ? nullptr : "";
    for (const char **text : {&info.name, &info.vendor, &info.driver_version, &info.arch})
      *text = *text ? *text : "unknown";
  }
  return {};
}

void Survey::number_devices(const DeviceSelection &selection) {
  std::vector<DeviceCandidate> candidates(devices.size());
  std::ranges::transform(devices, candidates.begin(), &DeviceFacts::candidate);
  std::ranges::move(selection.mistakes(candidates), std::back_inserter(mistakes));
  for (size_t number = 0; const size_t position : selection.choose(candidates))
    devices[position].number = number++;
  for (DeviceFacts &device : devices)
    if (!device.number && device.problem.empty())
      device.problem = selection.is_default()
                           ? "another plugin drives it; name this one in DAVIT_DEVICES to use it"
                       : settings::kAvailableDevices.is_set()
                           ? "left out by " + selection.description()
                           : "not in DAVIT_DEVICES";
  std::ranges::sort(devices, {}, [](const DeviceFacts &device) {
    return std::tuple(device.number.value_or(SIZE_MAX), device.table, device.candidate.index);
  });
}

ImageFacts Survey::examine(const EmbeddedImage &embedded) const {
  ImageFacts facts{embedded, std::string(embedded.arch)};
  Result<ProgramImage> image = read_program_image(embedded.bytes);
  facts.problem = image.status().text();
  if (!image.ok())
    return facts;
  facts.is_stock = !image->own && image->code.format != DAVIT_CODE_HOST_ELF;
  if (!facts.is_stock)
    facts.arch = image->target();
  if (image->own)
    for (const Image::Kernel &kernel : image->own->kernels)
      facts.kernels.push_back(kernel.name);
  for (const DeviceFacts &device : devices)
    facts.refusals.push_back(refusal(device, *image).text());
  return facts;
}

} // namespace davit
