#include "tools/cc/sanitizer.h"

#include "common/support/text.h"

#include <llvm/ADT/StringRef.h>

namespace davit::cc {

Result<bool> take_offload_sanitizer(Options &options, bool has_architectures) {
  bool is_on = false;
  Options kept;
  for (Option &option : options) {
    if (option.is({"-fsanitize=*", "-fno-sanitize=*", "-fsanitize-recover=*",
                   "-fno-sanitize-recover=*"})) {
      const std::string list = option.after_equals();
      std::vector<std::string> others;
      bool names_it = false;
      for (const llvm::StringRef name : split(list, ','))
        if (name.trim().equals_insensitive("offload"))
          names_it = true;
        else
          others.emplace_back(name);
      if (option.is({"-fsanitize=*", "-fno-sanitize=*"}) && (names_it || list == "all"))
        is_on = option.is({"-fsanitize=*"});
      if (names_it && others.empty())
        continue;
      option.text.replace(option.text.find('=') + 1, std::string::npos, joined(others, ","));
    }
    kept.push_back(std::move(option));
  }
  options = std::move(kept);
  if (!is_on || !compiles(options))
    return false;
  if (!has_architectures)
    return failure(
        "-fsanitize=offload checks code that offloads; add -fopenmp and --offload-arch=");
  return true;
}

void add_sanitizer_options(Options &options) {
  for (const char *text : {"--start-no-unused-arguments", "-fplugin-arg-davit-sanitize",
                           "-D__SANITIZE_OFFLOAD__", "--end-no-unused-arguments"})
    options.push_back({text});
  // Asking for remarks, here for none, keeps source lines without -g. The user's own come later.
  const Options lines = read_options(only_for("device", "-Rpass=^$"));
  options.insert(options.begin(), lines.begin(), lines.end());
}

} // namespace davit::cc
