// Notes what the checks must know of a region's captures, while values still have Clang's names.
#include "tools/cc/plugin/sanitizer/checks.h"

using namespace llvm;

namespace davit::cc {
namespace {

void name_shared_variables(Function &region) {
  // With -g, the body is in a second function, whose parameters have the same names.
  SmallVector<Function *, 2> halves{&region};
  for (const CallBase *call : direct_calls_in(region))
    if (call->getCalledFunction()->getName().ends_with("omp_outlined_debug__"))
      halves.push_back(call->getCalledFunction());
  // Only a reference has an alignment. Clang's own variables have a dot in their names.
  for (const Argument &capture : region.args())
    if (capture.getParamAlign() && capture.hasName() && !capture.getName().contains('.'))
      for (Function *half : halves)
        for (Argument &parameter : half->args())
          if (parameter.getName() == capture.getName())
            parameter.addAttr(
                Attribute::get(region.getContext(), sanitizer::kSharedVariable, capture.getName()));
}

} // namespace

void describe_captures(Module &module) {
  for (Function &function : module)
    if (function.getName().contains("omp_outlined"))
      name_shared_variables(function);
}

} // namespace davit::cc
