// The order of the SPIR-V steps, and the checks before and after them.
#include "tools/link/targets/spirv/legalise.h"

#include "tools/link/ir/describe.h"
#include "tools/link/ir/named_pass.h"
#include "tools/link/ir/optimise.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

/// Names what cannot be rewritten, in the words of the source.
const char *impossible_construct(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction); call && call->isInlineAsm())
    return "inline assembly";
  if (instruction.isEHPad() || isa<InvokeInst>(instruction))
    return "exception handling";
  return nullptr;
}

const NamedPass kEmit("spirv-emit", [](Module &module, const Target &target) {
  std::error_code error;
  raw_fd_ostream(target.dump_prefix + ".spv", error) << DAVIT_UNWRAP(emit_spirv(module));
  return error ? failure("%s", error.message().c_str()) : Status();
});

const NamedPass kLegalise("spirv-legalise", legalise_for_spirv);

} // namespace

Status refuse_for_spirv(const Instruction &instruction, const Twine &construct) {
  return failure("%s uses %s, which SPIR-V devices cannot run; do without it in device code",
                 describe_origin(instruction).c_str(), construct.str().c_str());
}

Status legalise_for_spirv(Module &module, const Target &target) {
  for (const Instruction *instruction : all_of_kind(module))
    if (const char *construct = impossible_construct(*instruction))
      return refuse_for_spirv(*instruction, construct);

  legalise_signatures(module);
  run_passes(module, target,
             "function(lower-constant-intrinsics,expand-reductions,scalarize-masked-mem-intrin,"
             "lower-switch)");
  for (Function *function : defined_functions(module)) {
    give_loops_one_entry(*function, target);
    EliminateUnreachableBlocks(*function);
    for (FreezeInst *freeze : all_of_kind<FreezeInst>(*function))
      replace(freeze, freeze->getOperand(0));
    simplify_atomics(*function);
    expand_intrinsics(*function);
    split_aggregates(*function);
    split_vectors(*function);
  }
  expand_constant_expressions(module);
  legalise_pointers(module, target);
  expand_constant_expressions(module);
  for (Function *function : defined_functions(module)) {
    split_aggregates(*function);
    legalise_integers(*function);
    split_unaligned_accesses(*function);
  }
  run_passes(module, target, "function(early-cse,adce),globaldce");
  expand_constant_expressions(module);
  return {};
}

} // namespace davit
