#include "tools/link/flang/source_directive.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/LineIterator.h>
#include <llvm/Support/MemoryBuffer.h>

using namespace llvm;

namespace davit::flang {
namespace {

/// In lower case, without sentinels, blanks and comments.
std::string text_from(line_iterator line) {
  constexpr size_t kSentinelBytes = 5;
  std::string text;
  for (bool goes_on = true; !line.is_at_end(); ++line) {
    const StringRef rest = line->ltrim();
    if (!rest.substr(1).starts_with_insensitive("$omp")) {
      if (!goes_on)
        break;
      continue;
    }
    StringRef part = rest.drop_front(kSentinelBytes).split('!').first.rtrim();
    // In fixed form, it is the next line that has a mark, right after its sentinel.
    const bool is_marked = !part.empty() && !isSpace(part.front()) && part.front() != '0';
    if (!goes_on && !is_marked)
      break;
    goes_on = part.consume_back("&");
    for (const char letter : part.drop_front(is_marked && !part.empty()))
      if (!isSpace(letter) && letter != '&')
        text += toLower(letter);
  }
  return text;
}

/// Empty if the file cannot be read.
std::string text_at(const std::string &path, unsigned line) {
  const auto file = MemoryBuffer::getFile(path);
  if (!file)
    return {};
  line_iterator start(**file, /*SkipBlanks=*/false);
  while (!start.is_at_end() && start.line_number() < line)
    ++start;
  return text_from(start);
}

StringRef after_subscripts(StringRef text) {
  int depth = 0;
  return text.starts_with("(")
             ? text.drop_until([&](char c) { return (depth += (c == '(') - (c == ')')) == 0; })
                   .substr(1)
             : text;
}

} // namespace

std::optional<FirstprivateList> firstprivate_list(const std::string &path, unsigned line) {
  const std::string text = text_at(path, line);
  if (text.empty())
    return std::nullopt;
  FirstprivateList list;
  for (StringRef clause : drop_begin(split(text, "firstprivate")))
    if (clause.consume_front("("))
      for (const StringRef name : split(clause.split(')').first, ','))
        list.names.push_back(name.str());
    else if (clause.starts_with(":scalar"))
      list.has_all_scalars = true;
    else
      return std::nullopt;
  return list;
}

bool has_only_components_of(std::string_view variable, const std::string &path, unsigned line) {
  const std::string text = text_at(path, line);
  bool has_component = false;
  for (size_t at = text.find(variable, 1); at != std::string::npos;
       at = text.find(variable, at + 1)) {
    const StringRef rest = after_subscripts(StringRef(text).substr(at + variable.size()));
    if (!StringRef("(,:").contains(text[at - 1]))
      continue;
    if (rest.starts_with(",") || rest.starts_with(")"))
      return false;
    has_component |= rest.starts_with("%");
  }
  return has_component;
}

} // namespace davit::flang
