#include "tools/link/driver/verifier.h"

#include "tools/link/front_end/clang_abi.h"
#include "tools/link/ir/call_graph.h"
#include "tools/link/ir/describe.h"
#include "tools/link/ir/named_pass.h"

#include <llvm/IR/Verifier.h>

using namespace llvm;

namespace davit {
namespace {

constexpr const char *kStageNames[] = {"linked", "constructs", "contexts", "modes",     "placement",
                                       "teams",  "call-stack", "variants", "optimised", "lowered"};

const char *name_of(Stage stage) { return kStageNames[static_cast<size_t>(stage)]; }

bool calls_any(const Instruction &instruction, ArrayRef<StringRef> names) {
  return is_contained(names, callee_name(&instruction));
}

bool is_fork(const Instruction &instruction) {
  return callee_of(&instruction) && callee_of(&instruction)->hasFnAttribute(kTeamRegion);
}

struct Invariant {
  Stage stage;
  const char *statement;
  bool (*is_broken_by)(const Instruction &, const Target &, const CallGraph &);
};

// clang-format off
constexpr Invariant kInvariants[] = {
    {Stage::Linked, "the program makes no call through a pointer",
     [](const Instruction &i, const Target &, const CallGraph &) {
       return isa<CallBase>(i) && cast<CallBase>(i).isIndirectCall() &&
              !i.getFunction()->hasFnAttribute(kRuntimeFunction);
     }},
    {Stage::Linked, "every local variable is an alloca",
     [](const Instruction &i, const Target &, const CallGraph &) {
       return entry_called(&i) == Entry::Globalise ||
              (callee_of(&i) && !callee_of(&i)->isDeclaration() && cast<CallInst>(i).hasByValArgument());
     }},
    {Stage::Constructs, "every call is direct",
     [](const Instruction &i, const Target &, const CallGraph &) {
       return isa<CallBase>(i) && cast<CallBase>(i).isIndirectCall();
     }},
    {Stage::Constructs, "regions, reductions, tasks and the thread's state are lowered",
     [](const Instruction &i, const Target &, const CallGraph &) {
       return is_contained({Entry::Parallel, Entry::ReduceTeam, Entry::ReduceTeams, Entry::AllocateTask},
                           entry_called(&i)) ||
              calls_any(i, {kCurrentThread, kAdoptThread, kIsCpuShape});
     }},
    {Stage::Contexts, "each function knows its context, and only a leader forks",
     [](const Instruction &i, const Target &, const CallGraph &) {
       return calls_any(i, kCurrentContext) ||
              (is_fork(i) && !i.getFunction()->hasFnAttribute(kLeaderOnly));
     }},
    {Stage::Modes, "each function knows its kernel's mode",
     [](const Instruction &i, const Target &, const CallGraph &) {
       return calls_any(i, {kMayWait, kIsScheduled, kYieldIfScheduled, kRegionSize});
     }},
    {Stage::Placement, "the hardware's stack holds only variables of constant size",
     [](const Instruction &i, const Target &, const CallGraph &) {
       return isa<AllocaInst>(i) && !cast<AllocaInst>(i).isStaticAlloca();
     }},
    {Stage::Teams, "no fork is left",
     [](const Instruction &i, const Target &, const CallGraph &) { return is_fork(i); }},
    {Stage::CallStack, "no function recurses or yields",
     [](const Instruction &i, const Target &, const CallGraph &graph) {
       return calls_any(i, {kYield, kHasWorkspace}) ||
              graph.is_recursive(const_cast<Function *>(i.getFunction()));
     }},
    {Stage::CallStack, "a CPU driver finds barriers only in kernels",
     [](const Instruction &i, const Target &target, const CallGraph &) {
       return target.may_be_cpu && calls_any(i, kBarrier) && !is_kernel(*i.getFunction());
     }},
    {Stage::Variants, "each loop knows whether it has a single pass",
     [](const Instruction &i, const Target &, const CallGraph &) { return calls_any(i, kIsSinglePass); }},
    {Stage::Optimised, "a failed thread ends",
     [](const Instruction &i, const Target &, const CallGraph &) {
       return calls_any(i, kStopThread);
     }},
    {Stage::Lowered, "launch values are parameters, and the barrier is the hardware's own",
     [](const Instruction &i, const Target &, const CallGraph &) {
       return calls_any(i, {kLaunchValueFunction, kBarrier});
     }}};
// clang-format on

const NamedPass kPass("verify", [](Module &module, const Target &target) -> Status {
  for (size_t stage = 0; stage < std::size(kStageNames); ++stage)
    DAVIT_TRY(verify(module, target, static_cast<Stage>(stage)));
  return {};
});

} // namespace

Status verify(Module &module, const Target &target, Stage stage) {
  const CallGraph graph(module);
  std::vector<Function *> kernels = defined_functions(module);
  erase_if(kernels, [](Function *function) { return !is_kernel(*function); });
  const Functions used = graph.reachable_from(kernels);
  for (const Invariant &invariant : kInvariants)
    for (Function *function :
         invariant.stage == stage ? used.getArrayRef() : ArrayRef<Function *>())
      for (const Instruction &instruction : instructions(*function))
        if (invariant.is_broken_by(instruction, target, graph))
          return failure(
              "after the stage '%s' it must hold that %s, but it does not in %s; this is "
              "a bug in Davit, so please report it with the source",
              name_of(stage), invariant.statement, describe(*function).c_str());
  return {};
}

Status checkpoint(Module &module, const Target &target, StringRef shape, Stage stage) {
  if (!target.dump_prefix.empty()) {
    const std::string path =
        (target.dump_prefix + "." + shape + (shape.empty() ? "" : ".") + name_of(stage) + ".ll")
            .str();
    std::error_code error;
    raw_fd_ostream file(path, error);
    if (error)
      return failure("cannot write %s: %s", path.c_str(), error.message().c_str());
    file << module;
  }
  if (verifyModule(module, &errs()))
    return failure("the IR is invalid after the stage '%s', which is a bug in Davit",
                   name_of(stage));
  return verify(module, target, stage);
}

} // namespace davit
