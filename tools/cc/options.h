// Clang's command line, as far as davit-cc has to understand it.
#pragma once

#include "tools/cc/commands.h"

namespace davit::cc {

/// An option or an input file.
struct Option {
  std::string text;
  std::optional<std::string> next; ///< Its value, if that is the following argument.

  bool is(Patterns patterns) const { return matches(text, patterns); }
  bool is_input() const { return text == "-" || !text.starts_with("-"); }
  /// What follows the first `=`.
  std::string after_equals() const { return text.substr(text.find('=') + 1); }
};

using Options = std::vector<Option>;

Options read_options(const Arguments &arguments);
Arguments arguments_of(const Options &options);

/// Whether any input may be a source, and not an object or a library.
bool compiles(const Options &options);

/// Gives `option` to one processor's compilations. A command need not have any, as for assembly.
Arguments only_for(std::string_view processor, const std::string &option);

inline bool has(const Options &options, Patterns patterns) {
  return std::ranges::any_of(options, [&](const Option &option) { return option.is(patterns); });
}

} // namespace davit::cc
