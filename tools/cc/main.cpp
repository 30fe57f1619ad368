// davit-cc and davit-c++: turn --offload-arch= into Davit's config files, and run stock Clang.
#include "common/support/status.h"
#include "common/support/text.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <span>

namespace davit {
namespace {

using Arguments = std::vector<std::string>;

struct Family {
  std::string_view arch;   ///< The whole name, or its start where there is a `name`.
  std::string_view config; ///< In lib/davit.
  std::string_view name;   ///< For -Xarch_, where the family has several architectures.
};

constexpr std::array kFamilies = {
    Family{"spirv64", "spirv64.cfg", ""}, Family{"host", "host.cfg", ""},
    Family{"sm_", "nvptx64.cfg", "nvptx64"}, Family{"gfx", "amdgcn.cfg", "amdgcn"}};

/// Instrumentation that only host code can have, by the start of its option, and how to undo it.
constexpr std::array<std::pair<std::string_view, const char *>, 5> kHostOnly = {
    {{"-fsanitize=", "-fno-sanitize=all"},
     {"-fcf-protection", "-fcf-protection=none"},
     {"-fprofile-instr-generate", "-fno-profile-instr-generate"},
     {"-fprofile-generate", "-fno-profile-generate"},
     {"-fcoverage-mapping", "-fno-coverage-mapping"}}};

constexpr const char *kUsage =
    R"(Usage: %s -fopenmp --offload-arch=ARCH[,ARCH...] [Clang's options] FILE...

Compiles and links OpenMP programs whose target regions run on Davit.

  ARCH     Runs on
  spirv64  OpenCL and Level Zero devices: Intel GPUs, and CPUs
  sm_NN    NVIDIA GPUs, such as sm_80 or sm_90
  gfxNNN   AMD GPUs, such as gfx90a, gfx942:xnack+ or gfx11-generic
  host     the host's processor, with separate memory
  native   the devices that davit-info finds on this machine

Give the same --offload-arch= when compiling and when linking.
Every other option goes to Clang unchanged: see `%s --help`.
)";

std::vector<char *> argv_of(Arguments &arguments) {
  std::vector<char *> argv;
  for (std::string &argument : arguments)
    argv.push_back(argument.data());
  argv.push_back(nullptr);
  return argv;
}

void add_once(Arguments &list, std::string item) {
  if (std::ranges::find(list, item) == list.end())
    list.push_back(std::move(item));
}

/// What a command prints, or nothing if it fails.
std::string output_of(Arguments command) {
  int ends[2];
  if (pipe(ends) != 0)
    return {};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  int status =
      posix_spawn(&child, command[0].c_str(), &actions, nullptr, argv_of(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  char buffer[256];
  for (ssize_t size = 0; (size = read(ends[0], buffer, sizeof buffer)) > 0;)
    output.append(buffer, size);
  close(ends[0]);
  if (status == 0)
    waitpid(child, &status, 0);
  return status == 0 ? output : std::string();
}

/// The architectures in a comma-separated list, with `native` spelled out.
Result<Arguments> architectures_in(std::string_view list, const std::filesystem::path &bin) {
  Arguments names;
  for (const std::string_view piece : split(list, ',')) {
    std::string name = lower_case(trimmed(piece));
    if (name != "native") {
      names.push_back(std::move(name));
      continue;
    }
    const std::string present = output_of({bin / "davit-info", "--archs"});
    if (trimmed(present).empty())
      return failure("--offload-arch=native found no device; run davit-info to see why, or name "
                     "the architecture");
    for (const std::string_view line : split(trimmed(present), '\n'))
      names.emplace_back(line);
  }
  return names;
}

/// Whether the argument after this one is its value, and so no option of ours.
bool takes_value(std::string_view argument) {
  return argument.starts_with("-X") || argument == "-o" || argument == "-mllvm";
}

void add_undoing_of(std::string_view argument, Arguments &result) {
  for (const auto &[start, undo] : kHostOnly)
    if (argument.starts_with(start))
      result.insert(result.end(),
                    {"--start-no-unused-arguments", "-Xarch_spirv64", undo, "-Xarch_nvptx64", undo,
                     "-Xarch_amdgcn", undo, "--end-no-unused-arguments"});
}

Result<Arguments> clang_arguments(std::span<char *> given, const std::filesystem::path &bin) {
  Arguments architectures;
  Arguments untouched;
  bool names_triples = false;
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string_view argument = given[i];
    const std::string_view value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("--offload-arch=")) {
      for (std::string &name : DAVIT_UNWRAP(architectures_in(value, bin)))
        add_once(architectures, std::move(name));
    } else if (argument.starts_with("--no-offload-arch=")) {
      if (value == "all")
        architectures.clear();
      for (const std::string &name : DAVIT_UNWRAP(architectures_in(value, bin)))
        std::erase(architectures, name);
    } else {
      names_triples |=
          argument.starts_with("-fopenmp-targets=") || argument.starts_with("--offload-targets=");
      untouched.emplace_back(argument);
      add_undoing_of(argument, untouched);
      if (takes_value(argument) && i + 1 < given.size())
        untouched.emplace_back(given[++i]);
    }
  }

  const std::string config = "--config=" + (bin.parent_path() / "lib/davit/").string();
  Arguments result;
  if (names_triples)
    result.push_back(config + "bitcode.cfg");
  for (const std::string &name : architectures) {
    const auto *family = std::ranges::find_if(kFamilies, [&](const Family &candidate) {
      return candidate.name.empty() ? name == candidate.arch : name.starts_with(candidate.arch);
    });
    if (family == kFamilies.end())
      return failure("unknown architecture '%s' in --offload-arch=; use spirv64, sm_NN, gfxNNN, "
                     "host or native",
                     name.c_str());
    add_once(result, config + std::string(family->config));
    if (!family->name.empty())
      result.insert(result.end(),
                    {"-Xarch_" + std::string(family->name), "--offload-arch=" + name});
  }
  result.insert(result.end(), untouched.begin(), untouched.end());
  return result;
}

Status run(const std::string &name, std::span<char *> given) {
  const char *clang = name.find("++") == std::string::npos ? "clang-22" : "clang++-22";
  const std::string_view only = given.size() == 1 ? given[0] : "";
  if (only == "--help") {
    std::printf(kUsage, name.c_str(), clang);
    return {};
  }
  if (only == "--version") {
    std::printf("%s (Davit) " DAVIT_VERSION "\n", name.c_str());
    std::fflush(stdout);
  }
  const std::filesystem::path bin = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  Arguments command = DAVIT_UNWRAP(clang_arguments(given, bin));
  command.insert(command.begin(), clang);
  execvp(clang, argv_of(command).data());
  return failure("cannot run %s: %s; install Clang 22 and put it on PATH", clang,
                 std::strerror(errno));
}

} // namespace
} // namespace davit

int main(int argc, char **argv) {
  const std::string name = std::filesystem::path(argv[0]).filename();
  const davit::Status status = davit::run(name, {argv + 1, argv + argc});
  if (!status.ok())
    std::fprintf(stderr, "%s: error: %s\n", name.c_str(), status.text().c_str());
  return status.ok() ? 0 : 1;
}
