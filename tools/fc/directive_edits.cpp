#include "tools/fc/directive_edits.h"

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

/// num_teams(n)  =>  num_teams(int(n,4)). Empty if there is no such clause.
std::string with_conversions(std::string_view preprocessed) {
  std::string text, directive;
  bool has_changed = false;
  int depth = 0; // Within such a clause.
  for (const std::string_view line : split(preprocessed, '\n')) {
    const bool is_directive = lower_case(line).starts_with(kSentinel);
    const size_t start = is_directive ? kSentinel.size() : line.size();
    text += line.substr(0, start);
    for (const char letter : line.substr(start)) {
      if (depth > 0 && (depth += (letter == '(') - (letter == ')')) == 0)
        text += ",4)";
      text += letter;
      if (letter != ' ' && letter != '&')
        directive += lower_case({&letter, 1});
      if (letter == '(' &&
          (directive.ends_with("num_teams(") || directive.ends_with("thread_limit(") ||
           directive.ends_with("num_threads(")) &&
          depth == 0) {
        text += "int(";
        depth = 1;
        has_changed = true;
      }
    }
    text += '\n';
  }
  return has_changed ? text : "";
}

Status edit_source(Arguments &job, const Settings &settings, const std::string &name,
                   std::string (*edited)(std::string_view)) {
  const Arguments options(job.begin(), job.end() - kFileArguments);
  Arguments step = without(options, kActions);
  append(step, {"-E", "-o", "-", "-x", job.end()[-2], job.back()});
  const Outcome preprocessed = DAVIT_UNWRAP(run_step(step, settings));
  const std::string text = edited(preprocessed.output);
  // The compilation will meet the same error, and report it.
  if (preprocessed.exit_status != 0 || text.empty())
    return {};
  job = without(job, {"-ffixed-form", "-cpp"});
  job.insert(job.end() - kFileArguments, {"-ffree-form", "-nocpp"});
  job.back() = settings.folder + "/" + name + ".f90";
  return write_file(job.back(), text);
}

} // namespace

Status map_scalars_as_openmp_40(Arguments &job, const Settings &settings) {
  return edit_source(job, settings, "openmp-40", with_default_maps);
}

Status convert_team_sizes(Arguments &job, const Settings &settings) {
  return edit_source(job, settings, "team-sizes", with_conversions);
}

} // namespace davit::fc
