// Globalisation: decides where each variable of the program lives. They all start on the hardware's
// stack, which is small and which only its own thread can reach. One stays there only if it fits
// and no other thread can get at it. The rest go to group memory or to the workspace.
//
// A function that does not recurse runs at most once at a time in a thread, so its variables can
// have fixed places in the workspace: after those of all that it calls.
#include "tools/link/openmp/placement.h"

#include "tools/link/ir/escape.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/ir/polls.h"
#include "tools/link/ir/variables.h"

#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace davit {
namespace {

/// For the variables that later stages give the runtime, and for padding.
constexpr uint64_t kSpareGroupMemory = 2 << 10;
constexpr uint64_t kCpuStackBytes = 64 << 10;
/// Such a variable stays even when the stack's budget is spent.
constexpr uint64_t kAlwaysOnStack = 64;

/// What a function takes, with the most that any of its calls takes.
struct Usage {
  uint64_t stack = 0;
  uint64_t thread_block = 0;
  uint64_t team_block = 0;

  void operator|=(const Usage &other) {
    stack = std::max(stack, other.stack);
    thread_block = std::max(thread_block, other.thread_block);
    team_block = std::max(team_block, other.team_block);
  }
};

/// Which variables other threads may use.
class Visibility {
public:
  Visibility(Module &module, const CallGraph &graph)
      : to_teammates_(module), to_other_teams_(to_teammates_), polls_(graph, /*counts_all=*/true) {
    Functions synchronising;
    for (Instruction *instruction : all_of_kind(module)) {
      const Function *callee = callee_of(instruction);
      if (callee && callee->hasFnAttribute(kTeamRegion))
        for (const Value *argument : cast<CallInst>(instruction)->args())
          if (argument->getType()->isPointerTy() || argument->getType()->isIntegerTy(64))
            to_teammates_.add(argument);
      // An atomic operation becomes a plain one only where it is seen to be on the stack.
      if (instruction->isAtomic() && !isa<FenceInst>(instruction))
        if (const Value *address = instruction->getOperand(isa<StoreInst>(instruction));
            !isa<AllocaInst>(getUnderlyingObject(address, 0)))
          to_teammates_.add(address);
      if (instruction->isAtomic() || polls_.includes(*instruction) ||
          (callee && (callee->hasFnAttribute(kTeamRegion) || callee->getName() == kBarrier)))
        synchronising.insert(instruction->getFunction());
    }
    synchronising_ = graph.reaching([&](Function &f) { return synchronising.contains(&f); });
  }

  /// Unless the function synchronises, no other thread could know when the variable is there.
  bool reaches_teammates(AllocaInst &variable) const {
    return synchronising_.contains(variable.getFunction()) && to_teammates_.contains(&variable);
  }

  bool reaches_other_teams(AllocaInst &variable) const {
    return polls_.are_made_by(variable.getFunction()) && to_other_teams_.contains(&variable);
  }

private:
  Escapes to_teammates_;
  Escapes to_other_teams_;
  Polls polls_;
  Functions synchronising_;
};

class Placer {
public:
  Placer(const Program &program, const CallGraph &graph)
      : program_(program), graph_(graph), visibility_(program.module, graph) {
    // In SPMD and generic mode, all threads may read what the kernel's own code writes.
    for (const Kernel &kernel : program.kernels)
      if (kernel.mode == Mode::Hardware && !forks_of(*kernel.function).empty())
        sharing_everything_.insert(kernel.function);
  }

  /// Moves the function's variables that cannot stay, and adds them all to `usage`.
  bool place(Function &function, Usage &usage) const {
    std::vector<AllocaInst *> variables = fixed_variables(function);
    sort(variables, [](AllocaInst *a, AllocaInst *b) {
      return size_of(*a) != size_of(*b) ? size_of(*a) < size_of(*b) : a->comesBefore(b);
    });
    BlockLayout thread_block(std::max<uint64_t>(usage.thread_block, kStackRecordBytes),
                             Align(kWorkspaceAlignment));
    BlockLayout team_block(usage.team_block, Align(kWorkspaceAlignment));
    uint64_t group_bytes = is_kernel(function) ? kSpareGroupMemory + group_memory_of(function) : 0;
    bool moved = false;
    for (AllocaInst *variable : variables) {
      const uint64_t size = size_of(*variable);
      const bool is_shared =
          sharing_everything_.contains(&function) || visibility_.reaches_teammates(*variable);
      if (!is_shared && fits_stack(*variable, usage.stack)) {
        usage.stack += size;
        continue;
      }
      IRBuilder<> builder(&*after_variables(function));
      Value *address = nullptr;
      if (!function.hasFnAttribute(kLeaderOnly)) {
        address = thread_block.append(builder, call_runtime(builder, "__davit_thread_block"), size,
                                      variable->getAlign());
        usage.thread_block = thread_block.size();
      } else if (is_shared &&
                 fits_group_memory(
                     *variable, group_bytes = alignTo(group_bytes, variable->getAlign()) + size)) {
        address = builder.CreateAddrSpaceCast(
            add_group_variable(program_.module, size, variable->getAlign()), builder.getPtrTy());
      } else {
        address = team_block.prepend(builder, call_runtime(builder, "__davit_team_block_end"), size,
                                     variable->getAlign());
        usage.team_block = team_block.size();
      }
      relocate(variable, address);
      moved = true;
    }
    return moved;
  }

private:
  /// What the program's own variables there take, with the runtime's.
  uint64_t group_memory_of(Function &kernel) const {
    SetVector<const GlobalVariable *> variables;
    for (Function *function : graph_.reachable_from(&kernel))
      for (const Instruction &instruction : instructions(*function))
        for (const Value *operand : instruction.operand_values())
          if (const auto *variable = isa<Constant>(operand)
                                         ? dyn_cast<GlobalVariable>(getUnderlyingObject(operand))
                                         : nullptr;
              variable && variable->getAddressSpace() == kGroupSpace)
            variables.insert(variable);
    uint64_t bytes = 0;
    for (const GlobalVariable *variable : variables)
      bytes += kernel.getDataLayout().getTypeAllocSize(variable->getValueType());
    return bytes;
  }

  bool fits_stack(AllocaInst &variable, uint64_t used) const {
    const uint64_t size = size_of(variable);
    const uint64_t budget =
        program_.shape == KernelShape::Cpu ? kCpuStackBytes : program_.target.native_stack_bytes;
    // Drivers need not honour a greater alignment on their stacks.
    return variable.getAlign() <= Align(kWorkspaceAlignment) &&
           (size <= kAlwaysOnStack ||
            (used + size <= budget && (size <= kLargestOnLeaderStack ||
                                       !variable.getFunction()->hasFnAttribute(kLeaderOnly))));
  }

  bool fits_group_memory(AllocaInst &variable, uint64_t total) const {
    const bool is_asked_for = variable.hasMetadata(kWantsGroupMemory);
    if (!is_kernel(*variable.getFunction()) && !is_asked_for)
      return false;
    return program_.apply(
        Optimisation::GroupMemory, *variable.getFunction(),
        visibility_.reaches_other_teams(variable)          ? "other teams may use a variable"
        : variable.getAlign() > Align(kWorkspaceAlignment) ? "a variable has a great alignment"
        : total > program_.target.group_memory_bytes && !is_asked_for ? "the variables do not fit"
                                                                      : nullptr);
  }

  const Program &program_;
  const CallGraph &graph_;
  Visibility visibility_;
  Functions sharing_everything_;
};

} // namespace

void place_variables(Program &program) {
  Module &module = program.module;
  const CallGraph graph(module);
  estimate_stacks(program, graph);
  const Placer placer(program, graph);
  Functions changed;
  DenseMap<Function *, Usage> usage_of;
  for (const Functions &component : graph.components()) {
    Usage usage;
    for (Function *function : component)
      for (Function *callee : graph.callees(function))
        usage |= usage_of.lookup(callee);
    // A recursive function's variables will be in its frame, which is in the workspace too.
    Function *first = component.front();
    if (!graph.is_recursive(first) && !first->isDeclaration() && placer.place(*first, usage))
      changed.insert(first);
    for (Function *function : component)
      usage_of[function] = usage;
  }
  for (Kernel &kernel : program.kernels) {
    kernel.workspace.bytes_per_team = usage_of.at(kernel.function).team_block;
    kernel.workspace.bytes_per_thread = usage_of.at(kernel.function).thread_block;
  }

  changed.insert_range(lower_stack_arrays(module));
  for (Function *function :
       graph.reaching([&](Function &f) { return changed.contains(&f) || graph.is_recursive(&f); }))
    forget_effects(*function);
  lower_private_atomics(module);
  run_passes(module, program.target, "always-inline");
}

} // namespace davit
