// Settles who runs each piece of code: a team's leader, the threads of the active region, or a
// thread alone. A function to which that matters gets one copy for each context that calls it, so
// the answer is a constant everywhere, also behind pointers and in recursion, and the code grows at
// most threefold. A leader's call of a region is a fork; every other one is a plain call.
#include "tools/link/front_end/clang_abi.h"
#include "tools/link/ir/call_graph.h"
#include "tools/link/ir/inlining.h"
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/placement.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

StringRef sizing_of(const Function &region) {
  return region.getFnAttribute(kRegion).getValueAsString();
}

bool is_program_region(const Function &function) {
  return function.hasFnAttribute(kRegion) && sizing_of(function) != kHelperRegion;
}

/// A leader's large variables exist once for the team, and not for each of its threads.
bool has_large_variable(Function &function) {
  return any_of(all_of_kind<AllocaInst>(function), [](AllocaInst *variable) {
    return !variable->isStaticAlloca() || size_of(*variable) > kLargestOnLeaderStack ||
           variable->hasMetadata(kWantsGroupMemory);
  });
}

class Contexts {
public:
  explicit Contexts(const Program &program) {
    const CallGraph graph(program.module);
    dependent_ = graph.reaching([](Function &function) {
      return function.getName() == kCurrentContext || function.hasFnAttribute(kRegion) ||
             has_large_variable(function);
    });
    const Functions starting_regions = graph.reaching(is_program_region);
    for (Function *region : starting_regions)
      if (is_program_region(*region) &&
          any_of(graph.callees(region), [&](Function *f) { return starting_regions.contains(f); }))
        nesting_.insert(region);

    SmallVector<Function *> with_threads;
    for (const Kernel &kernel : program.kernels) {
      sizes_change_ |= (kernel.effects & effect::kChangesTeamSize) != 0;
      if (kernel.has_regions)
        with_threads.push_back(kernel.function);
    }
    with_threads_ = graph.reachable_from(with_threads);
  }

  void settle_from(Function &kernel, Context context) {
    pending_.emplace_back(&kernel, context);
    while (!pending_.empty())
      std::apply([&](Function *f, Context c) { settle(*f, c); }, pending_.pop_back_val());
  }

private:
  Function *version(Function *original, Context context) {
    if (!dependent_.contains(original) || original->isDeclaration())
      return original;
    Function *&copy = versions_[{original, context}];
    if (copy)
      return copy;
    copy = copy_function(*original);
    pending_.emplace_back(copy, context);
    if (!copy->hasFnAttribute(kRegion))
      return copy;
    if (context == Context::Team) {
      copy->addFnAttr(kTeamRegion, "part");
    } else {
      copy->removeFnAttr(kRegion);
      set_inlined(*copy, true);
    }
    return copy;
  }

  void settle(Function &function, Context context) {
    if (context == Context::Leader)
      function.addFnAttr(kLeaderOnly);
    for (CallInst *call : all_of_kind<CallInst>(function)) {
      Function *callee = callee_of(call);
      if (!callee)
        continue;
      if (callee->getName() == kCurrentContext)
        replace(call, ConstantInt::get(call->getType(), static_cast<uint32_t>(context)));
      else if (!callee->hasFnAttribute(kRegion))
        call->setCalledFunction(version(callee, context));
      else if (context == Context::Leader)
        start_region(*call, callee);
      else
        call->setCalledFunction(version(callee, Context::Alone));
    }
  }

  /// A region of one thread is not active, so one inside it can still have the team.
  void start_region(CallInst &call, Function *region) {
    const StringRef sizing = sizing_of(*region);
    if (sizing == "1" || !with_threads_.contains(region)) {
      call.setCalledFunction(version(region, Context::Leader));
      return;
    }
    call.setCalledFunction(version(region, Context::Team));
    if (!nesting_.contains(region) || (sizing != kComputedSize && !sizes_change_))
      return;
    IRBuilder<> builder(&call);
    Instruction *if_inactive = nullptr;
    Instruction *if_active = nullptr;
    SplitBlockAndInsertIfThenElse(builder.CreateICmpEQ(call.getArgOperand(0), builder.getInt32(1)),
                                  call.getIterator(), &if_inactive, &if_active);
    call.moveBefore(if_active->getIterator());
    builder.SetInsertPoint(if_inactive);
    builder.CreateCall(version(region, Context::Leader), SmallVector<Value *>(call.args()));
  }

  Functions dependent_;
  Functions nesting_;      ///< The regions that may start another.
  Functions with_threads_; ///< All that is reached by kernels that have parallel regions.
  bool sizes_change_ = false;
  DenseMap<std::pair<Function *, Context>, Function *> versions_;
  SmallVector<std::pair<Function *, Context>> pending_;
};

bool is_team_region(const Function *function) { return function->hasFnAttribute(kTeamRegion); }

/// Brings all forks into the kernel itself, each with a copy of its region to specialise.
void gather_forks(const Program &program, Kernel &kernel, const Functions &forking) {
  Function &function = *kernel.function;
  if (!inline_all(function, forking, is_team_region)) {
    program.apply(Optimisation::HardwareBarriers, function,
                  "its parallel regions are in recursive functions, or in very many calls");
    kernel.mode = Mode::Cooperative;
    return;
  }
  const std::vector<CallInst *> forks = forks_of(function);
  StringSet<> sizings;
  for (CallInst *fork : forks)
    if (is_program_region(*callee_of(fork)))
      sizings.insert(sizing_of(*callee_of(fork)));

  // If all regions want the same number of threads, the group need have no others.
  uint32_t common = 0;
  if (!(kernel.effects & effect::kSeesThreadLimit) &&
      (sizings.empty() || (sizings.size() == 1 && to_integer(sizings.begin()->first(), common))))
    kernel.traits.max_threads = std::clamp(common, 1U, kMaxTeamSize);
  for (CallInst *fork : forks) {
    Function *region = copy_function(*callee_of(fork));
    fork->setCalledFunction(region);
    region->addFnAttr(Attribute::NoDuplicate);
    const StringRef sizing = sizing_of(*region);
    const bool is_whole =
        sizing == kHelperRegion ||
        (!(kernel.effects & effect::kChangesTeamSize) && (common || sizing == kDefaultSize));
    if (is_whole && program.apply(Optimisation::WholeGroup, *region, nullptr))
      region->addFnAttr(kTeamRegion, kWholeGroup);
  }
}

/// Without a constant thread_limit, Clang limits a kernel to a default size. That is lifted, unless
/// the back end needs some bound to allocate registers by.
void set_thread_bound(Kernel &kernel, const Target &target) {
  KernelTraits &traits = kernel.traits;
  uint32_t bound = kernel.function->getFnAttributeAsParsedInteger("omp_target_thread_limit",
                                                                  target.clang_thread_bound);
  if (bound == target.clang_thread_bound || bound == 0 || traits.bare ||
      traits.work_unit == WorkUnit::ThreadAsTeam)
    bound = target.default_thread_bound && !kernel.asks_for_threads && !traits.bare
                ? target.default_thread_bound
                : kMaxTeamSize;
  traits.max_threads =
      std::min({bound, kMaxTeamSize, traits.max_threads ? traits.max_threads : bound});
  if (traits.shape == KernelShape::Cpu)
    traits.max_threads = 1;
}

Context first_context(const KernelTraits &traits) {
  if (traits.shape == KernelShape::Cpu || traits.work_unit == WorkUnit::ThreadAsTeam)
    return Context::Alone;
  return traits.bare ? Context::Team : Context::Leader;
}

} // namespace

void settle_contexts(Program &program) {
  Contexts contexts(program);
  for (const Kernel &kernel : program.kernels)
    contexts.settle_from(*kernel.function, first_context(kernel.traits));

  const Functions forking =
      CallGraph(program.module).reaching([](Function &f) { return is_team_region(&f); });
  for (Kernel &kernel : program.kernels) {
    if (first_context(kernel.traits) == Context::Leader)
      gather_forks(program, kernel, forking);
    else
      kernel.mode = Mode::Independent;
    set_thread_bound(kernel, program.target);
  }
}

} // namespace davit
