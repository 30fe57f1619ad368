#include "tools/fc/jobs.h"

#include "common/support/text.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

namespace davit::fc {

Result<Jobs> jobs_of(Arguments flang_command, const std::string &folder) {
  flang_command.emplace_back("-###");
  const Outcome outcome = DAVIT_UNWRAP(run_quietly(flang_command, {"TMPDIR=" + folder}));
  Jobs jobs{outcome.exit_status};
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  for (const std::string_view line : split(outcome.errors, '\n')) {
    if (line.starts_with(" \"")) {
      llvm::SmallVector<const char *> words;
      llvm::cl::TokenizeGNUCommandLine(line, saver, words);
      jobs.commands.emplace_back(words.begin(), words.end());
    } else if (line.find("flang version ") != std::string_view::npos ||
               matches(line, {"Target: *", "Thread model: *", "InstalledDir: *", "Build config: *",
                              "Configuration file: *", "System configuration file directory: *"})) {
      (jobs.banner += line) += '\n';
    } else if (!line.empty()) {
      (jobs.messages += line) += '\n';
    }
  }
  return jobs;
}

} // namespace davit::fc
