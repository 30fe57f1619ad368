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
  bool only_opened = false; ///< The linker need not have taken anything from it.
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
  /// Gold does not name the bitcode that it takes.
  Result<std::vector<Mention>> files() const;
  /// Where the objects that the linker took define or use these symbols.
  Result<std::vector<SymbolMention>> symbols(const Arguments &names) const;

  LinkerKind kind() const { return kind_; }

private:
  /// Whether the line was a message of the linker's, and no part of a trace.
  bool drop_own_name(std::string_view &line) const;
  Result<Arguments> lines_with(const Arguments &options) const;

  LinkerKind kind_;
  Arguments command_;
};

} // namespace davit::ld
