// Asks the host's linker which files it reads, by trial links that stop as early as they can.
#pragma once

#include "tools/cc/commands.h"

namespace davit::ld {

enum class LinkerKind : uint8_t { Bfd, Gold, Lld, Mold, Unknown };

Result<LinkerKind> kind_of_linker(const std::string &linker);

/// A file, or a member of one, as a linker names it.
struct Mention {
  std::string file;
  std::string member;
};

struct SymbolMention {
  Mention where;
  std::string symbol;
  bool is_definition = false;
};

class TrialLink {
public:
  /// `command` starts with the linker. `output` is a file that the trials may overwrite.
  TrialLink(LinkerKind kind, Arguments command, const std::string &output);

  /// What the linker read, in order. For mold, that is also the members that it then left out.
  /// Gold does not name the bitcode that it takes, only the files.
  Result<std::vector<Mention>> files() const;
  /// Where the objects that the linker took define or use these symbols.
  Result<std::vector<SymbolMention>> symbols(const Arguments &names) const;

  LinkerKind kind() const { return kind_; }

private:
  Result<Arguments> lines_with(const Arguments &options) const;

  LinkerKind kind_;
  Arguments command_;
  bool has_llvm_plugin_;
};

} // namespace davit::ld
