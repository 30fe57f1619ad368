// The order of the SPIR-V steps, and the checks before and after them.
#include "tools/link/spirv/legalise.h"

#include "tools/link/ir.h"
#include "tools/link/named_pass.h"
#include "tools/link/pipeline.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/IntrinsicInst.h>

#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

bool is_plain_scalar(Type *type) {
  return type->isVoidTy() || type->isLabelTy() || type->isPointerTy() || type->isHalfTy() ||
         type->isFloatTy() || type->isDoubleTy() || type->isIntegerTy(1) ||
         (type->isIntegerTy() && is_native_width(type->getIntegerBitWidth()));
}

SetVector<const Function *> reachable_from(const Function &root) {
  SetVector<const Function *> found;
  found.insert(&root);
  for (size_t i = 0; i < found.size(); ++i)
    for (const Instruction &instruction : instructions(*found[i]))
      if (const auto *call = dyn_cast<CallInst>(&instruction); call && call->getCalledFunction())
        found.insert(call->getCalledFunction());
  return found;
}

/// Inlining is the simplest way to be rid of an awkward parameter. CPU drivers also handle
/// barriers and team-shared variables reliably only in the kernel itself.
bool must_be_inlined(const Function &function) {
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

bool is_allowed(const Instruction &instruction) {
  if (involves(instruction, [](Type *type) { return !is_plain_scalar(type->getScalarType()); }))
    return false;
  if (const auto *call = dyn_cast<CallInst>(&instruction)) {
    const Function *callee = call->getCalledFunction();
    return callee && (!callee->isDeclaration() || is_spirv_builtin(*callee) ||
                      is_native_intrinsic(callee->getIntrinsicID()));
  }
  return !instruction.isAtomic() &&
         isa<ReturnInst, BranchInst, UnaryOperator, BinaryOperator, CastInst, CmpInst, SelectInst,
             PHINode, AllocaInst, LoadInst, StoreInst, GetElementPtrInst, ExtractElementInst,
             InsertElementInst, ShuffleVectorInst>(instruction);
}

Status refuse(const Instruction &instruction, StringRef construct) {
  return failure("%s uses %s, which SPIR-V devices cannot run; do without it in device code",
                 describe_origin(instruction).c_str(), construct.trim().str().c_str());
}

/// The back end needs no undefined values, and a thread that gets nowhere may as well return.
void define_everything(Function &function) {
  for (Instruction *instruction : all_of_kind(function)) {
    for (Use &operand : instruction->operands())
      if (auto *constant = dyn_cast<Constant>(operand); constant && !isa<GlobalValue>(constant))
        operand = Constant::replaceUndefsWith(
            constant, Constant::getNullValue(constant->getType()->getScalarType()));
    if (isa<UnreachableInst>(instruction)) {
      Type *result = function.getReturnType();
      ReturnInst::Create(function.getContext(),
                         result->isVoidTy() ? nullptr : Constant::getNullValue(result),
                         instruction->getIterator());
      instruction->eraseFromParent();
    }
  }
}

/// Leaves out what the back end would turn into decorations that need extensions.
void strip_annotations(Module &module) {
  for (Function &function : module) {
    if (function.isIntrinsic())
      continue;
    function.setAttributes({});
    if (!function.hasLocalLinkage())
      function.setVisibility(GlobalValue::DefaultVisibility);
    if (!is_kernel(function))
      function.setCallingConv(CallingConv::SPIR_FUNC);
    // A driver would take a function with the name of one of OpenCL's for that one.
    if (function.hasLocalLinkage())
      function.setName("davit." + function.getName());
  }
  for (Instruction *instruction : all_of_kind(module)) {
    instruction->setName("");
    instruction->dropUnknownNonDebugMetadata();
    if (isa<FPMathOperator>(instruction) && !instruction->isBinaryOp())
      instruction->copyFastMathFlags(FastMathFlags());
    if (auto *call = dyn_cast<CallInst>(instruction); call && !isa<IntrinsicInst>(call)) {
      call->setAttributes({});
      call->setCallingConv(CallingConv::SPIR_FUNC);
    }
  }
  for (NamedMDNode &node : make_early_inc_range(module.named_metadata()))
    module.eraseNamedMetadata(&node);

  // Without this version, PoCL silently shares team-shared memory between teams.
  IRBuilder<> builder(module.getContext());
  module.getOrInsertNamedMetadata("opencl.ocl.version")
      ->addOperand(
          MDNode::get(module.getContext(), {ConstantAsMetadata::get(builder.getInt32(2)),
                                            ConstantAsMetadata::get(builder.getInt32(0))}));
}

const NamedPass kLegalise("spirv-legalise", [](Module &module, const Target &target) {
  DAVIT_TRY(refuse_recursion(module));
  return legalise_for_spirv(module, target);
});

const NamedPass kArithmetic("spirv-arithmetic", [](Module &module, const Target &) {
  for (Function *function : defined_functions(module)) {
    expand_intrinsics(*function);
    split_aggregates(*function);
    legalise_integers(*function);
  }
  return Status();
});

} // namespace

bool is_spirv_builtin(const Function &function) {
  static const Regex name("^(_Z[0-9]+)?__spirv_|^_Z[0-9]+get_(local_id|local_size|group_id|num_"
                          "groups|global_id|global_size)j$");
  return name.match(function.getName());
}

uint32_t spirv_needs(const Function &kernel) {
  uint32_t needs = 0;
  for (const Function *function : reachable_from(kernel)) {
    if (function->getName().contains("__spirv_Atomic") &&
        any_of(function->getFunctionType()->subtypes(),
               [](Type *type) { return type->isIntegerTy(64); }))
      needs |= DAVIT_DEVICE_INT64_ATOMICS;
    for (const Instruction &instruction : instructions(*function)) {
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
      return refuse(*instruction, construct);

  inline_awkward_functions(module, target);
  run_passes(module, target,
             "function(lower-constant-intrinsics,expand-reductions,scalarize-masked-mem-intrin,"
             "lower-switch)");
  for (Function *function : defined_functions(module)) {
    EliminateUnreachableBlocks(*function);
    for (FreezeInst *freeze : all_of_kind<FreezeInst>(*function))
      replace(freeze, freeze->getOperand(0));
    simplify_atomics(*function);
    expand_intrinsics(*function);
    split_aggregates(*function);
  }
  scalarise_vectors(module, target);
  expand_constant_expressions(module);
  legalise_pointers(module, target);
  expand_constant_expressions(module);
  for (Function *function : defined_functions(module)) {
    legalise_integers(*function);
    call_atomic_builtins(*function);
  }
  run_passes(module, target, "function(early-cse,adce),globaldce");
  expand_constant_expressions(module);
  for (Function *function : defined_functions(module))
    define_everything(*function);

  for (const Instruction *instruction : all_of_kind(module))
    if (!is_allowed(*instruction)) {
      std::string text;
      raw_string_ostream(text) << *instruction;
      return refuse(*instruction, "`" + StringRef(text).trim().str() + "`");
    }
  strip_annotations(module);
  return {};
}

} // namespace davit
