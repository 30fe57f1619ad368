#include "common/formats/nvidia_stack.h"

#include "common/formats/bytes.h"
#include "common/formats/elf_file.h"

#include <algorithm>
#include <unordered_map>

namespace davit {
namespace {

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '$' || letter == '%' ||
         letter == '.';
}

/// Splits PTX into words, such as `call.uni`, and single marks. Comments and strings are left out.
class PtxTokens {
public:
  explicit PtxTokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next() {
    while (!rest_.empty()) {
      if (skip_between("//", "\n") || skip_between("/*", "*/") || skip_between("\"", "\""))
        continue;
      const size_t word_size = std::ranges::find_if_not(rest_, is_word_letter) - rest_.begin();
      const std::string_view token = rest_.substr(0, std::max<size_t>(word_size, 1));
      rest_.remove_prefix(token.size());
      if (token[0] > ' ')
        return token;
    }
    return {};
  }

  /// The function that a declaration or a call names, after its attributes and results. Empty if
  /// something else follows.
  std::string_view function_name() {
    int depth = 0;
    for (std::string_view token; !(token = next()).empty();) {
      if (token == "(" || token == ")")
        depth += token == "(" ? 1 : -1;
      else if (depth == 0 && token != "," && token[0] != '.')
        return is_word_letter(token[0]) ? token : std::string_view();
    }
    return {};
  }

private:
  bool skip_between(std::string_view open, std::string_view close) {
    if (!rest_.starts_with(open))
      return false;
    const size_t end = rest_.find(close, open.size());
    rest_.remove_prefix(end == std::string_view::npos ? rest_.size() : end + close.size());
    return true;
  }

  std::string_view rest_;
};

struct Function {
  std::vector<Function *> callers; ///< Once for each call.
  size_t calls = 0;
};
using CallGraph = std::unordered_map<std::string_view, Function>;

/// Takes away functions that call nothing, for as long as there are any. What stays is on a cycle
/// or leads to one.
bool has_cycle(CallGraph &graph) {
  std::vector<Function *> removed;
  for (auto &[name, function] : graph)
    if (function.calls == 0)
      removed.push_back(&function);
  for (size_t i = 0; i < removed.size(); ++i)
    for (Function *caller : removed[i]->callers)
      if (--caller->calls == 0)
        removed.push_back(caller);
  return removed.size() < graph.size();
}

bool ptx_has_dynamic_stack(std::string_view text) {
  CallGraph graph;
  Function *current = nullptr;
  PtxTokens tokens(text);
  for (std::string_view token; !(token = tokens.next()).empty();) {
    if (token.starts_with("alloca."))
      return true;
    if (token == ".func" || token == ".entry" || token == ".alias")
      current = &graph[tokens.function_name()];
    // An alias counts as a function that calls what it stands for.
    if (!current || (token != "call" && token != "call.uni" && token != ".alias"))
      continue;
    const std::string_view name = tokens.function_name();
    if (name.empty())
      continue;
    // A function is declared before its first call, so any other name is a register's.
    const auto callee = graph.find(name);
    if (callee == graph.end())
      return true;
    callee->second.callers.push_back(current);
    ++current->calls;
  }
  return has_cycle(graph);
}

/// An entry of a cubin's .nv.info section.
struct Attribute {
  uint8_t format;
  uint8_t name;
  uint16_t value; ///< In the format kSized, the number of bytes that follow.
};

/// What follows the attribute kLeastStack.
struct KernelStack {
  uint32_t symbol;
  uint32_t bytes; ///< All ones if the linker could not tell.
};

bool cubin_has_dynamic_stack(std::string_view bytes) {
  constexpr uint8_t kSized = 4, kLeastStack = 0x12;
  const std::optional<ElfFile> file = ElfFile::read(bytes);
  const std::string_view info = file ? file->section(".nv.info") : "";
  for (size_t at = 0; const auto attribute = read_at<Attribute>(info, at);) {
    at += sizeof(Attribute);
    if (attribute->format != kSized)
      continue;
    const auto stack = read_at<KernelStack>(info, at);
    if (attribute->name == kLeastStack && stack && stack->bytes == UINT32_MAX)
      return true;
    at += attribute->value;
  }
  return false;
}

} // namespace

bool has_dynamic_stack(const davit_code &code) {
  const std::string_view bytes(static_cast<const char *>(code.bytes), code.size);
  return code.format == DAVIT_CODE_PTX ? ptx_has_dynamic_stack(bytes)
                                       : cubin_has_dynamic_stack(bytes);
}

} // namespace davit
