// The order of the SPIR-V steps, and the checks before and after them.
#include "tools/link/spirv/legalise.h"

#include "tools/link/ir.h"
#include "tools/link/named_pass.h"
#include "tools/link/pipeline.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/IntrinsicInst.h>

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

bool is_plain_scalar(Type *type) {
  return type->isVoidTy() || type->isLabelTy() || type->isPointerTy() || type->isHalfTy() ||
         type->isFloatTy() || type->isDoubleTy() || type->isIntegerTy(1) ||
         (type->isIntegerTy() && is_native_width(type->getIntegerBitWidth()));
}

/// Inlining is the simplest way to be rid of an awkward parameter. CPU drivers also handle
/// barriers and team-shared variables reliably only in the kernel itself.
bool must_be_inlined(Function &function) {
  const auto is_team_wide = [](const Function *reached) {
    return reached->getName().contains("ControlBarrier") ||
           any_of(instructions(*reached), [](const Instruction &instruction) {
             return any_of(instruction.operands(), IsaPred<GlobalVariable>);
           });
  };
  return !all_of(function.getFunctionType()->subtypes(), is_plain_scalar) ||
         any_of(function.args(), std::mem_fn(&Argument::hasPassPointeeByValueCopyAttr)) ||
         any_of(reachable_from(function), is_team_wide);
}

void inline_awkward_functions(Module &module, const Target &target) {
  expand_constant_expressions(module);
  bool any = false;
  for (Function *function : defined_functions(module)) {
    if (is_kernel(*function) || !must_be_inlined(*function))
      continue;
    any = true;
    function->removeFnAttr(Attribute::NoInline);
    function->addFnAttr(Attribute::AlwaysInline);
    for (User *call : function->users())
      cast<CallBase>(call)->removeFnAttr(Attribute::NoInline);
  }
  if (any)
    run_passes(module, target, "always-inline,globaldce,function(sroa,instsimplify,simplifycfg)");
}

/// Names what cannot be rewritten, in the words of the source.
const char *impossible_construct(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction); call && call->isInlineAsm())
    return "inline assembly";
  if (const auto *array = dyn_cast<AllocaInst>(&instruction);
      array && !isa<Constant>(array->getArraySize()))
    return "alloca with a size that is known only at run time";
  if (isa<IndirectBrInst>(instruction))
    return "a computed goto";
  if (instruction.isEHPad() || isa<InvokeInst>(instruction))
    return "exception handling";
  if (involves(instruction, [](Type *type) { return type->getScalarType()->isBFloatTy(); }))
    return "__bf16";
  if (involves(instruction, [](Type *type) {
        return type->isFPOrFPVectorTy() && type->getScalarSizeInBits() > 64;
      }))
    return "long double or __float128";
  if (instruction.isAtomic() &&
      involves(instruction, [](Type *type) { return type->getScalarSizeInBits() > 64; }))
    return "an atomic operation on more than 8 bytes";
  return nullptr;
}

const NamedPass kEmit("spirv-emit", [](Module &module, const Target &target) {
  std::error_code error;
  raw_fd_ostream(target.dump_prefix + ".spv", error) << DAVIT_UNWRAP(emit_spirv(module));
  return error ? failure("%s", error.message().c_str()) : Status();
});

const NamedPass kLegalise("spirv-legalise", [](Module &module, const Target &target) {
  DAVIT_TRY(refuse_recursion(module));
  return legalise_for_spirv(module, target);
});

} // namespace

Status refuse_for_spirv(const Instruction &instruction, const Twine &construct) {
  return failure("%s uses %s, which SPIR-V devices cannot run; do without it in device code",
                 describe_origin(instruction).c_str(), construct.str().c_str());
}

uint32_t spirv_needs(Function &kernel) {
  uint32_t needs = 0;
  for (const Function *function : reachable_from(kernel)) {
    for (const Instruction &instruction : instructions(*function)) {
      if (instruction.isAtomic() &&
          involves(instruction, [](Type *type) { return type->isIntegerTy(64); }))
        needs |= DAVIT_DEVICE_INT64_ATOMICS;
      if (involves(instruction, [](Type *type) { return type->getScalarType()->isDoubleTy(); }))
        needs |= DAVIT_DEVICE_FP64;
      if (involves(instruction, [](Type *type) { return type->getScalarType()->isHalfTy(); }))
        needs |= DAVIT_DEVICE_FP16;
    }
  }
  return needs;
}

Status refuse_recursion(Module &module) {
  CallGraph calls(module);
  for (auto cycle = scc_begin(&calls); !cycle.isAtEnd(); ++cycle) {
    if (!cycle.hasCycle())
      continue;
    const auto names =
        map_to_vector(*cycle, [](CallGraphNode *node) { return describe(*node->getFunction()); });
    return failure(
        "%s %s, and SPIR-V devices cannot run recursion; use a loop with a stack of its own",
        join(names, " and ").c_str(), names.size() == 1 ? "calls itself" : "call each other");
  }
  return {};
}

Status legalise_for_spirv(Module &module, const Target &target) {
  for (const Instruction *instruction : all_of_kind(module))
    if (const char *construct = impossible_construct(*instruction))
      return refuse_for_spirv(*instruction, construct);

  inline_awkward_functions(module, target);
  // PoCL recurses without end on a loop with two entries, which resuming after a barrier makes.
  run_passes(module, target,
             "function(lower-constant-intrinsics,expand-reductions,scalarize-masked-mem-intrin,"
             "lower-switch,fix-irreducible)");
  for (Function *function : defined_functions(module)) {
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
  }
  run_passes(module, target, "function(early-cse,adce),globaldce");
  expand_constant_expressions(module);
  return {};
}

} // namespace davit
