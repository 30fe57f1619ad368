#include "tools/fc/c_sources.h"

#include "common/support/text.h"
#include "tools/fc/compilation.h"

namespace davit::fc {
namespace {

/// Clang refuses the options that are only Flang's.
bool is_for_c_too(const cc::Option &option) {
  // clang-format off
  return !option.is({"-module-dir*", "-mmlir", "-Wl,*"}) && option.is({
      "-O*", "-g*", "-D*", "-U*", "-I*", "-m*", "-R*", "-W*", "-w", "-pthread", "-fpic", "-fPIC",
      "-fpie", "-fPIE", "-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE", "-flto*", "-fno-lto",
      "-ffast-math", "-fno-fast-math", "-fapprox-func", "-ffp-contract=*", "-fveclib=*", "-fwrapv",
      "-funroll-loops", "-fno-unroll-loops", "-fomit-frame-pointer", "-fno-omit-frame-pointer",
      "-fprofile-*", "-fopenmp-force-usm", "-fopenmp-assume-*", "--sysroot*", "--gcc-*"});
  // clang-format on
}

} // namespace

bool compiles_c(const Arguments &job) {
  return job.size() > kFileArguments && job[1] == "-cc1" && has(job, kActions) &&
         job.end()[-5] == "-o" &&
         matches(job.end()[-2], {"c", "c++", "cpp-output", "c++-cpp-output"});
}

Result<int> compile_c(const Arguments &job, const cc::Options &options, const Settings &settings) {
  Arguments step = {settings.bin + "/davit-cc", "-fopenmp",
                    "--offload-arch=" + joined(settings.architectures, ",")};
  cc::Options shared;
  std::ranges::copy_if(options, std::back_inserter(shared), is_for_c_too);
  append(step, cc::arguments_of(shared));
  if (settings.sanitizes)
    step.emplace_back("-fsanitize=offload");
  step.emplace_back(has(job, {"-S", "-emit-llvm"}) ? "-S" : "-c");
  if (has(job, {"-emit-llvm", "-emit-llvm-bc"}))
    step.emplace_back("-emit-llvm");
  step.insert(step.end(), job.end() - kFileArguments, job.end());
  return run_openly(step, settings);
}

} // namespace davit::fc
