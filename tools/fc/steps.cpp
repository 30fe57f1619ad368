#include "tools/fc/steps.h"

#include "common/support/text.h"

#include <cstdio>
#include <cstring>
#include <fstream>

namespace davit::fc {
namespace {

void announce(const Arguments &step, const Settings &settings) {
  if (settings.verbose)
    std::fprintf(stderr, "%s\n", quoted(step).c_str());
}

} // namespace

Arguments without(Arguments arguments, Patterns patterns) {
  std::erase_if(arguments, [&](const std::string &text) { return matches(text, patterns); });
  return arguments;
}

bool has(const Arguments &arguments, Patterns patterns) {
  return std::ranges::any_of(arguments, [&](const auto &text) { return matches(text, patterns); });
}

Status write_file(const std::string &path, std::string_view contents) {
  std::ofstream file(path);
  if (!(file << contents << std::flush))
    return failure("cannot write %s: %s", path.c_str(), std::strerror(errno));
  return {};
}

Result<Outcome> run_step(const Arguments &step, const Settings &settings) {
  announce(step, settings);
  return run_quietly(step);
}

int report(const Outcome &outcome) {
  std::fwrite(outcome.output.data(), 1, outcome.output.size(), stdout);
  std::fflush(stdout);
  for (const std::string_view line : split(outcome.errors, '\n'))
    if (!line.empty() && !line.ends_with("in flang is still incomplete"))
      std::fprintf(stderr, "%s\n", std::string(line).c_str());
  return outcome.exit_status;
}

Result<int> run_openly(const Arguments &step, const Settings &settings) {
  announce(step, settings);
  return run_command(step);
}

} // namespace davit::fc
