// Makes one image of a program's optimised shapes.
#pragma once

#include "tools/link/targets/back_end.h"

namespace davit {

/// The program, specialised for one KernelShape.
struct Shape {
  /// One way to run a target region.
  struct Variant {
    std::string region; ///< The name that is in the host's offload entry.
    std::string name;   ///< Of its function.
    KernelTraits traits;
    WorkspaceNeeds workspace;
    LaunchFacts facts;
  };

  const char *name;
  std::unique_ptr<llvm::Module> module;
  std::vector<Variant> variants;
};

/// The modules are used up.
Result<std::string> encode_shapes(llvm::MutableArrayRef<Shape> shapes, const BackEnd &back_end);

} // namespace davit
