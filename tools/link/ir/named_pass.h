// Gives a step a name, by which `davit-link --pass=NAME` runs it alone on a file of IR.
#pragma once

#include "tools/link/ir/target.h"

#include <llvm/IR/Module.h>

#include <functional>
#include <map>

namespace davit {

struct NamedPass {
  /// What it prints to llvm::outs() comes before the module.
  using Body = std::function<Status(llvm::Module &, const Target &)>;

  NamedPass(const char *name, Body body) { all().emplace(name, std::move(body)); }

  static std::map<std::string, Body> &all() {
    static std::map<std::string, Body> passes;
    return passes;
  }
};

} // namespace davit
