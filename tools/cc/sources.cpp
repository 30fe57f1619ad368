#include "tools/cc/sources.h"

#include "common/support/files.h"
#include "common/support/text.h"

#include <filesystem>
#include <sstream>

namespace davit::cc {
namespace {

bool is_preprocessed(const std::string &path, std::string_view language) {
  return language == "none" ? path.ends_with(".i") || path.ends_with(".ii")
                            : language.ends_with("cpp-output");
}

bool can_be_read_only_once(const std::string &path) {
  std::error_code absent;
  return path == "-" || std::filesystem::is_fifo(path, absent) ||
         std::filesystem::is_socket(path, absent);
}

/// The preprocessor has put each directive on a line of its own.
bool has_device_directive(std::string_view text) {
  return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
    line = trimmed(line);
    if (!line.starts_with("#"))
      return false;
    std::istringstream words{std::string(line.substr(1))};
    std::string pragma, omp;
    words >> pragma >> omp;
    return pragma == "pragma" && omp == "omp" && line.find("target") != std::string_view::npos;
  });
}

} // namespace

Status make_sources_readable_for_devices(Options &options) {
  if (has(options, {"-E", "-M", "-MM", "--offload-host-only"}))
    return {};
  std::string language = "none";
  bool has_copy = false;
  for (Option &option : options) {
    if (option.is({"-x*"}))
      language = option.next.value_or(option.text.substr(2));
    if (!option.is_input())
      continue;
    const std::string name = option.text == "-" ? "<stdin>" : option.text;
    const bool needs_copy = matches(language, {"c", "c++", "cpp-output", "c++-cpp-output"}) &&
                            can_be_read_only_once(option.text);
    const bool needs_check = is_preprocessed(option.text, language);
    if (!needs_copy && !needs_check)
      continue;
    const std::string text = DAVIT_UNWRAP(contents_of(option.text));
    if (needs_check && has_device_directive(text))
      return failure("%s has device code, but was preprocessed for the host alone; compile the "
                     "source itself, which for distcc means on this machine",
                     name.c_str());
    if (needs_copy) {
      const std::string origin = needs_check ? "" : "#line 1" + quoted({&name, 1}) + "\n";
      option.text = DAVIT_UNWRAP(memory_file(origin + text));
      has_copy = true;
    }
  }
  // What standard input includes is looked for in the working folder.
  if (has_copy)
    options.insert(options.begin(), {"-iquote", "."});
  return {};
}

void name_precompiled_header(Options &options) {
  const auto first = std::ranges::find(options, "-include", &Option::text);
  if (first == options.end() || !first->next)
    return;
  for (const char *suffix : {".pch", ".gch"})
    if (const std::string path = *first->next + suffix; read_small_file(path).starts_with("CPCH")) {
      *first = {"-include-pch", path};
      return;
    }
}

} // namespace davit::cc
