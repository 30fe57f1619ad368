//   kernel(captures..., launch environment)    =>    kernel(launch environment, captures...)
#include "tools/link/front_end/clang_versions.h"

#include "common/llvm/differences.h"
#include "tools/link/front_end/clang_abi.h"
#include "tools/link/ir/rewrite.h"

#include <llvm/Bitcode/BitcodeReader.h>

using namespace llvm;

namespace davit {
namespace {

/// IR as text does not tell.
ClangVersion producer_of(MemoryBufferRef source) {
  ClangVersion version;
  if (const std::optional<std::string> name = expectedToOptional(getBitcodeProducerString(source)))
    StringRef(*name).drop_until(isDigit).consumeInteger(10, version.major);
  return version;
}

template <class List> List with_last_first(List list) {
  std::rotate(list.begin(), list.end() - 1, list.end());
  return list;
}

void move_last_parameter_first(Function &old) {
  const AttributeList attributes = old.getAttributes();
  const auto parameters = with_last_first(to_vector(make_pointer_range(old.args())));
  const auto types = map_to_vector(parameters, [](Argument *each) { return each->getType(); });
  Function *kernel = move_body(old, FunctionType::get(old.getReturnType(), types, false));
  kernel->setAttributes(AttributeList::get(old.getContext(), attributes.getFnAttrs(), {},
                                           map_to_vector(parameters, [&](Argument *each) {
                                             return attributes.getParamAttrs(each->getArgNo());
                                           })));
  for (auto [before, after] : zip(parameters, kernel->args())) {
    before->replaceAllUsesWith(&after);
    after.takeName(before);
  }
  old.replaceAllUsesWith(kernel);
  old.eraseFromParent();
}

bool has_fused_schedule(const CallInst *loop) {
  const auto *kind = dyn_cast<ConstantInt>(loop->getArgOperand(StaticInitArgument::kKind));
  return kind && static_cast<uint8_t>(kind->getZExtValue()) == kFusedSchedule;
}

} // namespace

Status even_out_clang_versions(Module &module, MemoryBufferRef source) {
  if (!module.getModuleFlag("openmp-device"))
    return {};
  if (any_of(calls_to(module, Entry::ForStaticInit), has_fused_schedule))
    return failure("%s has a loop with Clang's fused schedule; compile it with davit-cc",
                   source.getBufferIdentifier().str().c_str());
  if (producer_of(source).passes_launch_environment_last())
    for (Function *function : defined_functions(module))
      if (is_kernel(*function) && function->arg_size() > 1)
        move_last_parameter_first(*function);
  return {};
}

} // namespace davit
