// davit-fc: runs the commands of stock Flang's driver, with Davit's steps among them.
#include "common/llvm/installation.h"
#include "tools/cc/architectures.h"
#include "tools/cc/other_compilers.h"
#include "tools/cc/sanitizer.h"
#include "tools/fc/c_sources.h"
#include "tools/fc/front_end.h"
#include "tools/fc/jobs.h"
#include "tools/fc/linking.h"
#include "tools/fc/temporary_folder.h"

#include <unistd.h>

#include <cstdio>
#include <filesystem>

namespace davit::fc {
namespace {

namespace fs = std::filesystem;
using cc::Option;
using cc::Options;
using llvm_installation::kFlang;

constexpr const char *kUsage =
    R"(Usage: davit-fc -fopenmp --offload-arch=ARCH[,ARCH...] [Flang's options] FILE...

Compiles and links Fortran programs whose target regions run on Davit.
ARCH is spirv64, sm_NN, gfxNNN, host or native: see `davit-cc --help`.

A link takes its architectures from the objects.
With -fsanitize=offload, the program reports its mapping mistakes and races.
The other options are Flang's: see `%s --help`.
)";

Result<int> run_job(Arguments job, const Options &options, const Arguments &link_options,
                    const Settings &settings) {
  if (is_front_end(job))
    return run_front_end(job, settings);
  if (is_link(job))
    return link(job, link_options, settings);
  if (compiles_c(job) && !settings.architectures.empty())
    return compile_c(job, options, settings);
  // The driver names itself for these, though it has neither a compiler for C nor an assembler.
  if (has(job, {"-cc1", "-cc1as"}))
    job[0] = llvm_installation::kClang;
  return run_openly(job, settings);
}

Result<int> act_as_driver(const Arguments &given, Settings &settings) {
  Options options = cc::read_options(given);
  // Davit::offload spells it so that plain Flang's driver passes it on.
  for (Option &option : options)
    if (option.text == "-Xflang" && option.next.value_or("").starts_with("--offload-arch="))
      option = {option.next.value_or("")};
  cc::translate_vendor_options(options);
  settings.architectures = DAVIT_UNWRAP(cc::take_architectures(options, settings.bin));
  const bool offloads = !settings.architectures.empty();
  settings.verbose = cc::has(options, {"-v"});
  settings.saves_temps = cc::has(options, {"-save-temps*", "--save-temps*"});
  settings.sanitizes = DAVIT_UNWRAP(cc::take_offload_sanitizer(options, offloads));
  cc::drop_llvm_offload_options(options);
  const Arguments link_options = take_link_options(options, settings);

  Arguments command = {kFlang};
  if (offloads)
    command.emplace_back("-fopenmp");
  if (settings.sanitizes)
    command.emplace_back("-D__SANITIZE_OFFLOAD__");
  append(command, cc::arguments_of(options));
  if (cc::has(options, {"-###"}))
    return run_command(command);

  const Jobs jobs = DAVIT_UNWRAP(jobs_of(command, settings.folder));
  // Then it only answers a question, or explains what is wrong.
  if (jobs.commands.empty())
    return run_command(command);
  std::fputs(((settings.verbose ? jobs.banner : "") + jobs.messages).c_str(), stderr);
  if (jobs.exit_status != 0)
    return jobs.exit_status;
  for (const Arguments &job : jobs.commands)
    if (const int status = DAVIT_UNWRAP(run_job(job, options, link_options, settings)); status != 0)
      return status;
  return 0;
}

/// Plain Flang's driver finds this program in the -B folder that Davit::offload names.
Result<int> act_as_front_end(const Arguments &given, Settings &settings) {
  Options chosen;
  Arguments job = {kFlang};
  for (const std::string &argument : given)
    if (argument.starts_with("--offload-arch="))
      chosen.push_back({argument});
    else
      job.push_back(argument);
  settings.architectures = DAVIT_UNWRAP(cc::take_architectures(chosen, settings.bin));
  settings.saves_temps = has(job, {"-save-temps=*"});
  return run_front_end(job, settings);
}

Result<int> run(std::span<char *> given) {
  const std::string_view only = given.size() == 1 ? given[0] : "";
  if (only == "--help") {
    std::printf(kUsage, kFlang);
    return 0;
  }
  if (access(kFlang, X_OK) != 0)
    return failure("cannot run %s; install Flang 22 (Debian: flang-22)", kFlang);
  if (only == "--version") {
    // Build systems take the first version that they see for the compiler's.
    const int exit_status = DAVIT_UNWRAP(run_command({kFlang, "--version"}));
    std::puts("davit-fc (Davit) " DAVIT_VERSION);
    return exit_status;
  }

  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  const Arguments arguments = DAVIT_UNWRAP(expand_response_files(given));
  return with_temporary_folder([&](const std::string &folder) {
    Settings settings{.bin = bin, .home = bin.parent_path() / "lib/davit", .folder = folder};
    return arguments.size() > 1 && arguments[0] == "-fc1" ? act_as_front_end(arguments, settings)
                                                          : act_as_driver(arguments, settings);
  });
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
