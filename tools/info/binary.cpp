#include "tools/info/binary.h"

#include "common/formats/bytes.h"
#include "common/formats/elf_file.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace davit {
namespace {

// LLVM's offload binary, in version 1 or 2. Offsets count from the start of the header.
constexpr std::string_view kOffloadMagic = "\x10\xFF\x10\xAD";
struct OffloadHeader {
  uint32_t magic, version;
  uint64_t size, entry_offset;
  uint64_t entry_count; ///< In version 1, which has one entry, its size.
};
struct OffloadEntry {
  uint16_t image_kind, offload_kind;
  uint32_t flags;
  uint64_t strings_offset, string_count, image_offset, image_size;
};
struct OffloadString {
  uint64_t key_offset, value_offset; ///< Since version 2, the value's size follows.
};

template <class T> Result<T> required(std::optional<T> part) {
  if (!part)
    return failure("the file is truncated or damaged; build or copy it again");
  return std::move(*part);
}

Result<std::string_view> map_file(const std::string &path) {
  const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0)
    return failure("%s", std::strerror(errno));
  struct stat facts{};
  fstat(file, &facts);
  void *bytes = mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (bytes == MAP_FAILED)
    return std::string_view();
  return std::string_view(static_cast<const char *>(bytes), facts.st_size);
}

Result<std::string_view> offloading_section(std::string_view bytes) {
  if (!ElfFile::has_magic(bytes))
    return failure("this is not a 64-bit ELF file; name a program or a shared library");
  const ElfFile file = DAVIT_UNWRAP(required(ElfFile::read(bytes)));
  if (file.header().e_type == ET_REL)
    return failure("this is an object file, whose device code is not linked yet; name the program");
  return file.section(".llvm.offloading");
}

Result<EmbeddedImage> read_entry(std::string_view binary, uint64_t offset, uint32_t version) {
  const size_t string_bytes = sizeof(OffloadString) + (version > 1 ? sizeof(uint64_t) : 0);
  const auto entry = DAVIT_UNWRAP(required(read_at<OffloadEntry>(binary, offset)));
  EmbeddedImage image{
      .bytes = DAVIT_UNWRAP(required(slice(binary, entry.image_offset, entry.image_size)))};
  for (uint64_t i = 0; i < entry.string_count; ++i) {
    const auto string = DAVIT_UNWRAP(
        required(read_at<OffloadString>(binary, entry.strings_offset + i * string_bytes)));
    const std::string_view key = string_at(binary, string.key_offset);
    if (key == "triple" || key == "arch")
      (key == "arch" ? image.arch : image.triple) = string_at(binary, string.value_offset);
  }
  return image;
}

} // namespace

Result<std::vector<EmbeddedImage>> read_embedded_images(const std::string &path) {
  const std::string_view file = DAVIT_UNWRAP(map_file(path));
  const std::string_view section = DAVIT_UNWRAP(offloading_section(file));
  std::vector<EmbeddedImage> images;
  for (size_t start = 0; (start = section.find(kOffloadMagic, start)) != std::string_view::npos;) {
    const auto header = DAVIT_UNWRAP(required(read_at<OffloadHeader>(section, start)));
    if (header.version != 1 && header.version != 2)
      return failure("its images are in version %u of LLVM's container, and Davit reads 1 and 2; "
                     "rebuild it with davit-cc",
                     header.version);
    const std::string_view binary = DAVIT_UNWRAP(required(slice(section, start, header.size)));
    for (uint64_t i = 0; i < (header.version == 1 ? 1 : header.entry_count); ++i)
      images.push_back(DAVIT_UNWRAP(
          read_entry(binary, header.entry_offset + i * sizeof(OffloadEntry), header.version)));
    start += binary.size();
  }
  return images;
}

} // namespace davit
