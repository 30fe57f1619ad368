#include "common/formats/elf_file.h"

#include "common/formats/bytes.h"

namespace davit {
namespace {

template <class Entry>
std::optional<std::vector<Entry>> read_table(std::string_view bytes, uint64_t offset,
                                             uint16_t count, uint16_t entry_size) {
  std::vector<Entry> entries(count);
  if (count == 0)
    return entries;
  const std::optional<std::string_view> table = slice(bytes, offset, count * sizeof(Entry));
  if (!table || entry_size != sizeof(Entry))
    return std::nullopt;
  std::memcpy(entries.data(), table->data(), table->size());
  return entries;
}

/// Cubins have section types of their own for variables that take no room in the file. The
/// first of their own types, that of .nv.info, does have contents.
bool has_contents(const Elf64_Shdr &section) {
  return section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS &&
         section.sh_type <= SHT_LOPROC;
}

} // namespace

bool ElfFile::has_magic(std::string_view bytes) {
  return bytes.starts_with(ELFMAG) && read_at<uint8_t>(bytes, EI_CLASS) == ELFCLASS64;
}

std::optional<ElfFile> ElfFile::read(std::string_view bytes) {
  const auto header = read_at<Elf64_Ehdr>(bytes, 0);
  if (!header || !has_magic(bytes))
    return std::nullopt;
  const auto sections =
      read_table<Elf64_Shdr>(bytes, header->e_shoff, header->e_shnum, header->e_shentsize);
  const auto segments =
      read_table<Elf64_Phdr>(bytes, header->e_phoff, header->e_phnum, header->e_phentsize);
  if (!sections || !segments)
    return std::nullopt;

  ElfFile file;
  file.header_ = *header;
  for (const Elf64_Shdr &section : *sections) {
    const std::optional<std::string_view> contents =
        has_contents(section) ? slice(bytes, section.sh_offset, section.sh_size) : "";
    if (!contents)
      return std::nullopt;
    file.sections_.push_back({section.sh_name, *contents});
  }
  for (const Elf64_Phdr &segment : *segments) {
    const std::optional<std::string_view> contents =
        slice(bytes, segment.p_offset, segment.p_filesz);
    if (!contents)
      return std::nullopt;
    if (segment.p_type == PT_NOTE)
      file.note_segments_.push_back(*contents);
  }
  return file;
}

std::string_view ElfFile::section(std::string_view name) const {
  if (header_.e_shstrndx >= sections_.size())
    return {};
  for (const Section &section : sections_)
    if (string_at(sections_[header_.e_shstrndx].contents, section.name_offset) == name)
      return section.contents;
  return {};
}

std::string_view ElfFile::note(std::string_view owner, uint32_t type) const {
  const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  for (const std::string_view notes : note_segments_)
    for (uint64_t at = 0; const auto note = read_at<Elf64_Nhdr>(notes, at);) {
      const uint64_t name = at + sizeof(Elf64_Nhdr);
      const uint64_t contents = name + padded(note->n_namesz);
      if (note->n_type == type && string_at(notes, name) == owner)
        return slice(notes, contents, note->n_descsz).value_or("");
      at = contents + padded(note->n_descsz);
    }
  return {};
}

} // namespace davit
