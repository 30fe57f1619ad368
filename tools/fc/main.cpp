// davit-fc: runs the commands of stock Flang's driver, with Davit's steps among them.
#include "common/llvm/installation.h"
#include "tools/cc/architectures.h"
#include "tools/cc/other_compilers.h"
#include "tools/cc/remarks.h"
#include "tools/cc/sanitizer.h"
#include "tools/fc/compilation.h"
#include "tools/fc/jobs.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>

#include <cstdio>
#include <filesystem>

namespace davit::fc {
namespace {

namespace fs = std::filesystem;
using cc::Option;
using cc::Options;

constexpr const char *kUsage =
    R"(Usage: davit-fc -fopenmp --offload-arch=ARCH[,ARCH...] [Flang's options] FILE...

Compiles and links Fortran programs whose target regions run on Davit.
ARCH is spirv64, sm_NN, gfxNNN, host or native: see `davit-cc --help`.

A link takes its architectures from the objects.
With -fsanitize=offload, the program reports its mapping mistakes and races.
The other options are Flang's: see `%s --help`.
)";

/// Removes the options for the device's linker, and gives them as davit-ld takes them.
Arguments take_link_options(Options &options, const Settings &settings) {
  Arguments taken;
  for (const std::string &arch : settings.architectures)
    taken.push_back("--should-extract=" + arch);
  for (const RemarkKind *kind : cc::wanted_remarks(options))
    taken.push_back(std::string("--device-linker=--remarks=") + kind->name);
  std::erase_if(options, [&](const Option &option) {
    const bool is_for_linker = option.is({"-Xoffload-linker*"}) && option.next;
    if (is_for_linker) {
      const std::string triple = option.text.substr(std::strlen("-Xoffload-linker"));
      taken.push_back("--device-linker=" + (triple.empty() ? "" : triple.substr(1) + "=") +
                      *option.next);
    }
    return is_for_linker;
  });
  if (settings.verbose)
    taken.emplace_back("--wrapper-verbose");
  return taken;
}

Result<int> link(const Arguments &job, const Arguments &link_options, const Settings &settings) {
  Arguments step = {settings.home + "/linkers/wrapper/clang-linker-wrapper",
                    "--linker-path=" + job.front()};
  append(step, link_options);
  step.insert(step.end(), job.begin() + 1, job.end());
  // A program may use the runtime's routines without having any region.
  if (!settings.architectures.empty())
    step.emplace_back("-lomptarget");
  return run_command(step);
}

bool is_link(const Arguments &job) {
  const std::string name = fs::path(job.front()).filename();
  return matches(name, {"ld", "ld.*", "mold"}) || name.find("-ld") != std::string::npos;
}

Result<int> run_jobs(const Arguments &command, const Arguments &link_options, Settings settings) {
  llvm::SmallString<128> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("davit-fc", folder))
    return failure("cannot make a temporary folder: %s; set TMPDIR to one that can be written",
                   error.message().c_str());
  settings.folder = folder.str();
  const llvm::scope_exit remove([&] {
    std::error_code ignored;
    fs::remove_all(settings.folder, ignored);
  });

  const Jobs jobs = DAVIT_UNWRAP(jobs_of(command, settings.folder));
  // Then it only answers a question, or explains what is wrong.
  if (jobs.commands.empty() || jobs.exit_status != 0)
    return run_command(command);
  std::fputs(((settings.verbose ? jobs.banner : "") + jobs.messages).c_str(), stderr);
  for (const Arguments &job : jobs.commands) {
    const int status = DAVIT_UNWRAP(is_link(job) ? link(job, link_options, settings)
                                    : generates_code(job) && !settings.architectures.empty()
                                        ? compile(job, settings)
                                        : run_front_end(job, settings));
    if (status != 0)
      return status;
  }
  return 0;
}

Result<int> run(std::span<char *> given) {
  const char *flang = llvm_installation::kFlang;
  const std::string_view only = given.size() == 1 ? given[0] : "";
  if (only == "--help") {
    std::printf(kUsage, flang);
    return 0;
  }
  if (only == "--version") {
    // Build systems take the first version that they see for the compiler's.
    const int exit_status = DAVIT_UNWRAP(run_command({flang, "--version"}));
    std::puts("davit-fc (Davit) " DAVIT_VERSION);
    return exit_status;
  }

  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  Options options = cc::read_options(DAVIT_UNWRAP(expand_response_files(given)));
  cc::translate_vendor_options(options);
  Settings settings{.home = bin.parent_path() / "lib/davit",
                    .architectures = DAVIT_UNWRAP(cc::take_architectures(options, bin)),
                    .verbose = cc::has(options, {"-v"})};
  settings.sanitizes =
      DAVIT_UNWRAP(cc::take_offload_sanitizer(options, !settings.architectures.empty()));
  cc::drop_llvm_offload_options(options);
  const Arguments link_options = take_link_options(options, settings);

  Arguments command = {flang};
  if (!settings.architectures.empty() && cc::compiles(options))
    append(command, {"-fopenmp", "-fopenmp-version=52"}); // Flang's own default is 3.1.
  if (settings.sanitizes)
    command.emplace_back("-D__SANITIZE_OFFLOAD__");
  append(command, cc::arguments_of(options));
  if (cc::has(options, {"-###"}))
    return become(command);
  return run_jobs(command, link_options, std::move(settings));
}

} // namespace
} // namespace davit::fc

int main(int argc, char **argv) {
  davit::Result<int> exit_status = davit::fc::run({argv + 1, argv + argc});
  if (exit_status.ok())
    return *exit_status;
  std::fprintf(stderr, "davit-fc: error: %s\n", exit_status.status().text().c_str());
  return 1;
}
