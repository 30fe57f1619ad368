#include "tools/cc/remarks.h"

#include "common/abi/remark_marks.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

namespace davit::cc {

Arguments options_for_remarks(const Options &options) {
  Arguments added;
  for (const RemarkKind &kind : kRemarkKinds) {
    bool is_wanted = false;
    for (const Option &option : options)
      if (option.text == kind.option || option.text.starts_with(std::string(kind.option) + "="))
        is_wanted = option.text == kind.option ||
                    llvm::Regex(option.after_equals(), llvm::Regex::IgnoreCase).match("davit");
    if (is_wanted)
      append(added, {"--start-no-unused-arguments", "-Xclang", "-default-function-attr", "-Xclang",
                     kind.attribute, "-Xoffload-linker", std::string("--remarks=") + kind.name,
                     "--end-no-unused-arguments"});
  }
  return added;
}

} // namespace davit::cc
