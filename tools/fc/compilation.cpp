//   source --Flang--> bitcode --davit-link--> host's bitcode --Flang--> object
//                                         \-> each device's -----------/
#include "tools/fc/compilation.h"

#include "common/support/text.h"
#include "tools/cc/architectures.h"
#include "tools/fc/directive_edits.h"
#include "tools/ld/package.h"

#include <cstring>
#include <filesystem>

namespace davit::fc {
namespace {

namespace fs = std::filesystem;

constexpr const char *kLastMlir = "-llvmir.mlir";

class Compilation {
public:
  Compilation(const Arguments &job, const Settings &settings)
      : settings_(settings), options_(job.begin(), job.end() - kFileArguments),
        output_(job.end()[-4]), language_(job.end()[-2]), input_(job.back()) {}

  Result<int> run() {
    Outcome lowered = DAVIT_UNWRAP(lower({}));
    // Without optimisation, Flang calls its library even for `sum` and array assignments.
    if (lowered.exit_status == 0 && !has(options_, {"-O1", "-O2", "-O3"}) &&
        DAVIT_UNWRAP(has_device_procedures()))
      lowered = DAVIT_UNWRAP(lower({"-O2"}));
    // After some errors, as for a stride in `target update`, Flang goes on and makes wrong code.
    if (("\n" + lowered.errors).find("\nerror: ") != std::string::npos)
      lowered.exit_status = std::max(lowered.exit_status, 1);
    if (const int status = report(lowered); status != 0)
      return status;
    if (const int status = DAVIT_UNWRAP(split()); status != 0)
      return status;
    if (settings_.saves_temps)
      DAVIT_TRY(save_parts());

    std::string packages;
    for (const std::string &arch : settings_.architectures) {
      std::string path = parts_ + "." + arch + ".bc";
      if (!fs::exists(path))
        continue;
      if (arch == "host")
        if (const int status = DAVIT_UNWRAP(compile_for_host_device(path)); status != 0)
          return status;
      packages += ld::packaged({arch, cc::triple_of(arch), DAVIT_UNWRAP(contents_of(path))});
    }
    Arguments options = options_;
    if (!packages.empty()) {
      DAVIT_TRY(write_file(parts_ + ".out", packages));
      options.push_back("-fembed-offload-object=" + parts_ + ".out");
    }
    return generate(options, parts_ + ".bc", output_);
  }

private:
  bool has_debug_information() const { return has(options_, {"-debug-info-kind=*"}); }

  /// Runs Flang's front end, with no files left of an earlier attempt.
  Result<Outcome> attempt(const Arguments &step) const {
    std::error_code error;
    fs::remove_all(folder_, error);
    if (!fs::create_directory(folder_, error))
      return failure("cannot make %s: %s", folder_.c_str(), error.message().c_str());
    Result<Outcome> outcome = run_step(step, settings_);
    if (outcome.status().text().find("emitUserDefinedMapper") != std::string::npos)
      return failure(
          "%s: Flang crashed while it made a mapper, as it does for a derived type with a "
          "component of the same type; give such a type a `declare mapper` without that "
          "component",
          input_.c_str());
    return outcome;
  }

  Result<Outcome> lower(const Arguments &more) const {
    Arguments step =
        without(without(options_, kActions), {"-flto*", "-ffat-lto-objects", "-fpass-plugin=*",
                                              "-fprofile-*", "-save-temps=*", "-R*"});
    append(step, more);
    // Flang has no switch that turns off LLVM's passes, but they can be bisected down to none.
    append(step,
           {"-emit-llvm-bc", "--offload-targets=" + cc::triple_of("host"), "-save-temps=obj",
            "-mmlir", "--mlir-print-debuginfo", "-mmlir", "--enable-delayed-privatization-staging",
            "-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=false"});
    if (!has_debug_information())
      step.emplace_back("-debug-info-kind=line-tables-only");
    append(step, {"-o", bitcode_, "-x", language_, input_});
    Outcome outcome = DAVIT_UNWRAP(attempt(step));
    const auto failed_with = [&](std::string_view words) {
      return outcome.exit_status != 0 && outcome.errors.find(words) != std::string::npos;
    };
    if (failed_with("Call parameter type does not match")) {
      DAVIT_TRY(convert_team_sizes(step, settings_));
      outcome = DAVIT_UNWRAP(attempt(step));
    }
    // It fails so on a region within `parallel` that uses only static variables.
    if (!failed_with("must have a !dbg location"))
      return outcome;
    outcome = DAVIT_UNWRAP(attempt(without(step, {"-debug-info-kind=*"})));
    if (has_debug_information())
      outcome.errors += "davit-fc: warning: " + input_ +
                        " has no debug information, since Flang cannot make it for a target region "
                        "within `parallel` that uses only static variables\n";
    return outcome;
  }

  /// How the names of the MLIR files that Flang has saved begin.
  std::string mlir() const {
    for (const fs::directory_entry &entry : fs::directory_iterator(folder_))
      if (const std::string path = entry.path(); path.ends_with(kLastMlir))
        return path.substr(0, path.size() - std::strlen(kLastMlir));
    return {};
  }

  Result<bool> has_device_procedures() const {
    const std::string text = DAVIT_UNWRAP(contents_of(mlir() + kLastMlir));
    return text.find(" omp.target ") != std::string::npos ||
           text.find("omp.declare_target") != std::string::npos;
  }

  Result<int> split() const {
    Arguments step = {settings_.home + "/davit-link",
                      "--flang=" + mlir(),
                      "--arch=" + joined(settings_.architectures, ","),
                      bitcode_,
                      "-o",
                      parts_};
    if (has_debug_information())
      step.emplace_back("--flang-debug");
    if (settings_.sanitizes)
      step.emplace_back("--flang-sanitize");
    return report(DAVIT_UNWRAP(run_step(step, settings_)));
  }

  /// Copies each device's bitcode next to the output, which is then one of Flang's own such files.
  Status save_parts() const {
    for (const std::string &arch : settings_.architectures)
      if (const std::string path = parts_ + "." + arch + ".bc"; fs::exists(path))
        DAVIT_TRY(write_file(fs::path(output_).replace_extension(arch + ".bc"),
                             DAVIT_UNWRAP(contents_of(path))));
    return {};
  }

  Result<int> generate(const Arguments &options, const std::string &input,
                       const std::string &output) const {
    Arguments step =
        without(options, {"-fopenmp*", "-fdo-concurrent-to-openmp=*", "-save-temps=*"});
    append(step, {"-fpass-plugin=" + settings_.home + "/davit-clang-plugin.so", "-o", output, "-x",
                  "ir", input});
    return report(DAVIT_UNWRAP(run_step(step, settings_)));
  }

  /// Replaces the path of bitcode by that of an object.
  Result<int> compile_for_host_device(std::string &path) const {
    Arguments options =
        without(without(options_, kActions), {"-flto*", "-ffat-lto-objects", "-pic-is-pie"});
    append(options, {"-emit-obj", "-mrelocation-model", "pic", "-pic-level", "2"});
    const std::string bitcode = std::exchange(path, parts_ + ".host.o");
    return generate(options, bitcode, path);
  }

  const Settings &settings_;
  Arguments options_;
  std::string output_;
  std::string language_;
  std::string input_;
  const std::string folder_ = settings_.folder + "/file";
  const std::string bitcode_ = folder_ + "/flang.bc";
  const std::string parts_ = folder_ + "/part";
};

} // namespace

Result<int> compile(const Arguments &job, const Settings &settings) {
  return Compilation(job, settings).run();
}

} // namespace davit::fc
