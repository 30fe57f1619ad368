#include "tools/info/self_test/self_test.h"

#include "common/support/text.h"
#include "tools/info/self_test/machine.h"

#include <algorithm>
#include <cstring>

namespace davit::self_test {
namespace {

namespace fs = std::filesystem;
using enum Outcome::Verdict;

/// After this many hangs in a row a device is taken for dead, so that the test still ends soon.
constexpr int kMostHangs = 3;

class DeviceTest {
public:
  DeviceTest(const Context &context, const Device &device)
      : context_(context), journal_(context.journal), device_(device) {}

  /// The plugin by itself.
  void run_conformance_suite() {
    const std::string name = "the conformance suite";
    fs::path suite = context_.home / "bin/davit-conformance";
    if (!fs::exists(suite))
      suite = context_.home / "test/davit-conformance"; // In a build tree.
    if (!fs::exists(suite))
      return skip(name, "Davit was built without it");
    const std::string index = device_.id.substr(device_.id.rfind(':') + 1);
    const auto run_suite = [&](const std::string &option) {
      return run({suite, device_.plugin_path, index, option});
    };
    journal_.announce("Running " + name + "\n");
    const Outcome listed = run_suite("--gtest_list_tests");
    journal_.record("starting " + name, listed);

    // GoogleTest prints "Group." and then "  Test" for each of the group's.
    std::string group;
    for (const std::string_view line : split(listed.output, '\n')) {
      if (line.ends_with('.') && line.find(' ') == std::string_view::npos)
        group = line;
      if (group.empty() || !line.starts_with("  "))
        continue;
      if (is_dead())
        return give_up(name);
      const std::string test = group + std::string(trimmed(line));
      Outcome outcome = run_suite("--gtest_filter=" + test);
      if (outcome.verdict == Passed && outcome.output.find("[  SKIPPED ]") != std::string::npos)
        outcome.verdict = Skipped; // It is about a feature that the device need not have.
      journal_.record("conformance " + test, outcome);
    }
  }

  /// The compiler's code, through the runtime.
  void run_programs() {
    const std::string name = "the offload programs";
    // Any NVIDIA driver compiles the PTX, and an AMD program suits every mode of its processor.
    const std::string target =
        device_.arch.starts_with("sm_") ? "sm_70" : device_.arch.substr(0, device_.arch.find(':'));
    const fs::path program = context_.home / "lib/davit/self-test" / target;
    if (!fs::exists(program))
      return skip(name, "Davit was built without them for " + target);
    journal_.announce("Running " + name + "\n");
    const Outcome listed = run_child({{program, "--list"}}, context_.limit);
    if (listed.verdict != Passed)
      return journal_.record("listing " + name, listed);

    // A line has a check's name, and perhaps a feature that it needs.
    for (const std::string_view line : split(trimmed(listed.output), '\n')) {
      if (is_dead())
        return give_up(name);
      const std::vector<std::string_view> words = split(line, ' ');
      const std::string check = "offload " + std::string(words[0]);
      if (words.size() > 1 && std::ranges::count(device_.features, words[1]) == 0) {
        skip(check, "the device lacks " + std::string(words[1]));
        continue;
      }
      const Outcome outcome = run({program, std::string(words[0])});
      journal_.record(check, outcome);
      if (outcome.verdict == Passed)
        journal_.announce(outcome.output); // Only measurements print.
    }
  }

private:
  Outcome run(const std::vector<std::string> &arguments) {
    Outcome outcome = run_child({arguments,
                                 {"DAVIT_DEVICES=" + device_.id, "OMP_AVAILABLE_DEVICES=*",
                                  "OMP_DEFAULT_DEVICE=0", "OMP_TARGET_OFFLOAD=mandatory"}},
                                context_.limit);
    hangs_ = outcome.verdict == Hung ? hangs_ + 1 : 0;
    return outcome;
  }

  bool is_dead() const { return hangs_ >= kMostHangs; }
  void give_up(const std::string &name) {
    skip("the rest of " + name, formatted("%d checks in a row hung", kMostHangs));
  }
  void skip(const std::string &check, const std::string &cause) {
    journal_.record(check, {Skipped, cause});
  }

  const Context &context_;
  Journal &journal_;
  const Device &device_;
  int hangs_ = 0;
};

} // namespace

Result<bool> run(const fs::path &home, const std::string &report_path, std::chrono::seconds limit) {
  std::FILE *file = std::fopen(report_path.c_str(), "we");
  if (!file)
    return failure("cannot write %s: %s; name another file with --self-test=FILE",
                   report_path.c_str(), std::strerror(errno));
  Journal journal(file);
  const Context context{home, limit, journal};
  describe_system(context);
  const std::vector<Device> devices = find_devices(context);
  if (devices.empty())
    journal.record("finding a device", {Failed, "none can be used; the report says why"});
  for (const Device &device : devices) {
    journal.heading(device.id + ", " + device.name);
    DeviceTest(context, device).run_conformance_suite();
    DeviceTest(context, device).run_programs();
  }
  journal.announce("\n" + journal.totals() + "\n");

  const bool is_cut_short = std::ferror(file) != 0;
  if (std::fclose(file) != 0 || is_cut_short)
    return failure("could not write all of %s", report_path.c_str());
  std::printf("The report is in %s\n", report_path.c_str());
  return journal.problems() == 0;
}

} // namespace davit::self_test
