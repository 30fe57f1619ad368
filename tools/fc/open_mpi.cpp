#include "tools/fc/open_mpi.h"

#include "common/support/files.h"

#include <filesystem>

namespace davit::fc {
namespace {

namespace fs = std::filesystem;

bool is_gfortrans_open_mpi(const std::string &folder) {
  constexpr std::string_view kGzip = "\x1f\x8b";
  std::error_code absent;
  return fs::exists(folder + "/mpif-sentinels.h", absent) &&
         read_small_file(folder + "/mpi.mod").starts_with(kGzip);
}

} // namespace

Status adapt_open_mpi(Arguments &job, const Settings &settings) {
  const auto found = std::ranges::adjacent_find(job, [](const auto &option, const auto &folder) {
    return option == "-I" && is_gfortrans_open_mpi(folder);
  });
  if (found == job.end())
    return {};
  const std::string sources = settings.home + "/open-mpi";
  const std::string modules = settings.folder + "/open-mpi";
  if (std::error_code error; fs::create_directory(modules, error)) {
    const Outcome outcome = DAVIT_UNWRAP(run_step({job[0], "-fc1", "-fsyntax-only", "-I", found[1],
                                                   "-module-dir", modules, sources + "/mpi.f90"},
                                                  settings));
    if (outcome.exit_status != 0)
      return failure(
          "Flang cannot read the headers in %s; use an MPI that was built with Flang\n%s",
          found[1].c_str(), outcome.errors.c_str());
  }
  job.insert(found, {"-I", sources, "-I", modules});
  return {};
}

} // namespace davit::fc
