// The uses of resumable functions. A thread that must let its teammates run does so by
// returning to a scheduler in the kernel. And recursion, which SPIR-V lacks and which overflows a
// GPU's own stack unnoticed, runs on the stack in the workspace.
#include "common/llvm/conditions.h"
#include "common/llvm/differences.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/ir/variables.h"
#include "tools/link/lowering/lowering.h"
#include "tools/link/lowering/resumable.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

CallInst *scheduled_call_of(Function &kernel) {
  for (CallInst *call : all_of_kind<CallInst>(kernel))
    if (call->hasFnAttr(kScheduledCall))
      return call;
  return nullptr;
}

/// In each round, every thread that has not finished runs on to its next yield.
void add_scheduler(Kernel &kernel, CallInst *call, ResumableFunctions &resumable) {
  Function *root = callee_of(call);
  IRBuilder<> builder(call);
  BlockLayout block(std::max<uint64_t>(kernel.workspace.bytes_per_thread, kStackRecordBytes),
                    Align(kWorkspaceAlignment));
  Value *first = block.append(builder, call_runtime(builder, "__davit_thread_block"),
                              resumable.frame_bytes(root), Align(kStackAlignment));
  kernel.workspace.bytes_per_thread = block.size();
  resumable.start(builder, first, root, SmallVector<Value *>(call->args()), nullptr);
  Function *runner = resumable.add_runner(root);
  set_inlined(*runner, false);

  BasicBlock *before = call->getParent();
  BasicBlock *round = before->splitBasicBlock(call);
  BasicBlock *after = round->splitBasicBlock(call->getNextNode());
  builder.SetInsertPoint(call);
  PHINode *frame = builder.CreatePHI(builder.getPtrTy(), 2);
  Value *is_running = builder.CreateIsNotNull(frame);
  CallInst *run = builder.CreateCall(runner, frame);
  Value *has_yielded = builder.CreateIsNotNull(run);
  Value *next = builder.CreatePtrAdd(run, builder.CreateSExt(has_yielded, builder.getInt64Ty()));
  Value *again = call_runtime(builder, "__davit_end_round",
                              builder.CreateAnd(is_running, builder.CreateNot(has_yielded)));
  call->eraseFromParent();
  ReplaceInstWithInst(round->getTerminator(), CondBrInst::Create(again, round, after));
  frame->addIncoming(first, before);
  frame->addIncoming(next, round);
  run_only_if(is_running, run);
}

void schedule_yields(Program &program) {
  SmallVector<Function *> roots;
  for (const Kernel &kernel : program.kernels)
    if (const CallInst *call = scheduled_call_of(*kernel.function))
      roots.push_back(callee_of(call));
  if (!roots.empty()) {
    const CallGraph graph(program.module);
    const Functions yielding = graph.reaching(kYield);
    Functions members = graph.reachable_from(roots);
    members.remove_if([&](Function *f) { return f->isDeclaration() || !yielding.contains(f); });
    members.insert_range(roots);
    ResumableFunctions resumable(graph, members);
    for (Kernel &kernel : program.kernels)
      if (CallInst *call = scheduled_call_of(*kernel.function))
        add_scheduler(kernel, call, resumable);
  }
  // Anywhere else a thread has no teammate that it could hold up.
  for (CallInst *yield : calls_to(program.module, kYield))
    yield->eraseFromParent();
}

/// The function now only starts the first frame, and runs the frames until that returns.
void call_on_stack(Function &function, Function &runner, ResumableFunctions &resumable) {
  const GlobalValue::LinkageTypes linkage = function.getLinkage();
  function.deleteBody();
  function.setLinkage(linkage);
  forget_effects(function);
  for (Argument &parameter : function.args())
    for (const auto promise : {Attribute::Captures, Attribute::NoAlias, Attribute::Initializes})
      parameter.removeAttr(promise);
  IRBuilder<> builder(add_block(function));
  Value *frame = call_runtime(builder, "__davit_push_frame",
                              builder.getInt64(resumable.frame_bytes(&function)));
  resumable.start(builder, frame, &function,
                  SmallVector<Value *>(make_pointer_range(function.args())), nullptr);
  builder.CreateCall(&runner, frame);
  Value *result = ResumableFunctions::load_result(builder, frame, &function);
  call_runtime(builder, "__davit_pop_frame", frame);
  result ? builder.CreateRet(result) : builder.CreateRetVoid();
}

void lower_recursion(Module &module) {
  const CallGraph graph(module);
  for (const Functions &cycle : graph.components()) {
    if (!graph.is_recursive(cycle.front()))
      continue;
    ResumableFunctions resumable(graph, cycle);
    Function *runner = resumable.add_runner(cycle.front());
    for (Function *function : cycle)
      call_on_stack(*function, *runner, resumable);
  }
}

/// A CPU driver follows every chain of calls in a kernel, however often it has seen a function. So
/// where there are too many, the upper functions become resumable, and no longer call each other.
void flatten_call_trees(Module &module) {
  constexpr uint64_t kMostChainsInKernel = 50000;
  constexpr uint64_t kMostChainsLeft = 1000;
  const CallGraph graph(module);
  DenseMap<Function *, uint64_t> chains;
  SmallVector<Function *> kernels;
  for (const Functions &component : graph.components()) {
    uint64_t count = 1;
    for (const CallInst *call : all_of_kind<CallInst>(*component.front()))
      count = SaturatingAdd(count, chains.lookup(callee_of(call)));
    chains[component.front()] = component.front()->isDeclaration() ? 0 : count;
    if (is_kernel(*component.front()) && count > kMostChainsInKernel)
      kernels.push_back(component.front());
  }
  Functions members = graph.reachable_from(kernels);
  members.remove_if([&](Function *f) { return is_kernel(*f) || chains[f] <= kMostChainsLeft; });
  ResumableFunctions resumable(graph, members);
  Functions roots = members;
  roots.remove_if([&](Function *member) {
    return all_of(calls_to(member),
                  [&](CallInst *call) { return members.contains(call->getFunction()); });
  });
  for (Function *root : roots)
    call_on_stack(*root, *resumable.add_runner(root), resumable);
}

void complete_workspaces(Program &program) {
  const CallGraph graph(program.module);
  const Functions using_stack = graph.reaching([](Function &function) {
    return is_contained({"__davit_push_frame", "__davit_push_array", "__davit_pop_arrays"},
                        function.getName());
  });
  SmallVector<Function *> with_workspace;
  for (Kernel &kernel : program.kernels) {
    WorkspaceNeeds &needs = kernel.workspace;
    needs.has_stack = using_stack.contains(kernel.function);
    if (needs.has_stack) {
      needs.bytes_per_thread = std::max<uint64_t>(needs.bytes_per_thread, kStackRecordBytes);
      IRBuilder<> builder(&*after_variables(*kernel.function));
      call_runtime(builder, "__davit_start_stack");
    }
    if (needs.bytes_per_team || needs.bytes_per_thread)
      with_workspace.push_back(kernel.function);
  }
  const Functions in_batches = graph.reachable_from(with_workspace);
  answer(program.module, kHasWorkspace, [&](Function *f) { return in_batches.contains(f); });
}

} // namespace

void lower_call_stack(Program &program) {
  schedule_yields(program);
  run_passes(program.module, program.target, "globaldce");
  lower_recursion(program.module);
  if (program.target.may_be_cpu)
    flatten_call_trees(program.module);
  complete_workspaces(program);
  internalise(program.module);
  run_passes(program.module, program.target, "globaldce,always-inline");
}

} // namespace davit
