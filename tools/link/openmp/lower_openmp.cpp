// Turns Clang's OpenMP kernels into plain ones, and records what the runtime needs to launch them.
#include "tools/link/lowering.h"
#include "tools/link/named_pass.h"
#include "tools/link/openmp/passes.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace davit {
namespace {

constexpr StringRef kInTeam = "__davit_in_team";

/// The runtime functions that stay calls until teams are formed, because steps look for them.
constexpr StringRef kRecognised[] = {kBarrier,
                                     "omp_set_lock",
                                     "omp_unset_lock",
                                     "omp_test_lock",
                                     "omp_set_nest_lock",
                                     "omp_unset_nest_lock",
                                     "omp_test_nest_lock"};
/// Those that steps call after unused functions have been discarded.
constexpr StringRef kCalledLate[] = {
    "__davit_group_thread",   "__davit_takes_part", "__davit_has_teammates", "__davit_team_scratch",
    "__davit_thread_scratch", "__davit_my_turn",    "__davit_turn_count"};

/// Enough to turn variables into registers, without moving code across a region's call.
constexpr StringRef kSimplify =
    "always-inline,globaldce,cgscc(devirt<4>(inline,function(sroa<modify-cfg>,early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate,loop-unroll-full),"
    "sroa<modify-cfg>,instcombine<no-verify-fixpoint>,simplifycfg),function-attrs)),globaldce";
constexpr StringRef kTidy = "function(sroa<modify-cfg>,early-cse,instsimplify,simplifycfg)";

struct Kernel {
  Function *function = nullptr;
  KernelTraits traits;
  bool asks_for_threads = false;  ///< By a clause or a call inside the region.
  bool changes_team_size = false; ///< By a call.
  bool reads_thread_limit = false;
};

/// Whether the instruction has no effect that the program could see from another thread.
bool is_private_or_runtime(const Instruction &instruction) {
  const Value *written = nullptr;
  if (const auto *store = dyn_cast<StoreInst>(&instruction))
    written = store->getPointerOperand();
  else if (const auto *copy = dyn_cast<MemIntrinsic>(&instruction))
    written = copy->getDest();
  if (written)
    return isa<AllocaInst>(getUnderlyingObject(written));
  const StringRef callee = callee_name(&instruction);
  return !instruction.mayWriteToMemory() || callee.starts_with("__kmpc_") ||
         callee.starts_with("llvm.");
}

/// Whether a region's effects are only those of its one loop, whoever runs which iteration.
bool only_shares_a_loop(Function &body) {
  std::vector<CallInst *> starts = calls_to(body, "__kmpc_for_static_init_");
  append_range(starts, calls_to(body, "__kmpc_distribute_static_init_"));
  append_range(starts, calls_to(body, "__kmpc_dispatch_init_"));
  if (starts.size() != 1)
    return false;
  const DominatorTree dominators(body);
  const auto after = [&](ArrayRef<CallInst *> calls, const Instruction &instruction) {
    return any_of(calls, [&](CallInst *call) { return dominators.dominates(call, &instruction); });
  };
  std::vector<CallInst *> ends = calls_to(body, "__kmpc_for_static_fini");
  append_range(ends, calls_to(body, "__kmpc_distribute_static_fini"));
  append_range(ends, calls_to(body, "__kmpc_dispatch_deinit"));
  const std::vector<CallInst *> reductions = calls_to(body, "__kmpc_nvptx_parallel_reduce");
  return all_of(instructions(body), [&](const Instruction &instruction) {
    return is_private_or_runtime(instruction) ||
           (after(starts, instruction) && !after(ends, instruction)) ||
           (after(reductions, instruction) && !instruction.isAtomic());
  });
}

/// Reads what a kernel's source asks for, before any of it is rewritten.
Kernel survey(Function &function, KernelShape shape) {
  static const StringSet<> kThreadQueries{
      "omp_get_thread_num",   "omp_get_num_threads",  "omp_get_max_threads",
      "omp_get_thread_limit", "omp_get_team_size",    "omp_get_ancestor_thread_num",
      "omp_in_parallel",      "omp_get_active_level", "omp_get_num_procs"};
  enum : uint8_t { kThreads = 3, kBody = 5 };
  Kernel kernel{&function, {.shape = shape}};
  KernelTraits &traits = kernel.traits;
  traits.threads_visible = traits.bare = calls_to(function, "__kmpc_target_init").empty();
  for (Function *part : reachable_from(function)) {
    const StringRef name = part->getName();
    traits.threads_visible |= kThreadQueries.contains(name) || name.starts_with("ompx_");
    kernel.asks_for_threads |= name == "omp_set_num_threads";
    kernel.changes_team_size |=
        name == "omp_set_num_threads" || name == "omp_set_max_active_levels";
    kernel.reads_thread_limit |= name == "omp_get_thread_limit";
    traits.reduces_across_teams |= name == "__kmpc_nvptx_teams_reduce_nowait_v2";
    for (CallInst *call : calls_to(*part, "__kmpc_parallel_60")) {
      const auto *threads = dyn_cast<ConstantInt>(call->getArgOperand(kThreads));
      const int64_t count = threads ? threads->getSExtValue() : 0;
      kernel.asks_for_threads |= !threads || count > 1;
      traits.wanted_threads = std::clamp<int64_t>(count, traits.wanted_threads, kMaxTeamSize);
      traits.threads_visible |=
          !only_shares_a_loop(*cast<Function>(call->getArgOperand(kBody)->stripPointerCasts()));
    }
  }
  return kernel;
}

/// The kernel's `teams` region, if it is one `distribute` loop and nothing tells one team from
/// another. Teams of one thread would leave most of a GPU idle, so there each thread plays a team.
Function *interchangeable_teams(const Kernel &kernel) {
  const KernelTraits &traits = kernel.traits;
  if (traits.shape != KernelShape::Gpu || traits.threads_visible || traits.reduces_across_teams)
    return nullptr;
  const auto is_team_memory = [](const Value *operand) {
    const auto *variable = dyn_cast<GlobalVariable>(getUnderlyingObject(operand));
    return variable && variable->getAddressSpace() == kGroupSpace;
  };
  for (Function *part : reachable_from(*kernel.function)) {
    const StringRef name = part->getName();
    if (is_contained({"__kmpc_parallel_60", "omp_get_team_num", "omp_get_num_teams"}, name) ||
        name.starts_with("llvm_omp_"))
      return nullptr;
    for (const Instruction &instruction : instructions(*part))
      if (!name.starts_with("__kmpc_") &&
          (any_of(instruction.operand_values(), is_team_memory) ||
           (isa<CallInst>(instruction) && cast<CallInst>(instruction).isIndirectCall())))
        return nullptr;
  }
  // Whatever else the kernel calls or writes would be done by every thread.
  Function *region = nullptr;
  for (const Instruction &instruction : instructions(*kernel.function))
    if (!region && callee_name(&instruction).contains("_omp_outlined"))
      region = cast<CallInst>(instruction).getCalledFunction();
    else if (!is_private_or_runtime(instruction))
      return nullptr;
  return region && only_shares_a_loop(*region) ? region : nullptr;
}

/// With -g, Clang splits each outlined function in two.
void inline_debug_halves(Module &module) {
  for (Function *half : defined_functions(module)) {
    const StringRef name = half->getName();
    auto *call = half->hasOneUse() ? dyn_cast<CallInst>(half->user_back()) : nullptr;
    InlineFunctionInfo unused;
    if ((name.ends_with("_debug__") || name.contains("_debug__.")) && call &&
        call->getCalledFunction() == half && InlineFunction(*call, unused).isSuccess())
      half->eraseFromParent();
  }
}

void discard_unused_runtime(Module &module, const Target &target) {
  internalise(module);
  for (const StringRef name : concat<const StringRef>(kRecognised, kCalledLate))
    module.getFunction(name)->setLinkage(GlobalValue::ExternalLinkage);
  for (const StringRef name : kRecognised)
    set_inlined(*module.getFunction(name), false);
  run_passes(module, target, "globaldce");
}

/// Settles, for each piece of code, whether a whole team runs it or one thread alone.
class Contexts {
public:
  explicit Contexts(Module &module) : module_(module) {
    for (Function &function : module)
      if (function.getName() == kInTeam || function.getName() == kTeamResults ||
          function.hasFnAttribute(kRegion))
        dependent_.insert(&function);
    for (size_t i = 0; i < dependent_.size(); ++i)
      for (User *user : dependent_[i]->users())
        if (auto *call = dyn_cast<CallInst>(user))
          dependent_.insert(call->getFunction());
    dependent_.remove_if([](Function *function) {
      return function->isDeclaration() || function->hasFnAttribute(kRegion) ||
             is_recursive(*function);
    });
  }

  /// Each region that the kernel starts gets a copy for the team.
  void specialise(Kernel &kernel) {
    settle(*kernel.function, kernel.traits.bare);
    std::vector<CallInst *> forks = all_of_kind<CallInst>(*kernel.function);
    erase_if(forks, [](CallInst *call) { return !call->hasFnAttr(kRegion); });
    const auto sizing = [](CallInst *fork) { return fork->getFnAttr(kRegion).getValueAsString(); };
    StringSet<> sizings;
    for (CallInst *fork : forks)
      if (sizing(fork) != kHelperRegion)
        sizings.insert(sizing(fork));
    if (kernel.traits.bare || kernel.traits.shape == KernelShape::Cpu)
      return;
    if (sizings.empty()) {
      if (!kernel.traits.threads_visible && kernel.traits.work_unit != WorkUnit::ThreadAsTeam)
        kernel.traits.max_threads = 1;
      return;
    }

    // If all regions want the same number of threads, the group need have no others.
    uint32_t common = 0;
    if (sizings.size() == 1 && !kernel.reads_thread_limit &&
        to_integer(sizings.begin()->first(), common))
      kernel.traits.max_threads = std::min(common, kMaxTeamSize);
    for (CallInst *fork : forks)
      copy_for_team(*fork,
                    sizing(fork) == kHelperRegion ||
                        (!kernel.changes_team_size && (common || sizing(fork) == kDefaultSize)));
  }

  /// All other regions are nested, and run on the thread that meets them.
  void finish() {
    std::vector<Function *> regions = defined_functions(module_);
    erase_if(regions, [](Function *function) { return !function->hasFnAttribute(kRegion); });
    for (Function *region : regions) {
      settle(*region, false);
      set_inlined(*region, true);
    }
    for (CallInst *call : calls_to(module_, kInTeam)) {
      IRBuilder<> builder(call);
      replace(call, call_runtime(builder, "__davit_has_teammates", call->getArgOperand(0)));
    }
  }

private:
  static bool is_recursive(Function &function) {
    const Functions reached = reachable_from(function);
    return any_of(function.users(), [&](User *user) {
      auto *instruction = dyn_cast<Instruction>(user);
      return instruction && reached.contains(instruction->getFunction());
    });
  }

  void settle(Function &function, bool in_team) {
    for (bool inlined = true; std::exchange(inlined, false);)
      for (CallInst *call : all_of_kind<CallInst>(function))
        if (InlineFunctionInfo unused; dependent_.contains(call->getCalledFunction()))
          inlined |= InlineFunction(*call, unused).isSuccess();
    for (CallInst *call : calls_to(function, kInTeam))
      replace(call, ConstantInt::getBool(call->getContext(), in_team));
  }

  void copy_for_team(CallInst &fork, bool whole_group) {
    ValueToValueMapTy unused;
    Function *region = CloneFunction(fork.getCalledFunction(), unused);
    fork.setCalledFunction(region);
    region->removeFnAttr(kRegion);
    region->addFnAttr(kTeamRegion, whole_group ? kWholeGroup : "part");
    region->addFnAttr(Attribute::NoDuplicate);
    settle(*region, true);
    if (whole_group)
      return;
    BasicBlock &entry = region->getEntryBlock();
    for (AllocaInst *variable : all_of_kind<AllocaInst>(*region))
      if (variable->isStaticAlloca())
        variable->moveBefore(entry.begin());
    IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
    Value *idle = builder.CreateNot(call_runtime(builder, "__davit_takes_part", region->getArg(0)));
    ReplaceInstWithInst(SplitBlockAndInsertIfThen(idle, builder.GetInsertPoint(), true),
                        ReturnInst::Create(builder.getContext()));
  }

  Module &module_;
  Functions dependent_; ///< Those that must be inlined for their context to be known.
};

/// Without a constant thread_limit, Clang limits a kernel to a default size. That is lifted, except
/// that AMD's back end needs some bound to allocate registers by.
void set_thread_bound(Kernel &kernel, const Target &target) {
  Function &function = *kernel.function;
  KernelTraits &traits = kernel.traits;
  const bool nvptx = target.architecture == Architecture::Nvptx64;
  const bool amdgcn = target.architecture == Architecture::Amdgcn;
  const uint32_t clang_default = nvptx ? 128 : 256;
  uint32_t bound = function.getFnAttributeAsParsedInteger("omp_target_thread_limit", clang_default);
  if (bound == clang_default || bound == 0 || traits.bare ||
      traits.work_unit == WorkUnit::ThreadAsTeam)
    bound = amdgcn && !kernel.asks_for_threads && !traits.bare ? clang_default : kMaxTeamSize;
  traits.max_threads =
      std::min({bound, kMaxTeamSize, traits.max_threads ? traits.max_threads : bound});
  if (traits.shape == KernelShape::Cpu)
    traits.max_threads = 1;

  function.removeFnAttr("nvvm.maxntid");
  if (nvptx && traits.max_threads < kMaxTeamSize && !traits.bare)
    function.addFnAttr("nvvm.maxntid", std::to_string(traits.max_threads));
  if (amdgcn)
    function.addFnAttr("amdgpu-flat-work-group-size", "1," + std::to_string(traits.max_threads));
}

std::vector<Kernel> rewrite_constructs(Module &module, const Target &target, KernelShape shape) {
  for (CallInst *call : calls_to(module, "__davit_is_cpu_shape"))
    replace(call, ConstantInt::getBool(module.getContext(), shape == KernelShape::Cpu));
  inline_debug_halves(module);
  restore_local_variables(module);
  std::vector<Kernel> kernels;
  for (Function *function : defined_functions(module)) {
    if (!is_kernel(*function))
      continue;
    const Kernel kernel = survey(*function, shape);
    if (shape == KernelShape::Cpu && kernel.asks_for_threads && kernel.traits.threads_visible)
      function->eraseFromParent();
    else
      kernels.push_back(kernel);
  }

  Functions threads_as_teams;
  for (const Kernel &kernel : kernels)
    if (Function *region = interchangeable_teams(kernel))
      threads_as_teams.insert(region);
  const DenseMap<Function *, LoopSummary> loops = rebuild_loops(module, shape, threads_as_teams);
  for (Kernel &kernel : kernels)
    for (Function *part : reachable_from(*kernel.function)) {
      kernel.traits.work_unit = std::max(kernel.traits.work_unit, loops.lookup(part).work_unit);
      kernel.traits.costly_start |= loops.lookup(part).costly_start;
    }
  lower_constructs(module, shape);
  set_aside_simd_hints(module);
  discard_unused_runtime(module, target);
  pass_thread_state(module);
  return kernels;
}

void settle_contexts(Module &module, const Target &target, KernelShape shape,
                     MutableArrayRef<Kernel> kernels) {
  if (shape == KernelShape::Cpu)
    for (CallInst *call : calls_to(module, kInTeam))
      replace(call, ConstantInt::getFalse(module.getContext()));
  // This also makes direct the calls of combiners and tasks that went through the runtime.
  run_passes(module, target, ("always-inline," + kTidy + ",always-inline,globaldce").str());
  Contexts contexts(module);
  for (Kernel &kernel : kernels) {
    contexts.specialise(kernel);
    set_thread_bound(kernel, target);
  }
  contexts.finish();
}

void simplify_around_regions(Module &module, const Target &target,
                             MutableArrayRef<Kernel> kernels) {
  run_passes(module, target, kSimplify);
  // Each round can uncover the variables that the last one's pointed to.
  const auto pass_by_value = [](Kernel &kernel) {
    return pass_captures_by_value(*kernel.function);
  };
  while (count_if(kernels, pass_by_value) > 0)
    run_passes(module, target, (kTidy + ",cgscc(function-attrs)").str());
}

void form_teams(MutableArrayRef<Kernel> kernels) {
  for (Kernel &kernel : kernels) {
    if (kernel.traits.bare)
      continue;
    place_variables(*kernel.function, kernel.traits);
    if (kernel.traits.work_unit != WorkUnit::ThreadAsTeam &&
        (kernel.traits.max_threads > 1 || !forks_of(*kernel.function).empty()))
      form_team(*kernel.function);
  }
}

void finish_synchronisation(Module &module, const Target &target) {
  run_passes(module, target, ("always-inline," + kTidy).str());
  for (Function *function : defined_functions(module)) {
    if (is_kernel(*function))
      remove_redundant_barriers(*function);
    take_turns_at_locks(*function);
  }
  for (const StringRef name : kRecognised)
    if (name != kBarrier || !target.is_spirv())
      set_inlined(*module.getFunction(name), true);
}

/// What must come after the optimiser, which would undo it or cannot do it.
void finish_for_spirv(Module &module, const Target &target, KernelShape shape,
                      ArrayRef<Kernel> kernels) {
  if (shape == KernelShape::Cpu)
    vectorise_loops(module, target);
  Function *barrier = module.getFunction(kBarrier);
  if (!barrier)
    return;
  for (const Kernel &kernel : kernels)
    merge_conditional_barriers(*kernel.function);
  set_inlined(*barrier, true);
  run_passes(module, target, "always-inline,function(sroa<preserve-cfg>),globaldce");
}

void print(const KernelVariant &variant) {
  const KernelTraits &traits = variant.traits;
  constexpr const char *kUnits[] = {"none", "team", "thread", "thread-as-team"};
  outs() << "; " << variant.kernel << ": max_threads=" << traits.max_threads
         << " wanted_threads=" << traits.wanted_threads
         << " work_unit=" << kUnits[static_cast<size_t>(traits.work_unit)]
         << " scratch=" << traits.scratch_bytes_per_team << '+' << traits.scratch_bytes_per_thread
         << (traits.threads_visible ? " threads_visible" : "")
         << (traits.reduces_across_teams ? " reduces_across_teams" : "")
         << (traits.costly_start ? " costly_start" : "") << (traits.bare ? " bare" : "") << '\n';
}

const NamedPass kPass("openmp-gpu", [](Module &module, const Target &target) -> Status {
  prepare_program(module, target);
  DAVIT_TRY(link_library(module, target.library_folder + "/devicertl-" + target.family + ".bc",
                         target, Take::Everything));
  for_each(DAVIT_UNWRAP(lower_openmp(module, target, KernelShape::Gpu)), print);
  return {};
});

} // namespace

Result<std::vector<KernelVariant>> lower_openmp(Module &module, const Target &target,
                                                KernelShape shape) {
  if (!calls_to(module, "__kmpc_barrier_simple_").empty())
    return failure("some device code was optimised before linking; compile every file with "
                   "davit-cc, or with one of Davit's config files");
  std::vector<Kernel> kernels = rewrite_constructs(module, target, shape);
  const StringRef prefix = shape == KernelShape::Gpu ? "gpu" : "cpu";
  DAVIT_TRY(checkpoint(module, target, prefix + ".constructs"));
  settle_contexts(module, target, shape, kernels);
  simplify_around_regions(module, target, kernels);
  DAVIT_TRY(checkpoint(module, target, prefix + ".regions"));
  form_teams(kernels);
  DAVIT_TRY(checkpoint(module, target, prefix + ".teams"));
  finish_synchronisation(module, target);
  lower_private_atomics(module);
  optimise(module, target);
  lower_private_atomics(module);
  if (target.is_spirv())
    finish_for_spirv(module, target, shape, kernels);

  std::vector<KernelVariant> variants;
  for (const Kernel &kernel : kernels) {
    const std::string name = kernel.function->getName().str();
    variants.push_back({name, name, kernel.traits});
  }
  return variants;
}

} // namespace davit
