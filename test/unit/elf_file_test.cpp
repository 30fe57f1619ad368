#include "common/formats/elf_file.h"

#include <gtest/gtest.h>

#include <cstddef>

namespace davit {
namespace {

/// A file with a table of names, a section ".data", and a segment that holds one note.
struct Sample {
  Elf64_Ehdr header{.e_ident = ELFMAG "\2",
                    .e_phoff = offsetof(Sample, segment),
                    .e_shoff = offsetof(Sample, names_section),
                    .e_phentsize = sizeof(Elf64_Phdr),
                    .e_phnum = 1,
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = 2};
  Elf64_Phdr segment{.p_type = PT_NOTE, .p_offset = offsetof(Sample, note), .p_filesz = 24};
  Elf64_Shdr names_section{
      .sh_type = SHT_STRTAB, .sh_offset = offsetof(Sample, names), .sh_size = 8};
  Elf64_Shdr data_section{
      .sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = offsetof(Sample, data), .sh_size = 3};
  char names[8] = "\0.data";
  char data[8] = "abc";
  Elf64_Nhdr note{.n_namesz = 6, .n_descsz = 2, .n_type = 32};
  char note_owner[8] = "Owner";
  char note_contents[4] = "hi";

  std::optional<ElfFile> read(size_t size = sizeof(Sample)) const {
    return ElfFile::read({reinterpret_cast<const char *>(this), size});
  }
};

TEST(ElfFile, FindsSectionsAndNotes) {
  const Sample sample;
  const ElfFile file = sample.read().value();
  EXPECT_EQ(file.section(".data"), "abc");
  EXPECT_EQ(file.section(".dat"), "");
  EXPECT_EQ(file.note("Owner", 32), "hi");
  EXPECT_EQ(file.note("Owner", 31), "");
  EXPECT_EQ(file.note("Own", 32), "");
}

TEST(ElfFile, RefusesEveryTruncation) {
  for (size_t size = 0; size < sizeof(Sample); ++size)
    EXPECT_FALSE(Sample().read(size)) << size;
}

TEST(ElfFile, RefusesContentsOutsideTheFile) {
  Sample sample;
  sample.data_section.sh_offset = UINT64_MAX;
  EXPECT_FALSE(sample.read());
  for (const uint32_t type_without_contents : {SHT_NOBITS, SHT_LOPROC + 7}) {
    sample.data_section.sh_type = type_without_contents;
    EXPECT_TRUE(sample.read());
  }
}

TEST(ElfFile, DamagedNamesAndNotesAreNotFound) {
  Sample sample;
  sample.data_section.sh_name = 1000;
  sample.note.n_descsz = 5;
  EXPECT_EQ(sample.read().value().section(".data"), "");
  EXPECT_EQ(sample.read().value().note("Owner", 32), "");
  sample.header.e_shstrndx = 2;
  EXPECT_EQ(sample.read().value().section(".data"), "");
}

} // namespace
} // namespace davit
