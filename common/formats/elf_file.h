// A 64-bit ELF file in memory. Drivers and the dynamic loader trust such a file, so it is checked
// here first.
#pragma once

#include <cstdint>
#include <elf.h>
#include <optional>
#include <string_view>
#include <vector>

namespace davit {

class ElfFile {
public:
  /// Whether `bytes` start as such a file does, whole or not.
  static bool has_magic(std::string_view bytes);
  /// Nothing unless the header, its tables, and the sections and segments all lie within `bytes`,
  /// which must outlive the result.
  static std::optional<ElfFile> read(std::string_view bytes);

  const Elf64_Ehdr &header() const { return header_; }
  /// The contents of the first section of that name. Empty if there is none.
  std::string_view section(std::string_view name) const;
  /// The contents of the first such note in any segment. Empty if there is no whole one.
  std::string_view note(std::string_view owner, uint32_t type) const;

private:
  struct Section {
    uint32_t name_offset;
    std::string_view contents;
  };

  Elf64_Ehdr header_{};
  std::vector<Section> sections_;
  std::vector<std::string_view> note_segments_;
};

} // namespace davit
