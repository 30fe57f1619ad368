// Turns Clang's call of the runtime for a parallel region into a direct call:
//
//   parallel(if, n, body, captures)    =>    body.region(team_size(if, n), thread, captures...)
//
// Whether that is a fork is settled later, from the context of the caller.
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/constructs.h"

using namespace llvm;

namespace davit {
namespace {

Value *adopt_thread(IRBuilder<> &builder) {
  Value *thread = add_variable(builder, kThreadStateBytes, Align(sizeof(uint64_t)));
  call_by_name(builder, kAdoptThread, builder.getVoidTy(), thread);
  return thread;
}

/// Some loops need counters in group memory, which must be zero when the team starts.
class TeamCounters {
public:
  explicit TeamCounters(Module &module) {
    const CallGraph graph(module);
    dispatching_ = graph.reaching([](Function &f) { return entry_of(f) == Entry::DispatchInit; });
    doacross_ = graph.reaching([](Function &f) { return entry_of(f) == Entry::DoacrossInit; });
  }

  bool are_used_by(Function *code) const {
    return dispatching_.contains(code) || doacross_.contains(code);
  }

  void prepare_for(Function *code, IRBuilder<> &builder, Value *starts_team) const {
    if (dispatching_.contains(code))
      call_runtime(builder, "__davit_prepare_dispatch", starts_team);
    if (doacross_.contains(code))
      call_runtime(builder, "__davit_prepare_doacross", starts_team);
  }

private:
  Functions dispatching_;
  Functions doacross_;
};

std::string sizing_of(const CallInst &call) {
  const auto *condition = dyn_cast<ConstantInt>(call.getArgOperand(ParallelArgument::kIf));
  const auto *threads = dyn_cast<ConstantInt>(call.getArgOperand(ParallelArgument::kThreads));
  if (condition && condition->isZero())
    return "1";
  if (!condition || !threads)
    return kComputedSize.str();
  return threads->getSExtValue() > 0 ? std::to_string(threads->getSExtValue()) : kDefaultSize.str();
}

void lower_parallel(CallInst *call, const TeamCounters &counters) {
  using Argument = ParallelArgument;
  IRBuilder<> builder(call);
  Function *body = function_argument(*call, Argument::kBody);
  SmallVector<Value *> captures;
  for (const Value &parameter : drop_begin(body->args(), Argument::kFirstCaptureParameter)) {
    Value *slot = builder.CreateConstGEP1_64(
        builder.getPtrTy(), call->getArgOperand(Argument::kCaptures), captures.size());
    captures.push_back(builder.CreateLoad(parameter.getType(), slot));
  }
  Value *size = team_size_of(builder, *call);
  counters.prepare_for(body, builder, call_runtime(builder, "__davit_is_leader_context"));
  call_as_region(builder, *body, sizing_of(*call), size, captures);
  call->eraseFromParent();
}

} // namespace

Value *team_size_of(IRBuilder<> &builder, CallInst &parallel) {
  using Argument = ParallelArgument;
  return call_runtime(builder, "__davit_team_size",
                      {parallel.getArgOperand(Argument::kIf),
                       parallel.getArgOperand(Argument::kThreads),
                       parallel.getArgOperand(Argument::kStrict)});
}

Function *add_helper(IRBuilder<> &builder, Function &model, const Twine &suffix,
                     ArrayRef<Type *> parameters) {
  Function *function =
      add_function(model, suffix, FunctionType::get(builder.getVoidTy(), parameters, false));
  set_inlined(*function, true);
  builder.SetInsertPoint(add_block(*function));
  return function;
}

void call_as_region(IRBuilder<> &site, Function &body, StringRef sizing, Value *size,
                    ArrayRef<Value *> captures) {
  SmallVector<Value *> arguments{size, call_by_name(site, kCurrentThread, site.getPtrTy())};
  append_range(arguments, captures);
  IRBuilder<> builder(site.getContext());
  Function *region =
      add_helper(builder, body, ".region", map_to_vector(arguments, std::mem_fn(&Value::getType)));
  region->addFnAttr(kRegion, sizing);
  set_inlined(*region, false);
  set_inlined(body, true);
  site.CreateCall(region, arguments);

  call_runtime(builder, "__davit_enter_parallel",
               {adopt_thread(builder), region->getArg(1), region->getArg(0)});
  // The runtime never looks at Clang's thread numbers.
  Value *number = add_variable(builder, builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), number);
  arguments.assign({number, number});
  append_range(arguments, make_pointer_range(drop_begin(region->args(), 2)));
  builder.CreateCall(&body, arguments);
  builder.CreateRetVoid();
}

void lower_parallel_regions(Program &program) {
  const TeamCounters counters(program.module);
  for (CallInst *call : calls_to(program.module, Entry::Parallel))
    lower_parallel(call, counters);
  for (const Kernel &kernel : program.kernels) {
    IRBuilder<> builder(&*after_variables(*kernel.function));
    call_runtime(builder, "__davit_start_thread", adopt_thread(builder));
    if (kernel.traits.bare && counters.are_used_by(kernel.function)) {
      counters.prepare_for(kernel.function, builder, builder.getTrue());
      call_runtime(builder, kBarrier);
    }
  }
}

} // namespace davit
