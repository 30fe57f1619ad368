// Executables: places a code object's segments in a GPU's memory, relocates them, lists symbols.
#include "test/drivers/hsa_sim/loader.h"

#include "test/drivers/hsa_sim/runtime.h"

#include <algorithm>
#include <elf.h>
#include <string_view>

namespace davit::sim {
namespace {

struct Reader {
  static constexpr const char *kKind = "code object";
  std::string_view bytes;
  std::string copy; ///< The older interface copies the bytes; a reader only borrows them.
};

struct Symbol {
  static constexpr const char *kKind = "symbol";
  std::string name;
  uint64_t address;
  uint32_t size;
  std::shared_ptr<const LoadedKernel> kernel; ///< Null for a variable.
  bool frozen = false;
};

struct Executable {
  static constexpr const char *kKind = "executable";
  unsigned agent = kCpu;
  bool frozen = false;
  uint64_t borrowed_reader = 0;
  std::shared_ptr<Allocation> memory;
  std::vector<uint64_t> symbols;
};

using Kernels = std::unordered_map<uint64_t, std::shared_ptr<const LoadedKernel>>;

/// Thrown by the loading steps.
struct Refusal {
  hsa_status_t status = HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
};

std::string_view slice(std::string_view file, uint64_t offset, uint64_t size) {
  if (offset > file.size() || size > file.size() - offset)
    throw Refusal{};
  return file.substr(offset, size);
}

template <class T> std::vector<T> array_at(std::string_view file, uint64_t offset, size_t count) {
  const std::string_view bytes = slice(file, offset, count * sizeof(T));
  std::vector<T> items(count);
  bytes.copy(reinterpret_cast<char *>(items.data()), bytes.size());
  return items;
}

template <class T> std::vector<T> entries_of(std::string_view file, const Elf64_Shdr &section) {
  return array_at<T>(file, section.sh_offset, section.sh_size / sizeof(T));
}

/// Like ROCr 5.2, it takes nothing newer than version 5.
void check_target(const Elf64_Ehdr &header) {
  constexpr unsigned kGfx90a = 0x3f;
  constexpr unsigned kOff = 2;
  constexpr unsigned kOn = 3;
  const unsigned version = header.e_ident[EI_ABIVERSION] + 2;
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_AMDGPU ||
      header.e_type != ET_DYN || version < 4 || version > 5)
    throw Refusal{};
  const unsigned xnack = header.e_flags >> 8 & 3;
  const unsigned sramecc = header.e_flags >> 10 & 3;
  if ((header.e_flags & 0xff) != kGfx90a || xnack == (xnack_enabled() ? kOff : kOn) ||
      sramecc == kOff)
    throw Refusal{HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS};
}

class Loading {
public:
  Loading(Executable &executable, std::string_view file) : executable_(executable), file_(file) {}

  void run() {
    const Elf64_Ehdr header = array_at<Elf64_Ehdr>(file_, 0, 1)[0];
    check_target(header);
    place(array_at<Elf64_Phdr>(file_, header.e_phoff, header.e_phnum));
    const auto sections = array_at<Elf64_Shdr>(file_, header.e_shoff, header.e_shnum);
    const auto table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
    if (table == sections.end() || table->sh_link >= sections.size())
      throw Refusal{};
    const auto symbols = entries_of<Elf64_Sym>(file_, *table);
    for (const Elf64_Shdr &section : sections)
      if (section.sh_type == SHT_RELA && section.sh_flags & SHF_ALLOC)
        for (const Elf64_Rela &relocation : entries_of<Elf64_Rela>(file_, section))
          relocate(relocation, symbols);
    const Elf64_Shdr &strings = sections[table->sh_link];
    const std::string names(slice(file_, strings.sh_offset, strings.sh_size));
    for (const Elf64_Sym &symbol : symbols)
      if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_name < names.size())
        publish(&names[symbol.st_name], symbol);
  }

private:
  uint8_t *bytes_at(uint64_t offset, size_t size) const {
    const Allocation &memory = *executable_.memory;
    if (offset > memory.size || size > memory.size - offset)
      throw Refusal{};
    return memory.bytes + offset;
  }

  void place(std::vector<Elf64_Phdr> segments) {
    std::erase_if(segments, [](const Elf64_Phdr &segment) { return segment.p_type != PT_LOAD; });
    if (segments.empty())
      throw Refusal{};
    const uint64_t size = segments.back().p_vaddr + segments.back().p_memsz;
    if (size >> 32 != 0)
      throw Refusal{HSA_STATUS_ERROR_OUT_OF_RESOURCES};
    executable_.memory = allocate(Allocation::Kind::Internal, executable_.agent, size);
    base_ = executable_.memory->address;
    for (const Elf64_Phdr &segment : segments) {
      const std::span bytes(bytes_at(segment.p_vaddr, segment.p_filesz), segment.p_filesz);
      std::ranges::copy(slice(file_, segment.p_offset, segment.p_filesz), bytes.begin());
      if (segment.p_flags & PF_X)
        program_ = std::make_shared<Program>(base_ + segment.p_vaddr, bytes);
    }
  }

  void relocate(const Elf64_Rela &relocation, const std::vector<Elf64_Sym> &symbols) const {
    constexpr unsigned kAbsolute64 = 3;
    constexpr unsigned kRelative64 = 13;
    const size_t type = ELF64_R_TYPE(relocation.r_info);
    const size_t index = ELF64_R_SYM(relocation.r_info);
    if ((type != kAbsolute64 && type != kRelative64) || index >= symbols.size())
      throw Refusal{};
    if (type == kAbsolute64 && symbols[index].st_shndx == SHN_UNDEF)
      throw Refusal{HSA_STATUS_ERROR_VARIABLE_UNDEFINED};
    const uint64_t value = base_ + symbols[index].st_value + relocation.r_addend;
    std::memcpy(bytes_at(relocation.r_offset, sizeof value), &value, sizeof value);
  }

  void publish(const std::string &name, const Elf64_Sym &entry) const {
    auto symbol = std::make_shared<Symbol>(name, base_ + entry.st_value, uint32_t(entry.st_size));
    if (name.ends_with(".kd")) {
      LoadedKernel kernel{
          name.substr(0, name.size() - 3), executable_.agent, {}, program_, executable_.memory};
      std::memcpy(&kernel.descriptor, bytes_at(entry.st_value, 64), sizeof kernel.descriptor);
      symbol->kernel = std::make_shared<LoadedKernel>(std::move(kernel));
    }
    executable_.symbols.push_back(live<Symbol>().add(symbol));
  }

  Executable &executable_;
  std::string_view file_;
  uint64_t base_ = 0;
  std::shared_ptr<Program> program_;
};

hsa_status_t load(Executable &executable, hsa_agent_t agent, const Reader &reader) {
  if (executable.frozen)
    return HSA_STATUS_ERROR_FROZEN_EXECUTABLE;
  if (executable.memory || agent_number(agent) == kCpu)
    fatal("an executable takes one code object here, for a GPU");
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  executable.agent = agent_number(agent);
  try {
    Loading(executable, reader.bytes).run();
  } catch (const Refusal &refusal) {
    return refusal.status;
  }
  note("loaded code on GPU %u", executable.agent - 1);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t create_reader(const void *bytes, size_t size, bool copies, uint64_t &handle) {
  if (!bytes || size == 0)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  auto reader = std::make_shared<Reader>(std::string_view(static_cast<const char *>(bytes), size));
  if (copies)
    reader->bytes = reader->copy = reader->bytes;
  handle = live<Reader>().add(reader);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t kernel_info(const Symbol &symbol, hsa_executable_symbol_info_t attribute, void *out) {
  const KernelDescriptor &descriptor = symbol.kernel->descriptor;
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    return answer<uint64_t>(out, symbol.frozen ? symbol.address : 0);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
    return answer(out, descriptor.kernarg_size);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
    return answer(out, descriptor.group_segment_size);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
    return answer(out, descriptor.private_segment_size);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
    return answer<bool>(out, descriptor.properties >> 11 & 1);
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

} // namespace

std::shared_ptr<const LoadedKernel> kernel_at(uint64_t kernel_object) {
  const auto found = immortal<Kernels>().find(kernel_object);
  return found == immortal<Kernels>().end() ? nullptr : found->second;
}

void shut_down_loader(Leaks &leaks) {
  leaks.add<Reader>();
  leaks.add<Executable>();
}

} // namespace davit::sim

using namespace davit::sim;

hsa_status_t hsa_code_object_reader_create_from_memory(const void *code_object, size_t size,
                                                       hsa_code_object_reader_t *reader) {
  const Lock lock = enter();
  return create_reader(code_object, size, false, reader->handle);
}

hsa_status_t hsa_code_object_deserialize(void *serialized, size_t size, const char *,
                                         hsa_code_object_t *code_object) {
  const Lock lock = enter();
  return create_reader(serialized, size, true, code_object->handle);
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader) {
  const Lock lock = enter();
  for (const auto &[handle, executable] : live<Executable>().all())
    if (executable->borrowed_reader == reader.handle)
      fatal("a code object reader is destroyed before its executable");
  live<Reader>().remove(reader.handle);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_code_object_destroy(hsa_code_object_t code_object) {
  return hsa_code_object_reader_destroy({code_object.handle});
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t, hsa_default_float_rounding_mode_t rounding,
                                       const char *, hsa_executable_t *executable) {
  const Lock lock = enter();
  if (rounding == HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT)
    fatal("an executable's rounding mode must be near or zero");
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  executable->handle = live<Executable>().add(std::make_shared<Executable>());
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create(hsa_profile_t profile, hsa_executable_state_t,
                                   const char *options, hsa_executable_t *executable) {
  return hsa_executable_create_alt(profile, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, options,
                                   executable);
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t executable, hsa_agent_t agent,
                                                   hsa_code_object_reader_t reader, const char *,
                                                   hsa_loaded_code_object_t *) {
  const Lock lock = enter();
  Executable &target = *live<Executable>().at(executable.handle);
  target.borrowed_reader = reader.handle;
  return load(target, agent, *live<Reader>().at(reader.handle));
}

hsa_status_t hsa_executable_load_code_object(hsa_executable_t executable, hsa_agent_t agent,
                                             hsa_code_object_t code_object, const char *) {
  const Lock lock = enter();
  return load(*live<Executable>().at(executable.handle), agent,
              *live<Reader>().at(code_object.handle));
}

hsa_status_t hsa_executable_freeze(hsa_executable_t executable, const char *) {
  const Lock lock = enter();
  Executable &target = *live<Executable>().at(executable.handle);
  if (target.frozen)
    return HSA_STATUS_ERROR_FROZEN_EXECUTABLE;
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  target.frozen = true;
  for (const uint64_t handle : target.symbols) {
    Symbol &symbol = *live<Symbol>().at(handle);
    symbol.frozen = true;
    if (symbol.kernel)
      immortal<Kernels>()[symbol.address] = symbol.kernel;
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_validate(hsa_executable_t executable, uint32_t *result) {
  const Lock lock = enter();
  return answer<uint32_t>(result, live<Executable>().at(executable.handle)->memory ? 0 : 1);
}

hsa_status_t hsa_executable_destroy(hsa_executable_t executable) {
  const Lock lock = enter();
  const std::shared_ptr<Executable> target = live<Executable>().remove(executable.handle);
  for (const uint64_t handle : target->symbols) {
    const std::shared_ptr<Symbol> symbol = live<Symbol>().remove(handle);
    immortal<Kernels>().erase(symbol->address);
    if (symbol->kernel && symbol->kernel.use_count() > 1)
      fatal("an executable is destroyed while %s runs", symbol->kernel->name.c_str());
  }
  if (target->memory)
    release(*target->memory);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char *symbol_name,
                                               const hsa_agent_t *agent,
                                               hsa_executable_symbol_t *symbol) {
  const Lock lock = enter();
  const Executable &target = *live<Executable>().at(executable.handle);
  if (agent && agent_number(*agent) == target.agent)
    for (const uint64_t handle : target.symbols)
      if (live<Symbol>().at(handle)->name == symbol_name)
        return answer(symbol, handle);
  return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
}

hsa_status_t hsa_executable_iterate_symbols(
    hsa_executable_t executable,
    hsa_status_t (*callback)(hsa_executable_t, hsa_executable_symbol_t, void *), void *data) {
  Lock lock = enter();
  const std::vector<uint64_t> symbols = live<Executable>().at(executable.handle)->symbols;
  lock.unlock();
  return iterate(symbols, [&](uint64_t handle) { return callback(executable, {handle}, data); });
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t executable_symbol,
                                            hsa_executable_symbol_info_t attribute, void *value) {
  const Lock lock = enter();
  const Symbol &symbol = *live<Symbol>().at(executable_symbol.handle);
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
    return answer(value, symbol.kernel ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
  case HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH:
    return answer<uint32_t>(value, symbol.name.size());
  case HSA_EXECUTABLE_SYMBOL_INFO_NAME:
    symbol.name.copy(static_cast<char *>(value), symbol.name.size());
    return HSA_STATUS_SUCCESS;
  case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
    return answer<uint64_t>(value, symbol.frozen ? symbol.address : 0);
  case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
    return answer(value, symbol.size);
  default:
    return symbol.kernel ? kernel_info(symbol, attribute, value)
                         : HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}
