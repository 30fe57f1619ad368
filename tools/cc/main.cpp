// davit-cc and davit-c++: turn --offload-arch= into Davit's config files, and run stock Clang.
#include "common/llvm/installation.h"
#include "tools/cc/architectures.h"
#include "tools/cc/host_only.h"
#include "tools/cc/other_compilers.h"
#include "tools/cc/remarks.h"
#include "tools/cc/sanitizer.h"
#include "tools/cc/sources.h"

#include <cstdio>
#include <filesystem>

namespace davit::cc {
namespace {

constexpr const char *kUsage =
    R"(Usage: %s -fopenmp --offload-arch=ARCH[,ARCH...] [Clang's options] FILE...

Compiles and links OpenMP programs whose target regions run on Davit.

  ARCH     Runs on
  spirv64  OpenCL and Level Zero devices: Intel GPUs, and CPUs
  sm_NN    NVIDIA GPUs, such as sm_80 or sm_90
  gfxNNN   AMD GPUs, such as gfx90a, gfx942:xnack+ or gfx11-generic
  host     the host's processor, with separate memory
  native   the devices that davit-info finds on this machine

A link takes its architectures from the objects.
With -fsanitize=offload, the program reports its mapping mistakes and races.
The other options are Clang's: see `%s --help`.
)";

Result<Arguments> clang_command(const std::string &clang, std::span<char *> given) {
  const std::filesystem::path bin = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::string home = bin.parent_path() / "lib/davit";
  Options options = read_options(DAVIT_UNWRAP(expand_response_files(given)));
  translate_vendor_options(options);
  const Arguments architectures = DAVIT_UNWRAP(take_architectures(options, bin));
  if (DAVIT_UNWRAP(take_offload_sanitizer(options, !architectures.empty())))
    add_sanitizer_options(options);
  if (!architectures.empty()) {
    drop_llvm_offload_options(options);
    keep_host_options_from_gpus(options);
    name_precompiled_header(options);
    DAVIT_TRY(make_sources_readable_for_devices(options));
  }
  Arguments command = {clang, "--config=" + home + "/link.cfg"};
  append(command, options_for(architectures, home));
  if (!architectures.empty() || !compiles(options))
    append(command, options_for_remarks(options));
  append(command, arguments_of(options));
  return command;
}

Result<int> run(const std::string &name, std::span<char *> given) {
  const char *clang = name.find("++") == std::string::npos ? llvm_installation::kClang
                                                           : llvm_installation::kClangxx;
  const std::string_view only = given.size() == 1 ? given[0] : "";
  if (only == "--help") {
    std::printf(kUsage, name.c_str(), clang);
    return 0;
  }
  if (only == "--version") {
    // Build systems take the first version that they see for the compiler's.
    const int exit_status = DAVIT_UNWRAP(run_command({clang, "--version"}));
    std::printf("%s (Davit) " DAVIT_VERSION "\n", name.c_str());
    return exit_status;
  }
  return become(DAVIT_UNWRAP(clang_command(clang, given)));
}

} // namespace
} // namespace davit::cc

int main(int argc, char **argv) {
  const std::string name = std::filesystem::path(argv[0]).filename();
  davit::Result<int> exit_status = davit::cc::run(name, {argv + 1, argv + argc});
  if (exit_status.ok())
    return *exit_status;
  std::fprintf(stderr, "%s: error: %s\n", name.c_str(), exit_status.status().text().c_str());
  return 1;
}
