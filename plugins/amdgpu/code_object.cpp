#include "plugins/amdgpu/code_object.h"

#include "common/formats/elf_file.h"

#include <algorithm>

namespace davit::amdgpu {
namespace {

/// Reads MessagePack. After malformed input it yields zeros and empty things, and `failed` is set.
class Unpacker {
public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  bool failed() const { return failed_; }
  uint32_t number() { return uint32_t(expect(Type::Number)); }
  std::string_view text() { return take(expect(Type::Text)); }

  template <class Body> void for_each_item(Body body) {
    for (uint64_t left = expect(Type::Array); left > 0 && !failed_; --left)
      body();
  }

  /// `body` gets each key, and must read or skip its value.
  template <class Body> void for_each_entry(Body body) {
    for (uint64_t left = expect(Type::Map); left > 0 && !failed_; --left)
      body(text());
  }

  void skip() {
    for (uint64_t left = 1; left > 0 && !failed_; --left) {
      const Head head = next();
      if (head.type == Type::Text)
        take(head.value);
      left += head.type == Type::Array ? head.value : head.type == Type::Map ? 2 * head.value : 0;
    }
  }

private:
  enum class Type : uint8_t { Number, Text, Array, Map, Other };
  struct Head {
    Type type;
    uint64_t value; ///< The number, or the length.
  };

  std::string_view take(uint64_t size) {
    failed_ |= size > rest_.size();
    const std::string_view taken = rest_.substr(0, failed_ ? 0 : size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  uint64_t big_endian(unsigned size) {
    uint64_t value = 0;
    for (const char byte : take(size))
      value = value << 8 | uint8_t(byte);
    return value;
  }

  Head next() {
    const uint64_t tag = big_endian(1);
    const auto sized = [&](Type type, unsigned first_tag, unsigned first_size) {
      return Head{type, big_endian(first_size << (tag - first_tag))};
    };
    switch (tag) {
    case 0x00 ... 0x7f:
      return {Type::Number, tag};
    case 0x80 ... 0x8f:
      return {Type::Map, tag % 16};
    case 0x90 ... 0x9f:
      return {Type::Array, tag % 16};
    case 0xa0 ... 0xbf:
      return {Type::Text, tag % 32};
    case 0xc2 ... 0xc3: // false and true
      return {Type::Number, tag % 2};
    case 0xc4 ... 0xc6:
      return sized(Type::Text, 0xc4, 1);
    case 0xca ... 0xcb:
      return sized(Type::Other, 0xca, 4);
    case 0xcc ... 0xcf:
      return sized(Type::Number, 0xcc, 1);
    case 0xd0 ... 0xd3:
      return sized(Type::Other, 0xd0, 1);
    case 0xd9 ... 0xdb:
      return sized(Type::Text, 0xd9, 1);
    case 0xdc ... 0xdd:
      return sized(Type::Array, 0xdc, 2);
    case 0xde ... 0xdf:
      return sized(Type::Map, 0xde, 2);
    default: // nil and small negative numbers have no payload; extensions do not occur.
      failed_ |= tag != 0xc0 && tag < 0xe0;
      return {Type::Other, 0};
    }
  }

  uint64_t expect(Type type) {
    const Head head = next();
    failed_ |= head.type != type || head.value > UINT32_MAX;
    return failed_ ? 0 : head.value;
  }

  std::string_view rest_;
  bool failed_ = false;
};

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

constexpr std::pair<std::string_view, uint32_t KernelMetadata::*> kNumbers[] = {
    {".kernarg_segment_size", &KernelMetadata::argument_bytes},
    {".group_segment_fixed_size", &KernelMetadata::group_memory_bytes},
    {".private_segment_fixed_size", &KernelMetadata::private_bytes},
    {".max_flat_workgroup_size", &KernelMetadata::max_group_size},
    {".wavefront_size", &KernelMetadata::wave_size},
    {".vgpr_count", &KernelMetadata::vector_registers}};

void read_argument(Unpacker &in, KernelMetadata &kernel) {
  ArgumentSlot slot;
  std::string_view kind;
  in.for_each_entry([&](std::string_view key) {
    if (key == ".offset")
      slot.offset = in.number();
    else if (key == ".size")
      slot.size = in.number();
    else if (key == ".value_kind")
      kind = in.text();
    else
      in.skip();
  });
  const auto *hidden = std::ranges::find(kHiddenKinds, kind, &HiddenKind::name);
  if (hidden != std::end(kHiddenKinds))
    kernel.hidden.push_back({slot, hidden->value, hidden->dimension});
  else if (!kind.starts_with("hidden_"))
    kernel.arguments.push_back(slot);
}

KernelMetadata read_kernel(Unpacker &in) {
  KernelMetadata kernel;
  in.for_each_entry([&](std::string_view key) {
    const auto *number = std::ranges::find(kNumbers, key, [](auto &entry) { return entry.first; });
    if (number != std::end(kNumbers))
      kernel.*number->second = in.number();
    else if (key == ".name")
      kernel.name = in.text();
    else if (key == ".symbol")
      kernel.symbol = in.text();
    else if (key == ".uses_dynamic_stack")
      kernel.dynamic_stack = in.number() != 0;
    else if (key == ".args")
      in.for_each_item([&] { read_argument(in, kernel); });
    else
      in.skip();
  });
  return kernel;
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
  Unpacker in(file->note("AMDGPU", kMetadataNote));
  in.for_each_entry([&](std::string_view key) {
    if (key == "amdhsa.target")
      object.target = TargetId::parse(in.text());
    else if (key == "amdhsa.kernels")
      in.for_each_item([&] { object.kernels.push_back(read_kernel(in)); });
    else
      in.skip();
  });
  if (in.failed() || object.target.processor.empty() ||
      !std::ranges::all_of(object.kernels, is_consistent))
    return damaged("its metadata is missing or malformed");
  return object;
}

} // namespace davit::amdgpu
