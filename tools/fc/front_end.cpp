#include "tools/fc/front_end.h"

#include "common/llvm/installation.h"
#include "tools/fc/compilation.h"
#include "tools/fc/directive_edits.h"
#include "tools/fc/open_mpi.h"

#include <filesystem>

namespace davit::fc {
namespace {

namespace fs = std::filesystem;

/// The steps have no standard input, and several of them read the source.
Status copy_if_piped(std::string &input, const Settings &settings) {
  if (std::error_code absent; input != "-" && !fs::is_fifo(input, absent))
    return {};
  const std::string text = DAVIT_UNWRAP(contents_of(input));
  input = settings.folder + "/" + (input == "-" ? "stdin" : fs::path(input).filename().string());
  return write_file(input, text);
}

bool generates_code(const Arguments &job) {
  return has(job, kActions) && job.size() > kFileArguments && job.end()[-3] == "-x" &&
         job.end()[-2].starts_with("f95") && contains(job, "-o");
}

/// Other options, such as -save-temps, may be between them.
void put_output_before_input(Arguments &job) {
  const auto output = std::ranges::find(job, "-o");
  std::rotate(output, output + 2, job.end() - 3);
}

} // namespace

bool is_front_end(const Arguments &job) { return job.size() > 2 && job[1] == "-fc1"; }

Result<int> run_front_end(Arguments job, const Settings &settings) {
  // With Davit::offload, the front end that the driver finds is davit-fc.
  job[0] = llvm_installation::kFlang;
  const bool offloads = !settings.architectures.empty();
  // Flang's own default is 3.1.
  if (offloads && !has(job, {"-fopenmp-version=*"}))
    job.insert(job.begin() + 2, "-fopenmp-version=52");
  // For omp_lib.h. It comes after the user's folders.
  if (contains(job, "-fopenmp"))
    job.insert(std::ranges::find(job, "-fopenmp"), {"-I", settings.home + "/include/flang"});
  DAVIT_TRY(adapt_open_mpi(job, settings));
  DAVIT_TRY(copy_if_piped(job.back(), settings));
  if (!offloads || !generates_code(job))
    return report(DAVIT_UNWRAP(run_step(job, settings)));
  put_output_before_input(job);
  if (contains(job, "-fopenmp-version=40"))
    DAVIT_TRY(map_scalars_as_openmp_40(job, settings));
  return compile(job, settings);
}

} // namespace davit::fc
