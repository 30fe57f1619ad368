#include "tools/ld/package.h"

#include <llvm/Object/OffloadBinary.h>

using namespace llvm;

namespace davit::ld {

std::string packaged(const DevicePart &part) {
  object::OffloadBinary::OffloadingImage package;
  package.TheImageKind =
      Object{.bytes = part.code}.is_bitcode() ? object::IMG_Bitcode : object::IMG_Object;
  package.TheOffloadKind = object::OFK_OpenMP;
  package.StringData["triple"] = part.triple;
  package.StringData["arch"] =
      part.arch == "host" || part.arch == "spirv64" ? StringRef() : StringRef(part.arch);
  package.Image = MemoryBuffer::getMemBuffer(part.code, "", /*RequiresNullTerminator=*/false);
  return std::string(object::OffloadBinary::write(package));
}

} // namespace davit::ld
