#include "tools/link/driver/undefined.h"

#include "tools/link/ir/describe.h"
#include "tools/link/lowering/lowering.h"

#include <set>

using namespace llvm;

namespace davit {
namespace {

const Instruction *first_instruction_using(const Value &value) {
  for (const User *user : value.users()) {
    const auto *instruction = dyn_cast<Instruction>(user);
    if (instruction || (instruction = first_instruction_using(*user)))
      return instruction;
  }
  return nullptr;
}

} // namespace

Status check_everything_is_defined(const Module &module, const BackEnd &back_end) {
  std::string missing;
  SetVector<std::string, std::vector<std::string>, std::set<std::string>> remedies;
  for (const GlobalValue &value : module.global_values()) {
    if (!value.isDeclaration() || value.getName() == kLaunchValueFunction ||
        value.getName().starts_with("llvm.") || back_end.defines(value))
      continue;
    if (const Instruction *user = first_instruction_using(value)) {
      missing += "  " + describe(value) + ", used by " + describe_origin(*user) + "\n";
      const std::string remedy = missing_library_remedy(value);
      remedies.insert(!remedy.empty() ? remedy
                                      : "Put each definition under `#pragma omp declare target`, "
                                        "and link its object file or static library; device code "
                                        "cannot reach into a shared library.");
    }
  }
  if (missing.empty())
    return {};
  return failure("undefined in device code:\n%s%s", missing.c_str(), join(remedies, "\n").c_str());
}

} // namespace davit
