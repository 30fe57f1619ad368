#include "plugins/amdgpu/code_object.h"

#include "common/formats/elf_file.h"

#include <algorithm>
#include <map>
#include <msgpack.hpp>

namespace davit::amdgpu {
namespace {

using Fields = std::map<std::string_view, msgpack::object>;
using Records = std::vector<Fields>;

constexpr uint32_t kMetadataNote = 32;

struct HiddenKind {
  std::string_view name;
  Hidden value;
  uint8_t dimension;
};

constexpr HiddenKind kHiddenKinds[] = {{"hidden_block_count_x", Hidden::GroupCount, 0},
                                       {"hidden_block_count_y", Hidden::GroupCount, 1},
                                       {"hidden_block_count_z", Hidden::GroupCount, 2},
                                       {"hidden_group_size_x", Hidden::GroupSize, 0},
                                       {"hidden_group_size_y", Hidden::GroupSize, 1},
                                       {"hidden_group_size_z", Hidden::GroupSize, 2},
                                       {"hidden_grid_dims", Hidden::GridDimensions, 0},
                                       {"hidden_dynamic_lds_size", Hidden::DynamicGroupMemory, 0},
                                       {"hidden_queue_ptr", Hidden::QueueAddress, 0}};

/// Zero or empty if the field is absent.
template <class T> T field(const Fields &fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? T{} : found->second.as<T>();
}

void add_argument(const Fields &fields, KernelMetadata &kernel) {
  const ArgumentSlot slot{field<uint32_t>(fields, ".offset"), field<uint32_t>(fields, ".size")};
  const auto kind = field<std::string_view>(fields, ".value_kind");
  const auto *hidden = std::ranges::find(kHiddenKinds, kind, &HiddenKind::name);
  if (hidden != std::end(kHiddenKinds))
    kernel.hidden.push_back({slot, hidden->value, hidden->dimension});
  else if (!kind.starts_with("hidden_"))
    kernel.arguments.push_back(slot);
}

KernelMetadata read_kernel(const Fields &fields) {
  KernelMetadata kernel{.name = field<std::string>(fields, ".name"),
                        .symbol = field<std::string>(fields, ".symbol"),
                        .argument_bytes = field<uint32_t>(fields, ".kernarg_segment_size"),
                        .group_memory_bytes = field<uint32_t>(fields, ".group_segment_fixed_size"),
                        .private_bytes = field<uint32_t>(fields, ".private_segment_fixed_size"),
                        .max_group_size = field<uint32_t>(fields, ".max_flat_workgroup_size"),
                        .wave_size = field<uint32_t>(fields, ".wavefront_size"),
                        .vector_registers = field<uint32_t>(fields, ".vgpr_count"),
                        .dynamic_stack = field<bool>(fields, ".uses_dynamic_stack")};
  for (const Fields &argument : field<Records>(fields, ".args"))
    add_argument(argument, kernel);
  return kernel;
}

/// False if it is malformed. The library says so by an exception, which must not leave this file.
bool read_metadata(std::string_view bytes, CodeObject &object) try {
  // So that a damaged length cannot ask for gigabytes.
  const msgpack::unpack_limit limit(/*array=*/bytes.size(), /*map=*/bytes.size());
  const msgpack::object_handle root =
      msgpack::unpack(bytes.data(), bytes.size(), nullptr, nullptr, limit);
  const auto fields = root->as<Fields>();
  object.target = TargetId::parse(field<std::string_view>(fields, "amdhsa.target"));
  for (const Fields &kernel : field<Records>(fields, "amdhsa.kernels"))
    object.kernels.push_back(read_kernel(kernel));
  return true;
} catch (const std::exception &) {
  return false;
}

bool is_consistent(const KernelMetadata &kernel) {
  const auto fits = [&](const ArgumentSlot &slot) {
    return uint64_t{slot.offset} + slot.size <= kernel.argument_bytes;
  };
  return (kernel.wave_size == 32 || kernel.wave_size == 64) && kernel.max_group_size > 0 &&
         kernel.vector_registers <= 1024 && std::ranges::all_of(kernel.arguments, fits) &&
         std::ranges::all_of(kernel.hidden, [&](const HiddenArgument &hidden) {
           return fits(hidden.slot) && hidden.slot.size <= 8;
         });
}

Status damaged(const char *what) {
  return failure("the AMD GPU code object is damaged (%s); rebuild the program", what);
}

} // namespace

Result<CodeObject> read_code_object(std::string_view bytes) {
  const std::optional<ElfFile> file = ElfFile::read(bytes);
  if (!file)
    return damaged("it is not a whole ELF file");
  const Elf64_Ehdr &header = file->header();
  if (header.e_machine != EM_AMDGPU || header.e_type != ET_DYN)
    return damaged("it is not a linked AMDGPU ELF file");
  CodeObject object{.version = header.e_ident[EI_ABIVERSION] + 2U};
  if (object.version < 4 || object.version > 6)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "code object version %u is not supported; build with -mcode-object-version=5",
                   object.version);
  if (!read_metadata(file->note("AMDGPU", kMetadataNote), object) ||
      object.target.processor.empty() || !std::ranges::all_of(object.kernels, is_consistent))
    return damaged("its metadata is missing or malformed");
  return object;
}

} // namespace davit::amdgpu
