#include "tools/cc/remarks.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

namespace davit::cc {

std::vector<const RemarkKind *> wanted_remarks(const Options &options) {
  std::vector<const RemarkKind *> wanted;
  for (const RemarkKind &kind : kRemarkKinds) {
    bool is_wanted = false;
    for (const Option &option : options)
      if (option.text == kind.option || option.text.starts_with(std::string(kind.option) + "="))
        is_wanted = option.text == kind.option ||
                    llvm::Regex(option.after_equals(), llvm::Regex::IgnoreCase).match("davit");
    if (is_wanted)
      wanted.push_back(&kind);
  }
  return wanted;
}

Arguments options_for_remarks(const Options &options) {
  Arguments added;
  for (const RemarkKind *kind : wanted_remarks(options))
    append(added, {"--start-no-unused-arguments", "-Xclang", "-default-function-attr", "-Xclang",
                   kind->attribute, "-Xoffload-linker", std::string("--remarks=") + kind->name,
                   "--end-no-unused-arguments"});
  return added;
}

} // namespace davit::cc
