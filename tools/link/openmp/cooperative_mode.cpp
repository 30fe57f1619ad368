// Cooperative mode, the general form. The leader runs the kernel, and the other threads wait for
// its orders. Forks and barriers are the runtime's, in software, and so work in any function:
//
//   leader:   ...; store the arguments; fork(number, size); region(arguments); barrier; ...
//   worker:   while (number = await_region()) { region[number](stored arguments); barrier; }
//
// A thread waits only by yielding. Where threads do not progress independently, lowering/ later
// turns each yield into a return to a scheduler.
#include "tools/link/ir/call_graph.h"
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/state_machine.h"
#include "tools/link/openmp/teams.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

constexpr StringRef kSoftwareBarrier = "__davit_software_barrier";

StructType *arguments_of(const Function &region) {
  return StructType::get(region.getContext(), region.getFunctionType()->params());
}

/// Moves the kernel's code to a new function with the same parameters.
Function *take_body(Function &kernel, const Twine &suffix) {
  Function *body = add_function(kernel, suffix, kernel.getFunctionType());
  body->splice(body->begin(), &kernel);
  for (auto [from, to] : zip(kernel.args(), body->args()))
    from.replaceAllUsesWith(&to);
  return body;
}

CallInst *pass_on(IRBuilder<> &builder, Function &callee) {
  Function &caller = *builder.GetInsertBlock()->getParent();
  return builder.CreateCall(&callee, SmallVector<Value *>(make_pointer_range(caller.args())));
}

class Forks {
public:
  /// Only one region of a team is active at a time, so all share one place for their arguments.
  Forks(Module &module, const Functions &code) {
    uint64_t bytes = 0;
    Align alignment;
    for (Function *function : code)
      if (function->hasFnAttribute(kTeamRegion)) {
        numbers_.try_emplace(function, numbers_.size() + 1);
        const StructLayout *layout =
            module.getDataLayout().getStructLayout(arguments_of(*function));
        bytes = std::max<uint64_t>(bytes, layout->getSizeInBytes());
        alignment = std::max(alignment, layout->getAlignment());
      }
    arguments_ = add_group_variable(module, bytes, alignment);
  }

  void lower(CallInst *fork) const {
    Function *region = callee_of(fork);
    IRBuilder<> builder(fork);
    for (const auto [index, argument] : enumerate(fork->args()))
      builder.CreateStore(argument,
                          builder.CreateStructGEP(arguments_of(*region), arguments_, index));
    call_runtime(builder, "__davit_fork",
                 {builder.getInt32(numbers_.at(region)), fork->getArgOperand(0)});
    builder.SetInsertPoint(fork->getNextNode());
    call_runtime(builder, kSoftwareBarrier);
  }

  /// Fills the builder's block with a worker's loop over the regions among `reachable`.
  void add_worker_loop(IRBuilder<> &builder, const Functions &reachable) const {
    Function &function = *builder.GetInsertBlock()->getParent();
    Value *last_order = add_variable(builder, builder.getInt32Ty());
    builder.CreateStore(builder.getInt32(0), last_order);
    BasicBlock *wait = add_block(function);
    BasicBlock *join = add_block(function);
    builder.CreateBr(wait);
    builder.SetInsertPoint(wait);
    SwitchInst *choice = builder.CreateSwitch(
        call_runtime(builder, "__davit_await_region", last_order), add_block(function));
    for (Function *region : reachable) {
      if (!numbers_.contains(region))
        continue;
      builder.SetInsertPoint(add_block(function));
      choice->addCase(builder.getInt32(numbers_.at(region)), builder.GetInsertBlock());
      SmallVector<Value *> arguments;
      for (const auto [index, type] : enumerate(region->getFunctionType()->params()))
        arguments.push_back(builder.CreateLoad(
            type, builder.CreateStructGEP(arguments_of(*region), arguments_, index)));
      builder.CreateCall(region, arguments);
      builder.CreateBr(join);
    }
    builder.SetInsertPoint(join);
    call_runtime(builder, kSoftwareBarrier);
    builder.CreateBr(wait);
    builder.SetInsertPoint(choice->getDefaultDest());
    builder.CreateRetVoid();
  }

private:
  DenseMap<Function *, uint32_t> numbers_;
  GlobalVariable *arguments_;
};

void add_workers(Function &kernel, const Forks &forks, const Functions &reachable) {
  Function *serial_code = take_body(kernel, ".leader");
  IRBuilder<> builder(add_block(kernel));
  BasicBlock *leader = add_block(kernel);
  BasicBlock *worker = add_block(kernel);
  builder.CreateCondBr(is_leader(builder), leader, worker);
  builder.SetInsertPoint(leader);
  pass_on(builder, *serial_code);
  call_runtime(builder, "__davit_dismiss_workers");
  builder.CreateRetVoid();
  builder.SetInsertPoint(worker);
  forks.add_worker_loop(builder, reachable);
}

} // namespace

void build_cooperative_mode(Program &program) {
  SmallVector<Function *> kernels;
  for (const Kernel &kernel : program.kernels)
    if (kernel.mode == Mode::Cooperative)
      kernels.push_back(kernel.function);
  if (kernels.empty())
    return;

  // choose_modes has given these kernels their own copy of each function that this changes.
  const CallGraph graph(program.module);
  const Functions code = graph.reachable_from(kernels);
  const Forks forks(program.module, code);
  Functions changed;
  for (Function *function : code) {
    for (CallInst *fork : forks_of(*function)) {
      forks.lower(fork);
      changed.insert(function);
    }
    for (CallInst *barrier : calls_in(*function, kBarrier))
      barrier->setCalledFunction(program.module.getFunction(kSoftwareBarrier));
  }
  for (Function *function : graph.reaching([&](Function &f) { return changed.contains(&f); }))
    forget_effects(*function);

  for (Function *kernel : kernels) {
    if (kernel->hasFnAttribute(kLeaderOnly))
      add_workers(*kernel, forks, graph.reachable_from(kernel));
    Function *thread = take_body(*kernel, ".thread");
    IRBuilder<> builder(add_block(*kernel));
    call_runtime(builder, "__davit_start_cooperating");
    CallInst *call = pass_on(builder, *thread);
    if (!program.target.threads_progress_independently)
      call->addFnAttr(Attribute::get(call->getContext(), kScheduledCall));
    builder.CreateRetVoid();
    forget_effects(*kernel);
    kernel->setConvergent();
  }
  for (Function *function : code)
    if (function->hasFnAttribute(kTeamRegion)) {
      function->removeFnAttr(kTeamRegion);
      function->removeFnAttr(Attribute::NoDuplicate);
    }
}

} // namespace davit
