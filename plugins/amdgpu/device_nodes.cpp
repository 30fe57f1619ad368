#include "plugins/amdgpu/device_nodes.h"

#include "common/support/files.h"
#include "common/support/text.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

namespace davit::amdgpu {
namespace {

bool is_from_amd(const std::string &vendor_file) {
  return trimmed(read_small_file(vendor_file)) == "0x1002";
}

std::string group_of(const std::string &node) {
  struct stat status{};
  group entry{};
  group *found = nullptr;
  std::string strings(size_t{64} << 10, 0);
  if (stat(node.c_str(), &status) == 0)
    getgrgid_r(status.st_gid, &entry, strings.data(), strings.size(), &found);
  return found ? found->gr_name : "render";
}

/// Only opening shows a container's device filter, which access() does not see.
Status check_node(const std::string &node) {
  if (const int descriptor = open(node.c_str(), O_RDWR | O_CLOEXEC); descriptor >= 0) {
    close(descriptor);
    return {};
  }
  if (errno != EACCES && errno != EPERM)
    return {};
  return failure("no permission to open %s; run `sudo usermod -aG %s $USER` and log in again, or "
                 "start the container with --device=/dev/kfd --device=/dev/dri",
                 node.c_str(), group_of(node).c_str());
}

/// Each line has a name and a number. 0 if there is no such line.
unsigned property(std::string_view properties, std::string_view name) {
  for (const std::string_view line : split(properties, '\n'))
    if (const size_t space = line.find(' '); line.substr(0, space) == name)
      return parse_number(line.substr(space + 1)).value_or(0);
  return 0;
}

/// Empty if the GPU is not known to be absent.
std::string reason_for_absence(const std::string &processor, const std::string &render_node,
                               const std::vector<std::string> &offered) {
  if (access(render_node.c_str(), F_OK) != 0)
    return formatted("there is no %s; start the container with --device=/dev/dri",
                     render_node.c_str());
  if (const Status status = check_node(render_node); !status.ok())
    return status.text();
  // With that variable, ROCr gives GPUs another name.
  if (std::ranges::count(offered, processor) > 0 || std::getenv("HSA_OVERRIDE_GFX_VERSION"))
    return "";
  if (std::getenv("ROCR_VISIBLE_DEVICES"))
    return "ROCR_VISIBLE_DEVICES hides it, or ROCr is too old for it";
  return formatted("the kernel lists a %s, but this ROCr is too old for it; install a newer ROCm, "
                   "in /opt/rocm or where ROCM_PATH says",
                   processor.c_str());
}

} // namespace

bool has_kernel_driver(const std::string &root) {
  return access((root + "/dev/kfd").c_str(), F_OK) == 0;
}

Status check_device_permissions(const std::string &root) {
  DAVIT_TRY(check_node(root + "/dev/kfd"));
  // Linux numbers render nodes from 128.
  for (int minor = 128; minor < 256; ++minor)
    if (is_from_amd(formatted("%s/sys/class/drm/renderD%d/device/vendor", root.c_str(), minor)))
      DAVIT_TRY(check_node(formatted("%s/dev/dri/renderD%d", root.c_str(), minor)));
  return {};
}

std::vector<AbsentGpu> find_absent_gpus(const std::vector<std::string> &offered,
                                        const std::string &root) {
  std::vector<AbsentGpu> absent;
  for (int node = 0;; ++node) {
    const std::string folder =
        formatted("%s/sys/class/kfd/kfd/topology/nodes/%d", root.c_str(), node);
    if (access(folder.c_str(), F_OK) != 0)
      return absent;
    // A CPU has no version, and a batch system keeps other jobs' GPUs from being read.
    const std::string properties = read_small_file(folder + "/properties");
    const unsigned version = property(properties, "gfx_target_version");
    if (version == 0)
      continue;
    const std::string processor =
        formatted("gfx%u%x%x", version / 10000, version / 100 % 100, version % 100);
    const std::string render_node =
        formatted("%s/dev/dri/renderD%u", root.c_str(), property(properties, "drm_render_minor"));
    if (std::string reason = reason_for_absence(processor, render_node, offered); !reason.empty())
      absent.push_back({processor, std::move(reason)});
  }
}

} // namespace davit::amdgpu
