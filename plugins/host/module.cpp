#include "plugins/host/module.h"

#include "common/formats/elf_file.h"
#include "plugins/host/image_file.h"

#include <dlfcn.h>
#include <link.h>
#include <list>
#include <memory>
#include <mutex>

struct davit_module {
  /// Stays open so that debuggers and profilers can read the image's symbols.
  davit::host_plugin::ImageFile file;
  void *library = nullptr;
  std::optional<davit::host_plugin::Libomp> libomp;
  std::mutex mutex;
  std::list<davit_kernel> kernels;

  ~davit_module() {
    if (library)
      dlclose(library);
  }
};

namespace davit::host_plugin {
namespace {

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
  const std::string_view image(static_cast<const char *>(code->bytes), code->size);
  DAVIT_TRY(loaded->file.create(image));
  loaded->library = dlopen(loaded->file.unique_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!loaded->library)
    return failure("the host image does not load: %s", dlerror());
  loaded->libomp = Libomp::of(loaded->library, image);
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
  *kernel = &module->kernels.emplace_back(function, module->libomp ? &*module->libomp : nullptr);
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
