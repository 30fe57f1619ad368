#include "tools/fc/linking.h"

#include "tools/cc/remarks.h"

#include <cstring>

namespace davit::fc {

Arguments take_link_options(cc::Options &options, const Settings &settings) {
  Arguments taken;
  for (const std::string &arch : settings.architectures)
    taken.push_back("--should-extract=" + arch);
  for (const RemarkKind *kind : cc::wanted_remarks(options))
    taken.push_back(std::string("--device-linker=--remarks=") + kind->name);
  std::erase_if(options, [&](const cc::Option &option) {
    const bool is_for_linker = option.is({"-Xoffload-linker*"}) && option.next;
    if (is_for_linker) {
      const std::string triple = option.text.substr(std::strlen("-Xoffload-linker"));
      taken.push_back("--device-linker=" + (triple.empty() ? "" : triple.substr(1) + "=") +
                      *option.next);
    }
    return is_for_linker;
  });
  if (settings.verbose)
    taken.emplace_back("--wrapper-verbose");
  if (settings.saves_temps)
    taken.emplace_back("--save-temps");
  return taken;
}

// --ld-path= can give the linker any name.
bool is_link(const Arguments &job) { return contains(job, "--eh-frame-hdr"); }

Result<int> link(const Arguments &job, const Arguments &link_options, const Settings &settings) {
  Arguments step = {settings.home + "/linkers/wrapper/clang-linker-wrapper",
                    "--linker-path=" + job.front()};
  append(step, link_options);
  step.insert(step.end(), job.begin() + 1, job.end());
  // A program may use the runtime's routines without having any region.
  if (!settings.architectures.empty() && !contains(job, "-r"))
    step.emplace_back("-lomptarget");
  return run_command(step);
}

} // namespace davit::fc
