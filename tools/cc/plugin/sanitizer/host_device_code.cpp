// Checks the host device's accesses, and tells deviceRTL/sanitizer/host.cpp what libomp does.
#include "tools/cc/plugin/sanitizer/checks.h"

#include <llvm/IR/ConstantFold.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit::cc {
namespace {

using namespace sanitizer;

constexpr unsigned kForkedFunctionArgument = 2;

Instruction *start_of(Function &function) {
  return &*function.front().getFirstNonPHIOrDbgOrAlloca();
}

void call_hook_at_returns(Function &function, StringRef name) {
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator())) {
      IRBuilder<> builder(block.getTerminator());
      call_hook(builder, name);
    }
}

/// By any other call of libomp, one thread may wait for another or take over its memory.
bool orders_nothing(StringRef name) {
  static const Regex kNames(
      "^__kmpc_(global_thread_num|for_static_|dispatch_|push_|(end_)?(single|"
      "master|masked|serialized_parallel)|set_thread_limit)|^omp_(get|in|is)_");
  return kNames.match(name);
}

bool allocates(StringRef name) {
  static const Regex kNames("^_Z(nw|na|dl|da)|alloc$|memalign$|^(__kmpc_|omp_)?free$|^strn?dup$");
  return kNames.match(name);
}

void follow_fork(CallBase &fork, bool of_teams) {
  IRBuilder<> builder(&fork);
  if (of_teams)
    call_hook_after(fork, "__davit_sanitizer_after_teams");
  else
    call_hook(builder, "__davit_sanitizer_before_parallel");
  auto *body = dyn_cast<Function>(fork.getArgOperand(kForkedFunctionArgument));
  // Inlining may have copied the fork.
  if (!body || body->isDeclaration() || body->hasFnAttribute("davit-followed"))
    return;
  body->addFnAttr("davit-followed");
  IRBuilder<> start(start_of(*body));
  if (of_teams) {
    call_hook(start, "__davit_sanitizer_enter_team");
    return;
  }
  call_hook(start, "__davit_sanitizer_enter_parallel",
            start.CreateIntrinsic(Intrinsic::frameaddress, start.getPtrTy(), start.getInt32(0)));
  call_hook_at_returns(*body, "__davit_sanitizer_barrier");
}

void follow_reduction(CallBase &call) {
  IRBuilder<> builder(&call);
  call_hook(builder, "__davit_sanitizer_reduce");
  call_hook_after(call, "__davit_sanitizer_combine", &call);
  // Atomic updates would hide a race between teams, so libomp is told that there are none.
  constexpr unsigned kFlagsField = 1;
  constexpr uint64_t kHasAtomicUpdates = 0x10;
  auto *place = dyn_cast<GlobalVariable>(call.getArgOperand(0));
  auto *fields = place && place->hasInitializer()
                     ? dyn_cast<ConstantStruct>(place->getInitializer())
                     : nullptr;
  if (!fields)
    return;
  const uint64_t flags = cast<ConstantInt>(fields->getOperand(kFlagsField))->getZExtValue();
  place->setInitializer(ConstantFoldInsertValueInstruction(
      fields, builder.getInt32(flags & ~kHasAtomicUpdates), kFlagsField));
}

void ask_for_several_threads(CallBase &push) {
  IRBuilder<> builder(&push);
  Use &teams = push.getArgOperandUse(2);
  Use &threads = push.getArgOperandUse(3);
  teams = call_hook(builder, "__davit_sanitizer_team_count", teams.get(), builder.getInt32Ty());
  threads =
      call_hook(builder, "__davit_sanitizer_team_size", {threads, teams}, builder.getInt32Ty());
}

void follow_call(CallBase &call) {
  const StringRef name = call.getCalledFunction()->getName();
  IRBuilder<> builder(&call);
  if (name == "__kmpc_fork_teams" || name == "__kmpc_fork_call")
    follow_fork(call, name == "__kmpc_fork_teams");
  else if (name == "__kmpc_barrier" || name == "__kmpc_cancel_barrier")
    call_hook(builder, "__davit_sanitizer_barrier");
  else if (name.starts_with("__kmpc_reduce"))
    follow_reduction(call);
  else if (name.starts_with("__kmpc_end_reduce"))
    call_hook(builder, "__davit_sanitizer_end_reduce");
  else if (name == "__kmpc_push_num_teams")
    ask_for_several_threads(call);
  else if (allocates(name) && !name.contains("task"))
    call_hook(builder, "__davit_sanitizer_allocate");
  else if (name.starts_with("__kmpc_") || name.starts_with("omp_")
               ? !orders_nothing(name)
               : name.starts_with("__atomic_") || name.starts_with("__cxa_guard_") ||
                     name.starts_with("pthread_"))
    call_hook(builder, "__davit_sanitizer_synchronise");
}

/// libomp calls these for one thread with another's data.
bool works_for_others(const Function &function) {
  const StringRef name = function.getName();
  return name.starts_with(".omp_task_") || name.starts_with(".omp.copyprivate.");
}

void add_checks(Function &function, const std::vector<MemoryAccess> &accesses) {
  SmallVector<std::pair<Value *, Instruction *>> conditions;
  StringMap<Value *> sites;
  for (const MemoryAccess &access : accesses) {
    IRBuilder<> builder(access.instruction);
    const std::string text =
        device_site_text(*access.instruction, shared_variable_of(*access.instruction));
    Value *&site = sites[text];
    if (!site)
      site = device_site(*function.getParent(), text, 0);
    Value *base = base_of(access.pointer);
    const auto *call = dyn_cast<IntrinsicInst>(base);
    const bool is_own = call && call->getIntrinsicID() == Intrinsic::threadlocal_address;
    if (may_synchronise(*access.instruction))
      call_hook(builder, "__davit_sanitizer_synchronise");
    Value *is_allowed = call_hook(
        builder, "__davit_sanitizer_access",
        {access.pointer, builder.CreateZExtOrTrunc(access.bytes, builder.getInt64Ty()), site,
         builder.getInt32(access.bits | conditions.size() << kOrdinalShift |
                          (is_own ? kCannotRace : 0) |
                          (text.empty() ? kCannotRace | kOnlyCopies : 0)),
         base},
        builder.getInt8Ty());
    conditions.emplace_back(builder.CreateTrunc(is_allowed, builder.getInt1Ty()),
                            access.instruction);
  }
  for (const auto &[is_allowed, instruction] : conditions)
    access_only_if(is_allowed, instruction);
  function.removeFnAttr(Attribute::Memory);
}

} // namespace

void check_host_device_code(Module &module) {
  wrap_deallocators(module);
  std::vector<std::pair<Function *, std::vector<MemoryAccess>>> functions;
  std::vector<CallBase *> calls;
  for (Function &function : module)
    if (!function.isDeclaration() &&
        !function.hasFnAttribute(Attribute::DisableSanitizerInstrumentation)) {
      functions.emplace_back(&function, accesses_to_check(function));
      append_range(calls, direct_calls_in(function));
    }
  for (const auto &[function, accesses] : functions)
    add_checks(*function, accesses);
  for (CallBase *call : calls)
    if (call->getCalledFunction()->isDeclaration())
      follow_call(*call);
  for (Function *function : make_first_range(functions)) {
    IRBuilder<> start(start_of(*function));
    if (function->getName().starts_with("__omp_offloading_") && !function->hasLocalLinkage()) {
      call_hook(start, "__davit_sanitizer_enter_kernel");
      call_hook_at_returns(*function, "__davit_sanitizer_leave_kernel");
    } else if (works_for_others(*function)) {
      call_hook(start, "__davit_sanitizer_synchronise");
    } else {
      mark_as_checked(*function);
    }
  }
  for (CallBase *call : calls)
    if (call->getCalledFunction()->isDeclarationForLinker())
      follow_heap(*call);
}

} // namespace davit::cc
