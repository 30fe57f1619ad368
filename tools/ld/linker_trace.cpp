#include "tools/ld/linker_trace.h"

#include "common/support/text.h"

#include <filesystem>

namespace davit::ld {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_file(std::string_view path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent);
}

bool drop_prefix(std::string_view &text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

bool drop_suffix(std::string_view &text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  text.remove_suffix(found ? suffix.size() : 0);
  return found;
}

/// Reads `FILE`, `ARCHIVE(MEMBER)` or `(ARCHIVE)MEMBER`. Either name may have brackets of its own.
std::optional<Mention> read_mention(std::string_view text) {
  if (is_file(text))
    return Mention{std::string(text)};
  const bool archive_in_brackets = drop_prefix(text, "(");
  if (!archive_in_brackets && !drop_suffix(text, ")"))
    return std::nullopt;
  const char bracket = archive_in_brackets ? ')' : '(';
  for (size_t at = text.find(bracket); at != kNone; at = text.find(bracket, at + 1))
    if (is_file(text.substr(0, at)))
      return Mention{std::string(text.substr(0, at)), std::string(text.substr(at + 1))};
  return std::nullopt;
}

} // namespace

Result<LinkerKind> kind_of_linker(const std::string &linker) {
  const std::string version = DAVIT_UNWRAP(run_quietly({linker, "--version"})).output;
  return version.starts_with("GNU ld")     ? LinkerKind::Bfd
         : version.starts_with("GNU gold") ? LinkerKind::Gold
         : version.starts_with("mold")     ? LinkerKind::Mold
         : version.find("LLD") != kNone    ? LinkerKind::Lld
                                           : LinkerKind::Unknown;
}

TrialLink::TrialLink(LinkerKind kind, Arguments command, const std::string &output)
    : kind_(kind), command_(std::move(command)) {
  const bool has_llvm_plugin = std::ranges::any_of(
      command_, [](const std::string &argument) { return argument.ends_with("LLVMgold.so"); });
  append(command_, {"-o", output, "--strip-debug", "--no-demangle"});
  // These end the link once the symbols are resolved, before any link-time optimisation.
  if (kind == LinkerKind::Bfd)
    append(command_, {"-l:/no such library"});
  else if (kind == LinkerKind::Lld || has_llvm_plugin)
    append(command_, {"-plugin-opt=O0", "-plugin-opt=emit-llvm"});
}

bool TrialLink::drop_own_name(std::string_view &line) const {
  const std::filesystem::path linker = command_[0];
  return drop_prefix(line, linker.string() + ": ") ||
         drop_prefix(line, linker.filename().string() + ": ");
}

Result<Arguments> TrialLink::lines_with(const Arguments &options) const {
  Arguments command = command_;
  append(command, options);
  // A failure is expected, as nothing defines what the images will. The real link reports others.
  const Outcome outcome = DAVIT_UNWRAP(run_quietly(command));

  Arguments lines;
  for (const std::string *text : {&outcome.output, &outcome.errors})
    for (std::string_view line : split(*text, '\n')) {

      drop_prefix(line, "trace: ");
      drop_prefix(line, "trace-symbol: ");
      lines.emplace_back(line);
    }
  return lines;
}

Result<std::vector<Mention>> TrialLink::files() const {
  Arguments options = {"--trace"};
  if (kind_ == LinkerKind::Bfd)
    options.emplace_back("--trace"); // The second adds members.
  // These two trace no archive of which they take nothing.
  if (kind_ == LinkerKind::Gold)
    options.emplace_back("--debug=files");
  if (kind_ == LinkerKind::Lld)
    options.emplace_back("--verbose");

  std::vector<Mention> mentions;
  for (std::string_view line : DAVIT_UNWRAP(lines_with(options))) {
    const bool only_opened = drop_own_name(line);
    if (drop_prefix(line, "Attempt to open "))
      drop_suffix(line, " succeeded");
    if (std::optional<Mention> mention = read_mention(line)) {
      mention->only_opened = only_opened;
      mentions.push_back(std::move(*mention));
    }
  }
  return mentions;
}

Result<std::vector<SymbolMention>> TrialLink::symbols(const Arguments &names) const {
  Arguments options;
  for (const std::string &name : names)
    options.push_back("--trace-symbol=" + name);
  std::vector<SymbolMention> mentions;
  for (const std::string_view line : DAVIT_UNWRAP(lines_with(options)))
    for (const std::string_view verb : {": definition of ", ": reference to "}) {
      const size_t at = line.find(verb);
      if (at == kNone)
        continue;
      std::string_view where = line.substr(0, at);
      drop_own_name(where);
      // Of bitcode, bfd gives only the last part of the name.
      const std::optional<Mention> mention = drop_suffix(where, " (symbol from plugin)")
                                                 ? Mention{"", std::string(where)}
                                                 : read_mention(where);
      if (mention)
        mentions.push_back(
            {*mention, std::string(line.substr(at + verb.size())), verb == ": definition of "});
    }
  return mentions;
}

} // namespace davit::ld
