#include "common/formats/program_image.h"

#include "common/formats/elf_file.h"

#include <algorithm>
#include <tuple>

namespace davit {
namespace {

constexpr const char *kRebuild = "rebuild the program with davit-cc";

Result<davit_code_format> elf_format(std::string_view bytes) {
  const std::optional<ElfFile> file = ElfFile::read(bytes);
  if (!file)
    return failure("the device image is a truncated ELF file; %s", kRebuild);
  switch (file->header().e_machine) {
  case EM_X86_64:
    return DAVIT_CODE_HOST_ELF;
  case EM_CUDA:
    return DAVIT_CODE_CUBIN;
  case EM_AMDGPU:
    return DAVIT_CODE_AMDGPU_ELF;
  default:
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the device image is for ELF machine %u, which no plugin runs; %s",
                   file->header().e_machine, kRebuild);
  }
}

} // namespace

std::string ProgramImage::target() const {
  if (own)
    return std::string(own->arch);
  if (code.format == DAVIT_CODE_HOST_ELF)
    return "host";
  return code.format == DAVIT_CODE_AMDGPU_ELF ? "an AMD GPU" : "an NVIDIA GPU";
}

Result<ProgramImage> read_program_image(std::string_view bytes) {
  ProgramImage image;
  if (has_image_magic(bytes)) {
    const Image &own = image.own.emplace(DAVIT_UNWRAP(decode_image(bytes)));
    // A device that cannot run one module may run the others, so it is asked about the plainest.
    image.code =
        code_of(*std::ranges::min_element(own.modules, {}, [](const Image::Module &module) {
          return std::tuple(module.needs & DAVIT_DEVICE_FP64,
                            module.needs & DAVIT_DEVICE_NO_GENERIC_POINTERS,
                            module.needs & DAVIT_DEVICE_INT64_ATOMICS, module.needs);
        }));
  } else if (ElfFile::has_magic(bytes)) {
    image.code = {DAVIT_UNWRAP(elf_format(bytes)), bytes.data(), bytes.size()};
  } else if (bytes.starts_with("BC\xC0\xDE")) {
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the device image is LLVM bitcode, and Davit has no JIT; link the program "
                   "without -fopenmp-target-jit");
  } else {
    return failure("the device image is damaged or in an unknown format; %s", kRebuild);
  }
  return image;
}

} // namespace davit
