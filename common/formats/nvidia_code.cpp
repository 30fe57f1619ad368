#include "common/formats/nvidia_code.h"

#include "common/formats/elf_file.h"
#include "common/support/text.h"

#include <charconv>

namespace davit {
namespace {

struct Target {
  enum class Reach : uint8_t { AnyNewer, SameMajor, Exact };
  uint32_t sm = 0;
  Reach reach = Reach::AnyNewer;
};

Result<Target> ptx_target(std::string_view text) {
  if (text.ends_with('\0')) {
    constexpr std::string_view kDirective = ".target";
    for (std::string_view rest = text; !rest.empty();) {
      const size_t length = std::min(rest.find('\n'), rest.size() - 1) + 1;
      const std::string_view line = trimmed(rest.substr(0, length));
      rest.remove_prefix(length);
      const size_t name = line.find("sm_");
      if (!line.starts_with(kDirective) || name == std::string_view::npos)
        continue;
      Target target;
      // The final NUL makes the suffix safe to read.
      const char suffix = *std::from_chars(line.begin() + name + 3, line.end(), target.sm).ptr;
      if (suffix == 'a' || suffix == 'f')
        target.reach = suffix == 'a' ? Target::Reach::Exact : Target::Reach::SameMajor;
      return target;
    }
  }
  return failure("the device code is not valid PTX; rebuild the program");
}

Result<Target> cubin_target(std::string_view bytes) {
  // The driver takes a cubin without its size, so all of it must be there.
  const std::optional<ElfFile> file = ElfFile::read(bytes);
  if (!file || file->header().e_machine != EM_CUDA)
    return failure("the device code is not a whole cubin; rebuild the program");
  const Elf64_Ehdr &header = file->header();
  // Version 8 of the format moved the architecture up by a byte.
  const unsigned shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
  return Target{header.e_flags >> shift & 0xff, Target::Reach::SameMajor};
}

} // namespace

Status nvidia_accepts(const davit_code &code, uint32_t sm) {
  const std::string_view bytes(static_cast<const char *>(code.bytes), code.size);
  if (code.format != DAVIT_CODE_PTX && code.format != DAVIT_CODE_CUBIN)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the code is not for an NVIDIA GPU; build with --offload-arch=sm_%u", sm);
  const Target target =
      DAVIT_UNWRAP(code.format == DAVIT_CODE_PTX ? ptx_target(bytes) : cubin_target(bytes));
  const bool reaches = target.reach == Target::Reach::AnyNewer ||
                       (target.reach == Target::Reach::SameMajor && target.sm / 10 == sm / 10);
  if (target.sm == sm || (target.sm < sm && reaches))
    return {};
  return failure(DAVIT_ERROR_UNSUPPORTED,
                 "the code is for sm_%u, but the GPU is sm_%u; build with --offload-arch=sm_%u",
                 target.sm, sm, sm);
}

} // namespace davit
