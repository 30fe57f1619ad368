#include "plugins/amdgpu/target.h"

#include "common/support/text.h"

#include <algorithm>

namespace davit::amdgpu {
namespace {

struct Family {
  std::string_view generic;
  std::string_view members;
};

/// From "AMDGPU Generic Processors" in LLVM's AMDGPU usage guide.
constexpr Family kFamilies[] = {
    {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
    {"gfx9-4-generic", "gfx942 gfx950"},
    {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
    {"gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
    {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
    {"gfx12-generic", "gfx1200 gfx1201"}};

bool is_among(std::string_view processor, std::string_view names) {
  return std::ranges::count(split(names, ' '), processor) > 0;
}

bool covers(std::string_view code, std::string_view gpu) {
  return code == gpu || std::ranges::any_of(kFamilies, [&](const Family &family) {
           return family.generic == code && is_among(gpu, family.members);
         });
}

char sign(bool on) { return on ? '+' : '-'; }

} // namespace

TargetId TargetId::parse(std::string_view text) {
  // A triple may come first. Its last part is empty, or since LLVM 23 "unknown".
  if (const size_t triple_end = text.find("-gfx"); triple_end != std::string_view::npos)
    text.remove_prefix(triple_end + 1);
  const std::vector<std::string_view> parts = split(text, ':');
  TargetId id{.processor = std::string(parts.front())};
  for (const std::string_view feature : parts) {
    if (feature.starts_with("sramecc"))
      id.sramecc = feature.ends_with('+');
    if (feature.starts_with("xnack"))
      id.xnack = feature.ends_with('+');
  }
  return id;
}

Status check_compatible(const TargetId &code, const TargetId &gpu) {
  const char *processor = gpu.processor.c_str();
  if (!covers(code.processor, gpu.processor))
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the code is for %s, but the GPU is a %s; build with --offload-arch=%s",
                   code.processor.c_str(), processor, processor);
  if (code.xnack && code.xnack != gpu.xnack)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the code needs xnack%c, which is not how the GPU runs; set HSA_XNACK=%d, or "
                   "build with --offload-arch=%s",
                   sign(*code.xnack), *code.xnack, processor);
  if (code.sramecc && code.sramecc != gpu.sramecc)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the code needs sramecc%c, which is not how the GPU runs; build with "
                   "--offload-arch=%s",
                   sign(*code.sramecc), processor);
  return {};
}

// On other processors, reading the arguments back does not make sure that they have arrived.
bool wants_arguments_on_device(std::string_view processor, std::string_view forced) {
  if (processor == "gfx90a")
    return forced == "1";
  return forced != "0" && is_among(processor, "gfx940 gfx941 gfx942 gfx950");
}

uint32_t waves_by_registers(std::string_view processor, uint32_t wave_size, uint32_t registers) {
  struct File {
    uint32_t registers;
    uint32_t granule;
  };
  const bool is_rdna = processor.starts_with("gfx1");
  const File file = is_among(processor, "gfx1100 gfx1101 gfx1151 gfx1200 gfx1201") ? File{1536, 24}
                    : is_rdna                                                      ? File{1024, 16}
                    : is_among(processor, "gfx90a gfx940 gfx941 gfx942 gfx950")    ? File{512, 8}
                                                                                   : File{256, 4};
  // RDNA's figures are for 32 lanes.
  const uint32_t needed = std::max(registers, 1U) * (is_rdna ? wave_size / 32 : 1);
  return file.registers / file.granule / ((needed + file.granule - 1) / file.granule);
}

} // namespace davit::amdgpu
