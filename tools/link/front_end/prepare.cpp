// Brings the linked program into the form that the OpenMP passes and the optimiser start from.
#include "common/formats/image.h"
#include "tools/link/front_end/bitcode.h"
#include "tools/link/front_end/clang_abi.h"
#include "tools/link/front_end/front_end.h"
#include "tools/link/ir/named_pass.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/ir/polls.h"

#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

void keep_one_copy(GlobalVariable &variable) {
  if (!variable.hasName())
    variable.setName("variable");
  variable.addAttribute(kOneCopy);
  variable.setLinkage(GlobalValue::ExternalLinkage);
}

bool is_ordinary_definition(const GlobalVariable &variable) {
  return !variable.isDeclaration() && !variable.hasAppendingLinkage() &&
         variable.getAddressSpace() != kGroupSpace;
}

/// Clang lists each `declare target` variable as {1, name, flags, order}. It gives the host an
/// entry for those that are visible outside their file.
void mark_host_visible_variables(Module &module) {
  constexpr uint64_t kVariableEntry = 1;
  constexpr uint64_t kIndirectFlag = 8;
  constexpr uint64_t kVirtualTableFlag = 32; // The Clang plugin's list takes the place of these.
  NamedMDNode *entries = module.getOrInsertNamedMetadata("omp_offload.info");
  for (const MDNode *entry : entries->operands()) {
    const auto number = [&](unsigned index) {
      return mdconst::extract<ConstantInt>(entry->getOperand(index))->getZExtValue();
    };
    if (number(0) != kVariableEntry || number(2) & kVirtualTableFlag)
      continue;
    GlobalVariable *variable =
        module.getGlobalVariable(cast<MDString>(entry->getOperand(1))->getString());
    if (!variable || !is_ordinary_definition(*variable))
      continue;
    variable->addAttribute(kHostVisible);
    keep_one_copy(*variable);
    if (number(2) & kIndirectFlag)
      module.setModuleFlag(Module::Max, kHostFunctionPointers, 1U);
  }
  module.eraseNamedMetadata(entries);
  for (GlobalVariable &variable : make_filter_range(module.globals(), lists_virtual_table)) {
    variable.addAttribute(kHostVisible);
    keep_one_copy(variable);
  }
}

void make_kernel_of_list(Module &module, StringRef list_name, StringRef kernel_name,
                         bool backwards) {
  GlobalVariable *list = module.getNamedGlobal(list_name);
  if (!list)
    return;
  std::multimap<uint64_t, Function *> by_priority;
  for (const Use &use : list->getInitializer()->operands()) {
    const auto *entry = cast<Constant>(use);
    if (auto *function = dyn_cast<Function>(entry->getAggregateElement(1)->stripPointerCasts()))
      by_priority.emplace(cast<ConstantInt>(entry->getAggregateElement(0U))->getZExtValue(),
                          function);
  }
  list->eraseFromParent();
  SmallVector<Function *> calls(make_second_range(by_priority));
  if (calls.empty())
    return;
  if (backwards)
    std::ranges::reverse(calls);
  IRBuilder<> builder(&add_empty_kernel(module, kernel_name)->front().front());
  for (Function *function : calls) {
    function->removeDeadConstantUsers();
    builder.CreateCall(function);
  }
}

void resolve_aliases_and_weak_references(Module &module) {
  resolve_aliases(module);
  for (GlobalObject &object : module.global_objects()) {
    object.setComdat(nullptr);
    if (object.hasExternalWeakLinkage())
      object.replaceAllUsesWith(Constant::getNullValue(object.getType()));
  }
}

void forget_restrict(Function &function) {
  for (Argument &parameter : function.args())
    parameter.removeAttr(Attribute::NoAlias);
}

/// `restrict` would let LLVM move an access past the point where another thread's comes first.
void forget_restrict_where_threads_meet(Module &module) {
  const CallGraph graph(module);
  const Polls polls(graph, /*counts_all=*/true);
  const Functions with_barriers = graph.reaching(kBarrier);
  for (Function *function : defined_functions(module))
    if (polls.are_made_by(function) || with_barriers.contains(function))
      forget_restrict(*function);
}

void join_debug_halves(Module &module) {
  for (Function *half : defined_functions(module)) {
    // With -g, Clang declares each capture `restrict`, though other threads share it.
    if (is_debug_half(*half))
      forget_restrict(*half);
    auto *call = half->hasOneUse() ? dyn_cast<CallInst>(half->user_back()) : nullptr;
    InlineFunctionInfo unused;
    if (call && is_debug_half(*half) && callee_of(call) == half && call->getFunction() != half &&
        InlineFunction(*call, unused, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false)
            .isSuccess())
      half->eraseFromParent();
  }
}

void erase_used_lists(Module &module) {
  for (const char *name : {"llvm.used", "llvm.compiler.used"})
    if (GlobalVariable *list = module.getNamedGlobal(name))
      list->eraseFromParent();
  for (const GlobalValue &value : module.global_values())
    value.removeDeadConstantUsers();
}

/// Most of the libraries' atomic operations count things, and no thread waits by them.
void mark_library_atomics(Function &function) {
  if (!function.hasFnAttribute(kNeverWaits) &&
      (!function.hasFnAttribute(kRuntimeFunction) || effects_of(function) & effect::kPolls))
    return;
  for (Instruction &instruction : instructions(function))
    if (const Function *callee = callee_of(&instruction);
        instruction.isAtomic() || (callee && callee->isDeclaration()))
      instruction.setMetadata(kNoPoll, MDNode::get(function.getContext(), {}));
}

void mark_as_question(Function &marker) {
  // Merging two calls would make a variable of the argument.
  for (const auto kind : {Attribute::NoMerge, Attribute::Speculatable, Attribute::WillReturn,
                          Attribute::NoUnwind, Attribute::NoSync, Attribute::NoCallback})
    marker.addFnAttr(kind);
  // This one is told apart by the tests that lead to it.
  if (marker.getName() == kIsSinglePass)
    marker.removeFnAttr(Attribute::Speculatable);
  marker.setDoesNotAccessMemory();
  marker.setNotConvergent();
  for (CallInst *call : calls_to(&marker))
    call->setNotConvergent();
}

const NamedPass kPrepare("prepare", [](Module &module, const Target &target) {
  prepare_program(module, target);
  prepare_for_shapes(module);
  return Status();
});

} // namespace

void prepare_program(Module &module, const Target &target) {
  erase_used_lists(module);
  resolve_aliases_and_weak_references(module);
  mark_host_visible_variables(module);
  make_kernel_of_list(module, "llvm.global_ctors", kConstructorKernel, false);
  make_kernel_of_list(module, "llvm.global_dtors", kDestructorKernel, true);
  internalise(module);
  run_passes(module, target, "globaldce");
  join_debug_halves(module);
  restore_local_variables(module);
  drop_second_simd_loops(module);

  // A constant needs one address only if the program can compare it.
  for (GlobalVariable &variable : module.globals())
    if (is_ordinary_definition(variable) && !variable.hasGlobalUnnamedAddr() &&
        !variable.getName().ends_with("_environment"))
      keep_one_copy(variable);
}

void prepare_for_shapes(Module &module) {
  for (GlobalVariable &variable : module.globals())
    if (is_ordinary_definition(variable) && !variable.isConstant() &&
        !variable.getName().ends_with("_dynamic_environment"))
      keep_one_copy(variable);
  for (const StringRef name : kQuestions)
    if (Function *marker = module.getFunction(name))
      mark_as_question(*marker);
  for_each(module, mark_library_atomics);
  forget_restrict_where_threads_meet(module);
}

} // namespace davit
