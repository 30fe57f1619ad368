// Gives each kernel its mode. Cooperative mode is right for all; a kernel keeps the hardware's
// barrier only if every thread of its group is sure to come to each one.
#include "tools/link/front_end/clang_abi.h"
#include "tools/link/ir/inlining.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/ir/polls.h"
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/placement.h"
#include "tools/link/openmp/teams.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

/// Enough to turn variables into registers, without moving code across a region's call.
constexpr StringRef kSimplify =
    "globaldce,always-inline,cgscc(inline,function(sroa<modify-cfg>,early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,tailcallelim,loop(loop-rotate,loop-unroll-full),"
    "sroa<modify-cfg>,instcombine<no-verify-fixpoint>,simplifycfg),function-attrs),globaldce";

/// A loop that is only suspected of waiting yields once in so many passes.
constexpr uint32_t kPassesPerYield = 8;
/// Beyond this, a CPU driver takes far longer to compile a kernel than to run it. Each barrier of a
/// region that leaves threads out costs it several times as much.
constexpr size_t kMostBarriersForCpu = 48;
constexpr size_t kPartialBarrierCost = 4;

void simplify(Program &program) {
  Module &module = program.module;
  run_passes(module, program.target, kSimplify);
  // Each round can uncover the variables that the last one's pointed to.
  const auto pass_by_value = [&](const Kernel &kernel) {
    return program.is_on(Optimisation::CapturesByValue) &&
           pass_captures_by_value(*kernel.function) &&
           program.apply(Optimisation::CapturesByValue, *kernel.function, nullptr);
  };
  while (count_if(program.kernels, pass_by_value) > 0)
    run_passes(module, program.target, kTidy + ",cgscc(function-attrs)");
  if (fix_arrays_of_constant_size(program))
    run_passes(module, program.target, kTidy);
}

bool lets_others_run(BasicBlock *block) {
  return any_of(*block, [](const Instruction &instruction) {
    const Function *callee = callee_of(&instruction);
    return callee && (callee->hasFnAttribute(kTeamRegion) ||
                      is_contained({kBarrier, kYield, kYieldIfScheduled}, callee->getName()));
  });
}

void add_yield(BasicBlock *header) {
  Function &function = *header->getParent();
  IRBuilder<> builder(&*after_variables(function));
  Value *passes = add_variable(builder, builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), passes);
  builder.SetInsertPoint(header->getFirstInsertionPt());
  Value *count =
      builder.CreateAdd(builder.CreateLoad(builder.getInt32Ty(), passes), builder.getInt32(1));
  builder.CreateStore(count, passes);
  Value *is_due = builder.CreateIsNull(builder.CreateAnd(count, kPassesPerYield - 1));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_due, builder.GetInsertPoint(), false));
  call_by_name(builder, kYield, builder.getVoidTy());
}

/// The runtime's own waits have a yield already. This adds one to each of the program's.
void add_yields(Module &module) {
  const CallGraph graph(module);
  const Polls polls(graph, /*counts_all=*/false);
  Functions changed;
  for (Function *function : defined_functions(module)) {
    if (!polls.are_made_by(function))
      continue;
    CycleInfo cycles;
    cycles.compute(*function);
    const DominatorTree dominators(*function);
    SetVector<BasicBlock *> headers;
    for (const Cycle *outermost : cycles.toplevel_cycles())
      for (const Cycle *cycle : depth_first(outermost))
        if (polls.may_wait_in(*cycle, dominators, lets_others_run))
          headers.insert(cycle->getHeader());
    for_each(headers, add_yield);
    if (!headers.empty())
      changed.insert(function);
  }
  for (Function *function : graph.reaching([&](Function &f) { return changed.contains(&f); }))
    forget_effects(*function);
}

class ModeChooser {
public:
  explicit ModeChooser(const Program &program)
      : program_(program), graph_(program.module), yielding_(graph_.reaching(kYield)),
        with_barriers_(graph_.reaching(kBarrier)),
        with_recursive_barriers_(graph_.reaching([&](Function &function) {
          return with_barriers_.contains(&function) && graph_.is_recursive(&function);
        })) {
    with_barriers_.remove(program.module.getFunction(kBarrier));
  }

  void choose(Kernel &kernel) const {
    Function &function = *kernel.function;
    kernel.may_wait = yielding_.contains(&function);
    kernel.traits.may_have_fewer_teams &= !kernel.may_wait;
    const bool has_leader = function.hasFnAttribute(kLeaderOnly);
    Functions team_code;
    for (CallInst *fork : forks_of(function))
      team_code.insert(callee_of(fork));
    if (!has_leader && kernel.traits.max_threads > 1)
      team_code.insert(&function);
    if (kernel.mode == Mode::Cooperative)
      return;
    if (team_code.empty()) {
      if (kernel.traits.max_threads == 1)
        kernel.mode = Mode::Independent;
      return;
    }
    // The exchanges between lanes of the kernel language mean what they do in CUDA, as do its
    // waits.
    if (kernel.effects & effect::kNeedsLanesInStep && !program_.target.may_be_cpu &&
        (!has_leader || all_of(team_code, [](Function *f) { return has_whole_group(*f); })))
      return;
    if (!program_.apply(Optimisation::HardwareBarriers, function,
                        obstacle_in(team_code, has_leader)))
      kernel.mode = Mode::Cooperative;
  }

private:
  /// On the way, this inlines the barriers that must be in the code of the team itself.
  const char *obstacle_in(const Functions &team_code, bool has_leader) const {
    const Target &target = program_.target;
    size_t cost = 0;
    for (Function *code : team_code) {
      if (yielding_.contains(code) && !target.threads_progress_independently)
        return "a thread may wait for a teammate other than at a barrier";
      if (with_recursive_barriers_.contains(code))
        return "a recursive function has a barrier";
      const bool is_partial = has_leader && !has_whole_group(*code);
      if ((is_partial || target.may_be_cpu) &&
          !inline_all(*code, with_barriers_, [](Function *) { return false; }))
        return "its barriers are in very many calls";
      cost += calls_in(*code, kBarrier).size() * (is_partial ? kPartialBarrierCost : 1);
    }
    return target.may_be_cpu && cost > kMostBarriersForCpu ? "it has many barriers" : nullptr;
  }

  const Program &program_;
  CallGraph graph_;
  Functions yielding_;
  Functions with_barriers_;
  Functions with_recursive_barriers_;
};

Functions reachable_from_kernels(const Program &program, const CallGraph &graph,
                                 function_ref<bool(const Kernel &)> test) {
  SmallVector<Function *> roots;
  for (const Kernel &kernel : program.kernels)
    if (test(kernel))
      roots.push_back(kernel.function);
  return graph.reachable_from(roots);
}

/// Gives the cooperative kernels their own copy of each function that depends on the mode.
Functions separate_cooperative_code(const Program &program) {
  const CallGraph graph(program.module);
  const Functions dependent = graph.reaching([](Function &function) {
    return function.hasFnAttribute(kTeamRegion) ||
           is_contained({kBarrier, kIsScheduled, kYieldIfScheduled}, function.getName());
  });
  DenseMap<Function *, Function *> copies;
  Functions own;
  for (Function *function : reachable_from_kernels(
           program, graph, [](const Kernel &kernel) { return kernel.mode == Mode::Cooperative; }))
    if (is_kernel(*function))
      own.insert(function);
    else if (dependent.contains(function) && !function->isDeclaration() &&
             function->getName() != kBarrier)
      own.insert(copies[function] = copy_function(*function));
  for (Function *function : own)
    for (CallInst *call : calls_in(*function, [&](Function *f) { return copies.contains(f); }))
      call->setCalledFunction(copies[callee_of(call)]);
  return own;
}

void answer_questions_about_modes(Program &program) {
  Module &module = program.module;
  const Functions cooperative = separate_cooperative_code(program);
  const auto is_scheduled = [&](Function *function) {
    return cooperative.contains(function) && !program.target.threads_progress_independently;
  };
  answer(module, kIsScheduled, is_scheduled);
  for (CallInst *call : calls_to(module, kYieldIfScheduled))
    if (is_scheduled(call->getFunction()))
      call->setCalledFunction(module.getFunction(kYield));
    else
      call->eraseFromParent();
  const Functions waiting =
      reachable_from_kernels(program, CallGraph(module), std::mem_fn(&Kernel::may_wait));
  answer(module, kMayWait, [&](Function *function) { return waiting.contains(function); });
}

} // namespace

void choose_modes(Program &program) {
  simplify(program);
  size_groups_by_regions(program);
  add_yields(program.module);
  const ModeChooser chooser(program);
  for (Kernel &kernel : program.kernels)
    chooser.choose(kernel);
  answer_questions_about_modes(program);
  run_passes(program.module, program.target, "globaldce," + kTidy);
}

} // namespace davit
