#include "libomptarget/support/source_text.h"

#include "common/support/fortran_names.h"
#include "common/support/text.h"

#include <cstdlib>
#include <cxxabi.h>
#include <mutex>
#include <unordered_set>

namespace davit {

// A location reads ";file;function;line;column;;". A file's name may itself hold semicolons.
std::string place_of(const Ident *location) {
  const std::string_view text = location && location->text ? location->text : "";
  const std::vector<std::string_view> fields = split(text, ';');
  const size_t count = fields.size();
  if (count < 7 || fields[count - 4] == "0")
    return "an unknown line";
  const std::string file(fields[1].begin(), fields[count - 5].begin() - 1);
  return file + ':' + std::string(fields[count - 4]);
}

// A name reads ";expression;file;line;column;;".
std::string_view expression_of(const char *name) {
  if (!name || *name != ';')
    return {};
  const std::string_view rest = name + 1;
  const std::string_view expression = rest.substr(0, rest.find(';'));
  return expression == "unknown" ? std::string_view() : expression;
}

std::string describe_variable(const char *name) {
  const std::string expression(expression_of(name));
  return expression.empty() ? "a variable" : '\'' + expression + '\'';
}

std::string readable_kernel_name(std::string_view symbol) {
  const std::vector<std::string_view> fields = split(symbol, '_');
  const size_t line = symbol.rfind("_l");
  // Four fields make the prefix, and two more identify the file.
  if (!symbol.starts_with("__omp_offloading_") || fields.size() < 8 ||
      line == std::string_view::npos || symbol.data() + line < fields[6].data())
    return std::string(symbol);
  std::string function(fields[6].begin(), symbol.begin() + line);
  function = fortran_name(function).value_or(function);
  if (function.starts_with("_Z"))
    if (char *plain = abi::__cxa_demangle(function.c_str(), nullptr, nullptr, nullptr)) {
      function = plain;
      std::free(plain);
    }
  return function + ':' + std::string(symbol.substr(line + 2));
}

const char *interned(std::string_view text) {
  static constinit std::mutex mutex;
  static auto &texts = *new std::unordered_set<std::string>;
  const std::lock_guard lock(mutex);
  return texts.emplace(text).first->c_str();
}

} // namespace davit
