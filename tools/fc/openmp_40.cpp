#include "tools/fc/openmp_40.h"

#include "common/support/text.h"
#include "tools/fc/compilation.h"

namespace davit::fc {
namespace {

/// Flang's preprocessor writes it so, at the start of a line and in either case.
constexpr std::string_view kSentinel = "!$omp";

/// `directive` is in lower case, without blanks and sentinels.
bool lacks_default(std::string_view directive) {
  return directive.starts_with("target") &&
         !matches(directive, {"targetdata*", "targetupdate*", "targetenter*", "targetexit*"}) &&
         directive.find("defaultmap(") == std::string_view::npos;
}

/// Empty if there is nothing to add.
std::string with_default_maps(std::string_view preprocessed) {
  std::string text, directive;
  bool has_changed = false;
  for (const std::string_view line : split(preprocessed, '\n')) {
    text += line;
    if (const std::string lower = lower_case(line); lower.starts_with(kSentinel)) {
      std::ranges::copy_if(lower.substr(kSentinel.size()), std::back_inserter(directive),
                           [](char letter) { return letter != ' ' && letter != '&'; });
      if (!trimmed(line).ends_with("&") && lacks_default(std::exchange(directive, ""))) {
        text += " defaultmap(tofrom: scalar)";
        has_changed = true;
      }
    }
    text += '\n';
  }
  return has_changed ? text : "";
}

} // namespace

Status map_scalars_as_openmp_40(Arguments &job, const Settings &settings) {
  const Arguments options(job.begin(), job.end() - kFileArguments);
  Arguments step = without(options, kActions);
  append(step, {"-E", "-o", "-", "-x", job.end()[-2], job.back()});
  const Outcome preprocessed = DAVIT_UNWRAP(run_step(step, settings));
  const std::string text = with_default_maps(preprocessed.output);
  // The compilation will meet the same error, and report it.
  if (preprocessed.exit_status != 0 || text.empty())
    return {};
  job = without(job, {"-ffixed-form", "-cpp"});
  job.insert(job.end() - kFileArguments, {"-ffree-form", "-nocpp"});
  job.back() = settings.folder + "/openmp-40.f90";
  return write_file(job.back(), text);
}

} // namespace davit::fc
