#include "plugins/host/module.h"

#include "common/formats/elf_file.h"
#include "common/plugin_sdk/driver.h"
#include "common/support/files.h"
#include "common/support/text.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <list>
#include <memory>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

struct davit_module {
  /// Stays open so that debuggers and profilers can read the image's symbols.
  int file = -1;
  void *library = nullptr;
  int (*nesting_level)() = nullptr;
  std::mutex mutex;
  std::list<davit_kernel> kernels;

  ~davit_module() {
    if (library)
      dlclose(library);
    if (file >= 0)
      close(file);
  }
};

namespace davit::host_plugin {
namespace {

/// dlopen takes an already loaded library of the same name for the one asked for, and descriptor
/// numbers repeat. So the path spells a serial number in components that change nothing.
std::string unique_path(int file) {
  static constinit std::atomic<uint64_t> loads = 0;
  // A debugger would take "self" to mean itself, and getpid can differ from the number in /proc.
  char process[32] = {};
  const bool has_number = readlink("/proc/self", process, sizeof process - 1) > 0;
  std::string path = formatted("/proc/%s/fd/", has_number ? process : "self");
  for (uint64_t serial = loads++; serial != 0; serial >>= 1)
    path += serial & 1 ? "./" : "/";
  return path + std::to_string(file);
}

bool may_call_libomp(std::string_view image) {
  return std::ranges::any_of(std::array{"__kmpc_", "omp_get_", "omp_in_", "omp_set_"},
                             [&](const char *start) { return image.find(start) != image.npos; });
}

/// dlsym also searches the libraries that the image depends on, which are not device code.
Result<void *> find_own_symbol(const davit_module &module, const char *name) {
  void *address = dlsym(module.library, name);
  void *own = nullptr;
  dlinfo(module.library, RTLD_DI_LINKMAP, &own);
  Dl_info place;
  void *found_in = nullptr;
  if (!address || !dladdr1(address, &place, &found_in, RTLD_DL_LINKMAP) || found_in != own)
    return failure(DAVIT_ERROR_NOT_FOUND, "the host image has no symbol %s", name);
  return address;
}

} // namespace

Status device_accepts(uint32_t /*index*/, const davit_code *code) {
  const std::string_view bytes(static_cast<const char *>(code->bytes), code->size);
  if (code->format == DAVIT_CODE_HOST_ELF && ElfFile::has_magic(bytes)) {
    // The dynamic loader would die of SIGBUS on a segment that the file does not hold.
    const std::optional<ElfFile> file = ElfFile::read(bytes);
    if (!file)
      return failure("the host image is truncated; rebuild the program");
    if (file->header().e_machine == EM_X86_64 && file->header().e_type == ET_DYN)
      return {};
  }
  return failure(DAVIT_ERROR_UNSUPPORTED, "the host device runs only x86-64 shared libraries; "
                                          "build with --offload-arch=host");
}

Status module_load(davit_device * /*device*/, const davit_code *code, davit_module **module) {
  DAVIT_TRY(device_accepts(0, code));
  auto loaded = std::make_unique<davit_module>();
  loaded->file = memfd_create("davit-host-image", MFD_CLOEXEC);
  if (loaded->file < 0)
    return driver_failure(DAVIT_ERROR_FAILED, "memfd_create", errno, strerror(errno));
  const std::string_view image(static_cast<const char *>(code->bytes), code->size);
  if (!write_all(loaded->file, image))
    return driver_failure(DAVIT_ERROR_FAILED, "write", errno, strerror(errno));
  loaded->library = dlopen(unique_path(loaded->file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!loaded->library)
    return failure("the host image does not load: %s", dlerror());
  if (may_call_libomp(image))
    loaded->nesting_level = reinterpret_cast<int (*)()>(dlsym(loaded->library, "omp_get_level"));
  *module = loaded.release();
  return {};
}

Status module_unload(davit_module *module) {
  delete module;
  return {};
}

Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info) {
  void *function = DAVIT_UNWRAP(find_own_symbol(*module, name));
  const std::lock_guard lock(module->mutex);
  *kernel = &module->kernels.emplace_back(function, module->nesting_level);
  info->max_group_size = 1;
  return {};
}

Status module_variable(davit_module *module, const char *name, void **address, size_t *size) {
  *address = DAVIT_UNWRAP(find_own_symbol(*module, name));
  Dl_info place;
  void *symbol = nullptr;
  dladdr1(*address, &place, &symbol, RTLD_DL_SYMENT);
  *size = symbol ? static_cast<const Elf64_Sym *>(symbol)->st_size : 0;
  return {};
}

} // namespace davit::host_plugin
