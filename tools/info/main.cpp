// davit-info: which devices Davit can use here, and which of them can run a given program.
#include "common/support/settings.h"
#include "common/support/text.h"
#include "tools/info/report.h"
#include "tools/info/self_test/self_test.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

namespace davit {
namespace {

constexpr const char *kUsage = R"(Usage: davit-info [--json] [PROGRAM]
       davit-info --archs
       davit-info --self-test[=FILE] [--time-limit=SECONDS]

Lists Davit's plugins and devices, and says why any is unusable. A program numbers
only those devices for which it has an image, in the order shown.

Given a program or a shared library, lists its device images and which devices can
run each, and exits with 1 if none can run any.

  --json        print the same facts as JSON
  --archs       print what --offload-arch=native stands for, one a line
  --self-test   check and measure each device, write a report to attach to a bug
                (davit-self-test.txt, or FILE), and exit with 1 if a check went wrong
  --time-limit  when one check of the self-test counts as hung; by default 60
  --help        print this text
  --version     print Davit's version

Settings, read from the environment:
)";

void print_help() {
  std::fputs(kUsage, stdout);
  for (const Setting &setting : settings::all()) {
    const char *values = *setting.choices ? setting.choices : setting.fallback;
    std::printf("  %s%s%s\n      %s\n", setting.name, *values ? "=" : "", values, setting.meaning);
  }
}

int fail(const std::string &problem, int status = 2) {
  std::fflush(stdout);
  std::fprintf(stderr, "davit-info: error: %s\n", problem.c_str());
  return status;
}

void print_archs(const Survey &survey) {
  std::vector<std::string> archs;
  for (const DeviceFacts &device : survey.devices)
    if (device.number && std::ranges::count(archs, device.candidate.info.arch) == 0)
      archs.emplace_back(device.candidate.info.arch);
  // Beside a real device, the host would be a slow extra one that nobody asked for.
  if (archs.size() > 1 && settings::kDevices.text().empty())
    std::erase(archs, "host");
  for (const std::string &arch : archs)
    std::puts(arch.c_str());
}

bool can_run(const ImageFacts &image) { return std::ranges::count(image.refusals, "") > 0; }

/// Holds bin/ and lib/.
std::filesystem::path home() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

/// What follows the option's `=`, if the argument is that option with a value.
std::optional<std::string_view> value_of(std::string_view argument, const std::string &option) {
  return argument.starts_with(option + "=") ? std::optional(argument.substr(option.size() + 1))
                                            : std::nullopt;
}

bool asks_for_self_test(std::string_view argument) {
  return argument == "--self-test" || value_of(argument, "--self-test");
}

int run_self_test(std::span<char *> arguments) {
  std::string report = "davit-self-test.txt";
  uint64_t seconds = 60;
  for (const std::string_view argument : arguments) {
    if (asks_for_self_test(argument))
      report = value_of(argument, "--self-test").value_or(report);
    else if (const auto limit = value_of(argument, "--time-limit"))
      seconds = parse_number(*limit).value_or(0);
    else
      return fail("--self-test does not take " + std::string(argument) + "; see davit-info --help");
  }
  if (seconds == 0 || seconds > INT32_MAX)
    return fail("--time-limit takes a number of seconds above 0");
  Result<bool> passed = self_test::run(home(), report, std::chrono::seconds(seconds));
  if (!passed.ok())
    return fail(passed.status().text());
  return *passed ? 0 : 1;
}

int run(std::span<char *> arguments) {
  if (std::ranges::any_of(arguments, asks_for_self_test))
    return run_self_test(arguments);
  std::string_view form;
  const char *program = nullptr;
  for (const std::string_view argument : arguments) {
    if (argument == "--help" || argument == "-h") {
      print_help();
      return 0;
    }
    if (argument == "--version")
      return std::puts("davit-info (Davit) " DAVIT_VERSION) < 0;
    if ((argument == "--json" || argument == "--archs") && form.empty())
      form = argument;
    else if (!argument.starts_with('-') && !program)
      program = argument.data();
    else
      return fail("unexpected argument " + std::string(argument) + "; see davit-info --help");
  }
  if (form == "--archs" && program)
    return fail("--archs takes no program; see davit-info --help");

  Result<std::vector<EmbeddedImage>> embedded =
      program ? read_embedded_images(program) : std::vector<EmbeddedImage>();
  if (!embedded.ok())
    return fail(std::move(embedded).status().within(program).text());

  const std::filesystem::path lib = home() / "lib";
  Survey survey(lib / "davit");
  std::vector<ProcessEditReport> edits;
  if (form == "--json" || (form.empty() && !program)) {
    if (Result<std::vector<ProcessEditReport>> probed = probe_process_edits(lib); probed.ok())
      edits = *probed;
    else
      survey.mistakes.push_back(probed.status().text());
  }
  for (const std::string &mistake : survey.mistakes)
    std::fprintf(stderr, "davit-info: warning: %s\n", mistake.c_str());
  std::vector<ImageFacts> images;
  for (const EmbeddedImage &image : *embedded)
    images.push_back(survey.examine(image));

  if (form == "--archs")
    print_archs(survey);
  else if (form == "--json")
    print_json(survey, edits, images);
  else if (program)
    print_images(survey, images);
  else
    print_machine(survey, edits);
  // A driver may crash on its way out.
  std::fflush(stdout);

  if (!program || std::ranges::any_of(images, can_run))
    return 0;
  return fail(formatted(images.empty() ? "%s holds no device image; build it with %s"
                                       : "no device here can run %s; build it with %s",
                        program, "davit-cc -fopenmp --offload-arch=native"),
              1);
}

} // namespace
} // namespace davit

int main(int argc, char **argv) { return davit::run({argv + 1, argv + argc}); }
