// What davit-ld reads in objects, archives and shared libraries. An object may be ELF or bitcode.
#pragma once

#include "common/support/status.h"

#include <memory>
#include <set>
#include <string>
#include <vector>

namespace davit::ld {

struct Object {
  std::string member; ///< Its name in an archive. Empty if it is a file of its own.
  std::string path;   ///< Where it lies, if that archive is thin.
  std::string_view bytes;

  bool is_bitcode() const { return bytes.starts_with("BC\xC0\xDE"); }
};

struct InputFile {
  enum class Kind : uint8_t { Object, Archive, SharedLibrary, Other };

  std::string path;
  Kind kind = Kind::Other;
  std::vector<Object> objects; ///< An archive's members, or else the file itself.
  std::shared_ptr<void> memory;
};

/// What cannot be read is of kind Other, and left for the linker to complain of.
InputFile open_input(const std::string &path);

struct DevicePart {
  std::string arch; ///< As --offload-arch= spells it.
  std::string triple;
  std::string code;
  bool is_linked = false; ///< It is a finished image.

  /// Whether it can be linked for `other`, as gfx90a can for gfx90a:xnack+.
  bool suits(const std::string &other) const;
};

/// An object that `ld -r` made can have several parts for one architecture.
Result<std::vector<DevicePart>> device_parts(std::string_view bytes);

bool has_target_regions(std::string_view bytes);

/// Global symbols, without weak references. For a shared library, the dynamic ones that are not
/// weak.
struct Symbols {
  std::set<std::string> defined;
  std::set<std::string> undefined;
};

Symbols symbols_of(std::string_view bytes);

/// Also those that are local or hidden.
std::set<std::string> all_definitions_in(std::string_view bytes);

} // namespace davit::ld
