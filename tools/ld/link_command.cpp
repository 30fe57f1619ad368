#include "tools/ld/link_command.h"

#include "common/support/text.h"

#include <unistd.h>

#include <cstdio>
#include <filesystem>

namespace davit::ld {
namespace {

namespace fs = std::filesystem;

/// The architectures that a triple stands for, as a pattern. Empty if it is no triple.
std::string_view architectures_of(std::string_view triple) {
  const std::string_view processor = triple.substr(0, triple.find('-'));
  return processor == "spirv64"   ? "spirv64"
         : processor == "x86_64"  ? "host"
         : processor == "nvptx64" ? "sm_*"
         : processor == "amdgcn"  ? "gfx*"
                                  : "";
}

std::string_view before_equals(std::string_view text) { return text.substr(0, text.find('=')); }
std::string_view after_equals(std::string_view text) { return text.substr(text.find('=') + 1); }

/// The linker that the compiler would have found without Davit's -B folder.
Result<std::string> real_linker(const std::string &name, const fs::path &self) {
  for (const char *variable : {"COMPILER_PATH", "PATH"})
    if (const char *folders = std::getenv(variable))
      for (const std::string_view folder : split(folders, ':')) {
        const fs::path candidate = fs::path(folder.empty() ? "." : folder) / name;
        std::error_code absent;
        // That of another copy of Davit would find this one in turn.
        if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate, absent) &&
            fs::canonical(candidate, absent).filename() != self.filename())
          return candidate.string();
      }
  return failure("cannot find the linker %s; install it and put it on PATH", name.c_str());
}

/// Sorts out the options that Clang means for its linker wrapper.
void read_wrapper_options(const Arguments &given, LinkCommand &command) {
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string &argument = given[i];
    const std::string_view value = after_equals(argument);
    if (argument.starts_with("--linker-path=")) {
      command.linker = value;
    } else if (matches(argument, {"--should-extract=*", "--device-linker=--asked-for=*"})) {
      add_once(command.asked_for, argument.substr(argument.rfind('=') + 1));
    } else if (argument.starts_with("--device-linker=")) {
      command.for_device.emplace_back(value);
    } else if (argument == "--wrapper-verbose") {
      command.verbose = true;
    } else if (argument == "--save-temps") {
      command.save_temps = true;
    } else if (argument == "-mllvm") {
      ++i;
    } else if (!matches(argument, {"--", "--host-triple=*", "--device-compiler=*", "--cuda-path=*",
                                   "--embed-bitcode", "--offload-opt=*", "--wrapper-*",
                                   "--compress", "--compression-level=*"})) {
      command.arguments.push_back(argument);
    }
  }
  // Clang adds this to -v only when it offloads. The linker would print hundreds of lines.
  if (command.verbose && !command.arguments.empty() && command.arguments.back() == "--verbose")
    command.arguments.pop_back();
}

/// Both the trial and the real link must read a script such as `--version-script=<(…)`.
Status copy_pipes(Arguments &arguments) {
  std::string before;
  for (std::string &argument : arguments) {
    const std::string path(after_equals(argument));
    const bool is_script =
        matches(argument,
                {"--version-script=*", "-version-script=*", "--dynamic-list=*", "--script=*"}) ||
        matches(before,
                {"--version-script", "-version-script", "--dynamic-list", "--script", "-T"});
    before = argument;
    if (std::error_code absent; is_script && fs::is_fifo(path, absent)) {
      const std::string text = DAVIT_UNWRAP(contents_of(path));
      argument.replace(argument.size() - path.size(), path.size(), DAVIT_UNWRAP(memory_file(text)));
    }
  }
  return {};
}

} // namespace

bool LinkCommand::has(Patterns patterns) const {
  return std::ranges::any_of(arguments,
                             [&](const auto &given) { return matches(given, patterns); });
}

Arguments LinkCommand::device_options(std::string_view arch) const {
  Arguments options;
  for (const std::string &option : for_device) {
    const std::string_view meant_for =
        option.find('=') == std::string::npos ? "" : architectures_of(before_equals(option));
    if (meant_for.empty())
      options.push_back(option);
    else if (matches(arch, {meant_for}))
      options.emplace_back(after_equals(option));
  }
  return options;
}

Result<int> LinkCommand::run(const Arguments &step) const {
  // CMake learns the compiler's libraries from this line. Libtool learns them from Clang's own, and
  // only the quotes keep it from counting the start-up files twice.
  if (verbose)
    std::fprintf(stderr, "%s\n", quoted(step).c_str());
  return run_command(step);
}

Result<LinkCommand> read_link_command(std::span<char *> given) {
  const fs::path self = fs::read_symlink("/proc/self/exe");
  const std::string name = fs::path(given[0]).filename();
  LinkCommand command;
  command.home = self.parent_path();
  const Arguments arguments = DAVIT_UNWRAP(expand_response_files(given.subspan(1)));
  if (name == "clang-linker-wrapper")
    read_wrapper_options(arguments, command);
  else
    command.arguments = arguments;
  DAVIT_TRY(copy_pipes(command.arguments));

  if (command.linker.empty())
    command.linker = DAVIT_UNWRAP(real_linker(name.starts_with("ld") ? name : "ld", self));
  else if (std::error_code absent;
           fs::canonical(command.linker, absent).filename() == self.filename())
    command.linker = DAVIT_UNWRAP(real_linker(fs::path(command.linker).filename(), self));
  Result<std::string> default_linker = real_linker("ld", self);
  command.default_linker = default_linker.ok() ? *default_linker : command.linker;
  return command;
}

} // namespace davit::ld
