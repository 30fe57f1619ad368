// Explicit tasks. One that runs at once has its record on the stack, and its function is called
// directly. In a kernel that uses `detach` a task may have to wait, so its record is on the heap.
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/constructs.h"

using namespace llvm;

namespace davit {
namespace {

using Argument = TaskArgument;

/// Clang says only how large the record is, which is a multiple of its alignment.
Align alignment_for(uint64_t bytes) {
  constexpr Align kLeast = Align::Constant<16>();
  constexpr Align kMost = Align::Constant<256>();
  return std::max(commonAlignment(kMost, bytes), kLeast);
}

struct Task {
  explicit Task(CallInst *call)
      : allocation(call), entry(function_argument(*call, Argument::kEntry)),
        bytes(constant_argument(*call, Argument::kTaskBytes)),
        shared_bytes(constant_argument(*call, Argument::kSharedBytes)),
        flags(call->getArgOperand(Argument::kFlags)),
        destructor(Constant::getNullValue(call->getType())) {
    for (User *user : SetVector<User *>(call->user_begin(), call->user_end()))
      if (callee_of(user))
        calls.push_back(cast<CallInst>(user));
    for (Instruction &instruction : make_early_inc_range(instructions(*call->getFunction())))
      if (auto *store = dyn_cast<StoreInst>(&instruction))
        if (auto *stored = dyn_cast<Function>(store->getValueOperand()->stripPointerCasts());
            stored && is_task_destructor(*stored) &&
            store->getPointerOperand()->stripInBoundsOffsets() == call) {
          destructor = stored;
          store->eraseFromParent();
        }
  }

  bool is_loop() const {
    return any_of(calls, [](CallInst *call) {
      return is_contained({Entry::Taskloop, Entry::StrictTaskloop}, entry_called(call));
    });
  }

  /// Replaces each call that starts the task by what `start` puts before it.
  void replace_starts(function_ref<void(IRBuilder<> &, CallInst *)> start) const {
    for (CallInst *call : calls) {
      const Entry called = entry_called(call);
      IRBuilder<> builder(call);
      if (callee_of(call) == entry || is_contained({Entry::SubmitTask, Entry::SubmitDependentTask,
                                                    Entry::Taskloop, Entry::StrictTaskloop},
                                                   called))
        start(builder, call);
      else if (called != Entry::UndeferredTask)
        continue;
      replace(call, call->use_empty() ? nullptr : Constant::getNullValue(call->getType()));
    }
  }

  CallInst *allocation;
  Function *entry;
  uint64_t bytes;
  uint64_t shared_bytes;
  Value *flags;
  Value *destructor;
  SmallVector<CallInst *> calls; ///< Those that take the record.
};

void run_at_once(const Task &task) {
  IRBuilder<> at_start(task.allocation);
  Value *record = add_variable(at_start, task.bytes, alignment_for(task.bytes));
  call_runtime(at_start, "__davit_start_task",
               {record, add_variable(at_start, task.shared_bytes, Align(sizeof(uint64_t)))});
  const bool is_loop = task.is_loop();
  task.replace_starts([&](IRBuilder<> &builder, CallInst *call) {
    SmallVector<Value *> arguments{record, task.flags, task.entry, task.destructor};
    if (is_loop)
      arguments.append({add_variable(builder, task.bytes, alignment_for(task.bytes)),
                        builder.getInt64(task.bytes), call->getArgOperand(Argument::kSplit),
                        call->getArgOperand(Argument::kAmount),
                        entry_called(call) == Entry::StrictTaskloop
                            ? call->getArgOperand(Argument::kStrict)
                            : builder.getInt32(0),
                        call->getArgOperand(call->arg_size() - 1)});
    call_runtime(builder, is_loop ? "__davit_run_taskloop" : "__davit_run_task", arguments);
  });
  replace(task.allocation, record);
}

/// Defines the function by which the runtime runs a task that it had put off.
class DeferredTasks {
public:
  explicit DeferredTasks(Function &runner) : runner_(runner), builder_(add_block(runner)) {
    runner.setLinkage(GlobalValue::InternalLinkage);
    choice_ = builder_.CreateSwitch(runner.getArg(0), add_block(runner));
    builder_.SetInsertPoint(choice_->getDefaultDest());
    builder_.CreateUnreachable();
  }

  void add(const Task &task) {
    ConstantInt *kind = builder_.getInt32(choice_->getNumCases());
    builder_.SetInsertPoint(add_block(runner_));
    choice_->addCase(kind, builder_.GetInsertBlock());
    call_runtime(builder_, "__davit_run_task",
                 {runner_.getArg(1), runner_.getArg(2), task.entry, task.destructor});
    builder_.CreateRetVoid();

    IRBuilder<> at_start(task.allocation);
    Value *record = call_runtime(at_start, "__davit_new_task",
                                 {kind, task.flags, at_start.getInt64(task.bytes),
                                  at_start.getInt64(alignment_for(task.bytes).value()),
                                  at_start.getInt64(task.shared_bytes)});
    task.replace_starts([&](IRBuilder<> &builder, CallInst *call) {
      const auto [count, list] = dependences_of(*call);
      call_runtime(builder, "__davit_submit_task", {record, count, list});
    });
    replace(task.allocation, record);
  }

private:
  /// Before an undeferred task, Clang waits for its dependences. Later tasks need them too.
  std::pair<Value *, Value *> dependences_of(CallInst &start) {
    if (entry_called(&start) == Entry::SubmitDependentTask)
      return {start.getArgOperand(Argument::kDependenceCount),
              start.getArgOperand(Argument::kDependences)};
    for (Instruction *earlier = start.getPrevNode();
         earlier && entry_called(&start) == Entry::None &&
         entry_called(earlier) != Entry::AllocateTask;
         earlier = earlier->getPrevNode())
      if (entry_called(earlier) == Entry::AwaitDependences)
        return {earlier->getOperand(Argument::kAwaitedCount),
                earlier->getOperand(Argument::kAwaited)};
    return {builder_.getInt32(0), Constant::getNullValue(builder_.getPtrTy())};
  }

  Function &runner_;
  IRBuilder<> builder_;
  SwitchInst *choice_;
};

/// Where tasks run at once, the runtime's versions of these calls have nothing to wait for.
void add_waits_for_tasks(Function &function) {
  for (CallInst *call : all_of_kind<CallInst>(function)) {
    IRBuilder<> builder(call);
    switch (entry_called(call)) {
    case Entry::Parallel:
      for (ReturnInst *end :
           all_of_kind<ReturnInst>(*function_argument(*call, ParallelArgument::kBody))) {
        builder.SetInsertPoint(end);
        call_runtime(builder, "__davit_await_all_tasks");
      }
      break;
    case Entry::Barrier:
    case Entry::TargetDeinit:
      call_runtime(builder, "__davit_await_all_tasks");
      break;
    case Entry::AwaitChildren:
      call_runtime(builder, "__davit_await_children");
      break;
    case Entry::AwaitDependences:
      call_runtime(
          builder, "__davit_await_dependences",
          {call->getArgOperand(Argument::kAwaitedCount), call->getArgOperand(Argument::kAwaited)});
      break;
    case Entry::StartTaskGroup:
      call_runtime(builder, "__davit_start_task_group");
      break;
    case Entry::EndTaskGroup:
      call_runtime(builder, "__davit_end_task_group");
      break;
    default:
      break;
    }
  }
}

/// All that a kernel which uses `detach` can reach.
Functions find_deferring_functions(Module &module) {
  if (calls_to(module, Entry::Detach).empty())
    return {};
  const CallGraph graph(module);
  Functions kernels = graph.reaching([](Function &f) { return entry_of(f) == Entry::Detach; });
  kernels.remove_if([](Function *function) { return !is_kernel(*function); });
  Functions found = graph.reachable_from(kernels.getArrayRef());
  found.remove_if([](Function *function) { return function->hasFnAttribute(kRuntimeFunction); });
  return found;
}

/// A task notes the run-time length of a reduction for the functions that start and combine private
/// copies. Here tasks have none, so nothing reads it.
void drop_reduction_lengths(Module &module) {
  constexpr unsigned kVariable = 2;
  for (CallInst *call : calls_to(module, Entry::ThreadPrivate))
    if (Value *variable = call->getArgOperand(kVariable);
        variable->stripPointerCasts()->getName().starts_with("reduction_size"))
      replace(call, variable);
}

} // namespace

void lower_tasks(Module &module) {
  drop_reduction_lengths(module);
  const Functions deferring = find_deferring_functions(module);
  DeferredTasks deferred(*module.getFunction("__davit_run_deferred_task"));
  for (CallInst *allocation : calls_to(module, Entry::AllocateTask)) {
    const Task task(allocation);
    // The tasks of a loop have no dependences and no events.
    if (deferring.contains(allocation->getFunction()) && !task.is_loop())
      deferred.add(task);
    else
      run_at_once(task);
  }
  for (Function *function : deferring)
    add_waits_for_tasks(*function);
}

} // namespace davit
