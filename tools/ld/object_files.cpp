#include "tools/ld/object_files.h"

#include "common/formats/image.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Object/OffloadBinary.h>

using namespace llvm;
using namespace llvm::object;

namespace davit::ld {
namespace {

MemoryBufferRef buffer_of(std::string_view bytes) { return {bytes, ""}; }

std::vector<Object> members_of(const Archive &archive) {
  std::vector<Object> members;
  Error error = Error::success();
  for (const Archive::Child &child : archive.children(error)) {
    const std::optional<StringRef> name = expectedToOptional(child.getName());
    const std::optional<StringRef> bytes = expectedToOptional(child.getBuffer());
    if (name && bytes)
      members.push_back(
          {name->str(),
           archive.isThin() ? expectedToOptional(child.getFullName()).value_or("") : "", *bytes});
  }
  consumeError(std::move(error));
  return members;
}

template <class Visitor> void for_each_symbol(std::string_view bytes, bool dynamic, Visitor visit) {
  const file_magic magic = identify_magic(bytes);
  LLVMContext context;
  const auto file =
      expectedToOptional(SymbolicFile::createSymbolicFile(buffer_of(bytes), magic, &context));
  if (!file)
    return;
  const auto visit_all = [&](auto symbols) {
    for (const BasicSymbolRef &symbol : symbols) {
      std::string name;
      raw_string_ostream stream(name);
      consumeError(symbol.printName(stream));
      visit(name, expectedToOptional(symbol.getFlags()).value_or(0));
    }
  };
  if (dynamic)
    visit_all(cast<ELFObjectFileBase>(**file).getDynamicSymbolIterators());
  else
    visit_all((*file)->symbols());
}

} // namespace

InputFile open_input(const std::string &path) {
  InputFile file{path};
  auto buffer = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!buffer)
    return file;
  const MemoryBufferRef bytes = **buffer;
  const auto memory = std::make_shared<OwningBinary<Archive>>();
  std::unique_ptr<Archive> archive;
  switch (const file_magic magic = identify_magic(bytes.getBuffer())) {
  case file_magic::archive:
    if (auto opened = expectedToOptional(Archive::create(bytes))) {
      archive = std::move(*opened);
      file.kind = InputFile::Kind::Archive;
      file.objects = members_of(*archive);
    }
    break;
  case file_magic::bitcode:
  case file_magic::elf_relocatable:
  case file_magic::elf_shared_object:
    file.kind = magic == file_magic::elf_shared_object ? InputFile::Kind::SharedLibrary
                                                       : InputFile::Kind::Object;
    file.objects = {{"", "", bytes.getBuffer()}};
    break;
  default:
    break;
  }
  *memory = {std::move(archive), std::move(*buffer)};
  file.memory = memory;
  return file;
}

bool DevicePart::suits(const std::string &other) const {
  return other.starts_with("gfx") && areTargetsCompatible({triple, arch}, {triple, other});
}

Result<std::vector<DevicePart>> device_parts(std::string_view bytes) {
  SmallVector<OffloadFile> files;
  if (Error error = extractOffloadBinaries(buffer_of(bytes), files))
    return failure("%s", toString(std::move(error)).c_str());
  std::vector<DevicePart> parts;
  for (const OffloadFile &file : files) {
    const OffloadBinary &binary = *file.getBinary();
    const StringRef triple = binary.getTriple();
    const StringRef code = binary.getImage();
    if (binary.getOffloadKind() != OFK_OpenMP)
      return failure("it has relocatable device code that is not OpenMP's; compile it without "
                     "-fgpu-rdc, or make it a shared library with its own compiler");
    parts.push_back(
        {triple.starts_with("spirv64")  ? "spirv64"
         : triple.starts_with("x86_64") ? "host"
                                        : binary.getArch().str(),
         triple.str(), code.str(),
         has_image_magic(code) || identify_magic(code) == file_magic::elf_shared_object});
  }
  return parts;
}

bool has_target_regions(std::string_view bytes) {
  // This is far quicker than reading the symbols, and rules out most objects.
  if (const auto file = expectedToOptional(ObjectFile::createObjectFile(buffer_of(bytes)));
      file && none_of((*file)->sections(), [](const SectionRef &section) {
        return expectedToOptional(section.getName()) == "llvm_offload_entries";
      }))
    return false;
  bool found = false;
  for_each_symbol(bytes, /*dynamic=*/false, [&](StringRef name, uint32_t) {
    found |= name.starts_with(".__omp_offloading_") && name.contains(".region_id");
  });
  return found;
}

Symbols symbols_of(std::string_view bytes) {
  const bool is_shared = identify_magic(bytes) == file_magic::elf_shared_object;
  Symbols symbols;
  for_each_symbol(bytes, /*dynamic=*/is_shared, [&](const std::string &name, uint32_t flags) {
    if ((flags & SymbolRef::SF_Global) && !(flags & SymbolRef::SF_FormatSpecific) &&
        !((flags & SymbolRef::SF_Weak) && (is_shared || (flags & SymbolRef::SF_Undefined))))
      (flags & SymbolRef::SF_Undefined ? symbols.undefined : symbols.defined).insert(name);
  });
  return symbols;
}

std::set<std::string> all_definitions_in(std::string_view bytes) {
  std::set<std::string> names;
  for_each_symbol(bytes, /*dynamic=*/false, [&](const std::string &name, uint32_t flags) {
    if (!(flags & SymbolRef::SF_Undefined))
      names.insert(name);
  });
  return names;
}

} // namespace davit::ld
