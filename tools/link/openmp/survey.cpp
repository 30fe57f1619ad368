// What a kernel's source says about its teams and threads, before any of it is rewritten.
#include "tools/link/openmp/constructs.h"

#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace davit {
namespace {

struct Facts {
  unsigned effects = 0;
  uint32_t wanted_threads = 0;
  bool has_regions = false;
  bool reduces_across_teams = false;

  void operator|=(const Facts &other) {
    effects |= other.effects;
    wanted_threads = std::max(wanted_threads, other.wanted_threads);
    has_regions |= other.has_regions;
    reduces_across_teams |= other.reduces_across_teams;
  }
};

bool is_group_variable(const Value *operand) {
  const auto *variable = dyn_cast<GlobalVariable>(getUnderlyingObject(operand));
  return variable && variable->getAddressSpace() == kGroupSpace && !is_reduction_buffer(*variable);
}

Facts own_facts(Function &function) {
  Facts facts{effects_of(function)};
  facts.reduces_across_teams = entry_of(function) == Entry::ReduceTeams;
  if (function.hasFnAttribute(kRuntimeFunction))
    return facts;
  for (const Instruction &instruction : instructions(function))
    if (any_of(instruction.operand_values(), is_group_variable))
      facts.effects |= effect::kSeesTeams;
  for (CallInst *call : calls_in(function, Entry::Parallel)) {
    const auto *threads = dyn_cast<ConstantInt>(call->getArgOperand(ParallelArgument::kThreads));
    const int64_t count = threads ? threads->getSExtValue() : 0;
    facts.has_regions = true;
    facts.wanted_threads = std::clamp<int64_t>(count, facts.wanted_threads, kMaxTeamSize);
    if (!threads || count > 1)
      facts.effects |= effect::kAsksForThreads;
    Function &body = *function_argument(*call, ParallelArgument::kBody);
    if (!only_shares_a_loop(body) || carries_private_state(body))
      facts.effects |= effect::kSeesThreads;
  }
  return facts;
}

const char *why_threads_cannot_be_teams(const Kernel &kernel, const CallInst &teams) {
  if (kernel.traits.reduces_across_teams)
    return "it has a reduction across teams";
  if (kernel.effects & (effect::kSeesThreads | effect::kSeesTeams))
    return "it asks about teams or threads, or has a variable for each team";
  if (!only_starts_teams(*kernel.function) || !only_shares_a_loop(*callee_of(&teams)))
    return "it does more than one distribute loop";
  return nullptr;
}

} // namespace

bool only_starts_teams(Function &kernel) {
  const CallInst *teams = teams_call_of(kernel);
  return teams && all_of(instructions(kernel), [&](const Instruction &instruction) {
           return &instruction == teams || is_private(instruction);
         });
}

void survey_kernels(Program &program) {
  const auto all = CallGraph(program.module).accumulate<Facts>(own_facts);
  for (Function *function : defined_functions(program.module)) {
    if (!is_kernel(*function))
      continue;
    const Facts &facts = all.at(function);
    Kernel kernel{.function = function,
                  .traits = {.shape = program.shape,
                             .wanted_threads = facts.wanted_threads,
                             .reduces_across_teams = facts.reduces_across_teams,
                             .bare = calls_in(*function, Entry::TargetInit).empty()},
                  .effects = facts.effects,
                  .has_regions = facts.has_regions,
                  .asks_for_threads = (facts.effects & effect::kAsksForThreads) != 0};
    // Iterations that wait for each other need the threads that the program asked for.
    kernel.traits.threads_visible = kernel.traits.bare || facts.effects & effect::kSeesThreads ||
                                    program.waiting_kernels.contains(function->getName());
    if (program.shape == KernelShape::Cpu &&
        !program.apply(Optimisation::CpuVariant, *function,
                       kernel.asks_for_threads && kernel.traits.threads_visible
                           ? "it asks for threads and could tell how many it got"
                           : nullptr))
      function->eraseFromParent();
    else
      program.kernels.push_back(kernel);
  }
}

/// Teams of one thread would leave most of a GPU idle.
DenseMap<Function *, Sharing> find_threads_as_teams(const Program &program) {
  DenseMap<Function *, Sharing> regions;
  for (const Kernel &kernel : program.kernels) {
    const CallInst *teams = teams_call_of(*kernel.function);
    if (program.shape == KernelShape::Gpu && teams && !kernel.has_regions && !kernel.traits.bare &&
        program.apply(Optimisation::ThreadsAsTeams, *kernel.function,
                      why_threads_cannot_be_teams(kernel, *teams)))
      regions[callee_of(teams)] = carries_private_state(*callee_of(teams))
                                      ? Sharing::BlockPerThreadAsTeam
                                      : Sharing::CyclicOverThreadsAsTeams;
  }
  return regions;
}

} // namespace davit
