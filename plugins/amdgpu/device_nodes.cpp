#include "plugins/amdgpu/device_nodes.h"

#include "common/support/files.h"
#include "common/support/text.h"

#include <cerrno>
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

} // namespace davit::amdgpu
