// Replaces the calls that Clang makes for regions, reductions and tasks, which pass functions and
// lists of pointers, by direct calls and values that the optimiser can see through.
#include "tools/link/openmp/passes.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

constexpr uint64_t kLargestInRegisters = 64;
constexpr Align kLargestAlignment = Align::Constant<16>();

Value *add_bytes(IRBuilder<> &builder, uint64_t size) {
  return add_variable(builder, ArrayType::get(builder.getInt8Ty(), size), kLargestAlignment);
}

uint64_t constant(const Value *value) { return cast<ConstantInt>(value)->getZExtValue(); }

Function *function_argument(const CallInst &call, unsigned index) {
  return cast<Function>(call.getArgOperand(index)->stripPointerCasts());
}

/// A void function for the same processor as `model`. The builder is left at its start.
Function *add_function(IRBuilder<> &builder, Function &model, const Twine &suffix,
                       ArrayRef<Type *> parameters) {
  auto *function =
      Function::Create(FunctionType::get(builder.getVoidTy(), parameters, false),
                       GlobalValue::InternalLinkage, model.getName() + suffix, model.getParent());
  for (const StringRef name : {"target-cpu", "target-features"})
    if (model.hasFnAttribute(name))
      function->addFnAttr(model.getFnAttribute(name));
  function->setConvergent();
  function->setDoesNotThrow();
  set_inlined(*function, true);
  builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "", function));
  return function;
}

void adopt_thread(IRBuilder<> &builder, StringRef initialiser, Value *argument) {
  Value *thread = add_bytes(builder, kThreadStateBytes);
  call_runtime(builder, initialiser, {thread, argument});
  call_marker(builder, kAdoptThread, builder.getVoidTy(), thread);
}

/// Calls `body`, whose first two parameters point to thread numbers, as a parallel region.
void call_as_region(IRBuilder<> &site, Function &body, StringRef sizing, Value *size,
                    ArrayRef<Value *> captures) {
  SmallVector<Type *> parameters{size->getType()};
  append_range(parameters, body.getFunctionType()->params().drop_front(2));
  IRBuilder<> builder(site.getContext());
  Function *region = add_function(builder, body, ".region", parameters);
  region->addFnAttr(kRegion, sizing);
  set_inlined(*region, false);
  set_inlined(body, true);

  adopt_thread(builder, "__davit_enter_parallel", region->getArg(0));
  // The runtime never looks at Clang's thread numbers.
  Value *number = add_variable(builder, builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), number);
  SmallVector<Value *> arguments{number, number};
  append_range(arguments, make_pointer_range(drop_begin(region->args())));
  builder.CreateCall(&body, arguments);
  builder.CreateRetVoid();

  arguments.assign({size});
  append_range(arguments, captures);
  site.CreateCall(region, arguments);
}

void lower_parallel(CallInst *call) {
  enum : uint8_t { kIf = 2, kThreads, kBind, kBody, kWrapper, kCaptures, kCount, kStrict };
  IRBuilder<> builder(call);
  Function *body = function_argument(*call, kBody);
  SmallVector<Value *> captures;
  for (const Argument &parameter : drop_begin(body->args(), 2)) {
    Value *slot = builder.CreateConstGEP1_64(builder.getPtrTy(), call->getArgOperand(kCaptures),
                                             captures.size());
    captures.push_back(builder.CreateLoad(parameter.getType(), slot));
  }
  const auto *condition = dyn_cast<ConstantInt>(call->getArgOperand(kIf));
  const auto *threads = dyn_cast<ConstantInt>(call->getArgOperand(kThreads));
  const std::string sizing = !condition || condition->isZero() || !threads ? kComputedSize.str()
                             : threads->getSExtValue() > 0 ? std::to_string(constant(threads))
                                                           : kDefaultSize.str();
  Value *size = call_runtime(
      builder, "__davit_team_size",
      {call->getArgOperand(kIf), call->getArgOperand(kThreads), call->getArgOperand(kStrict)});
  call_as_region(builder, *body, sizing, size, captures);
  call->eraseFromParent();
}

/// The variables of one reduction, packed into a single value.
class Reduction {
public:
  /// Clang's shuffle helper has a list and then a temporary for each variable, and calls the
  /// function that combines two lists.
  Reduction(Value *list, Function &shuffle_helper) : list_(list) {
    const std::vector<AllocaInst *> temporaries = all_of_kind<AllocaInst>(shuffle_helper);
    SmallVector<Type *> types;
    for (const AllocaInst *temporary : drop_begin(temporaries, shuffle_helper.arg_size() + 1))
      types.push_back(temporary->getAllocatedType());
    type_ = StructType::get(list->getContext(), types);
    bytes_ = alignTo(shuffle_helper.getDataLayout().getTypeAllocSize(type_), sizeof(uint32_t));
    for (const CallInst *call : all_of_kind<CallInst>(shuffle_helper))
      if (callee_name(call).contains("reduction_func"))
        add_combiner(*call->getCalledFunction());
  }

  Function *combiner() const { return combiner_; }
  Value *bytes(IRBuilder<> &builder) const { return builder.getInt32(bytes_); }
  Value *add_value(IRBuilder<> &builder) const { return add_bytes(builder, bytes_); }

  Value *pack(IRBuilder<> &builder) const {
    Value *value = add_value(builder);
    copy(builder, value, true);
    return value;
  }

  /// Gives `call` its result, and the thread that has the total copies it to the variables.
  void finish(CallInst *call, Value *value, Value *has_total) const {
    IRBuilder<> builder(call);
    Value *result = builder.CreateZExt(has_total, call->getType());
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(has_total, call, false));
    copy(builder, value, false);
    replace(call, result);
  }

private:
  void copy(IRBuilder<> &builder, Value *value, bool packing) const {
    const DataLayout &layout = combiner_->getDataLayout();
    for (const auto [index, type] : enumerate(type_->elements())) {
      Value *variable = builder.CreateLoad(
          builder.getPtrTy(), builder.CreateConstGEP1_64(builder.getPtrTy(), list_, index));
      Value *member = builder.CreateStructGEP(type_, value, index);
      const Align alignment = std::min(layout.getABITypeAlign(type), kLargestAlignment);
      builder.CreateMemCpy(packing ? member : variable, alignment, packing ? variable : member,
                           alignment, layout.getTypeAllocSize(type));
    }
  }

  void add_combiner(Function &combine_lists) {
    IRBuilder<> builder(combine_lists.getContext());
    Type *pointer = builder.getPtrTy();
    set_inlined(combine_lists, true);
    combiner_ = add_function(builder, combine_lists, ".packed", {pointer, pointer});
    // The call keeps a large value in memory, which is quicker to compile and spares registers.
    set_inlined(*combiner_, bytes_ <= kLargestInRegisters);
    SmallVector<Value *> lists;
    for (Argument &value : combiner_->args()) {
      lists.push_back(add_variable(builder, ArrayType::get(pointer, type_->getNumElements())));
      for (unsigned i = 0; i < type_->getNumElements(); ++i)
        builder.CreateStore(builder.CreateStructGEP(type_, &value, i),
                            builder.CreateConstGEP1_64(pointer, lists.back(), i));
    }
    builder.CreateCall(&combine_lists, lists);
    builder.CreateRetVoid();
  }

  Value *list_;
  StructType *type_ = nullptr;
  uint64_t bytes_ = 0;
  Function *combiner_ = nullptr;
};

/// OpenMP leaves the order of a reduction open, which is what vectorising it takes.
void allow_reassociation(Value *list, Function &function) {
  const std::vector<StoreInst *> stores = all_of_kind<StoreInst>(function);
  SmallPtrSet<const Value *, 4> variables;
  for (const StoreInst *store : stores)
    if (store->getPointerOperand()->stripInBoundsOffsets() == list->stripPointerCasts())
      variables.insert(store->getValueOperand()->stripPointerCasts());
  for (StoreInst *store : stores) {
    auto *update = dyn_cast<Instruction>(store->getValueOperand());
    const auto reads_variable = [&](const Value *operand) {
      return getLoadStorePointerOperand(operand) == store->getPointerOperand();
    };
    if (update && isa<FPMathOperator>(update) && any_of(update->operands(), reads_variable) &&
        variables.contains(store->getPointerOperand()->stripPointerCasts()))
      update->setHasAllowReassoc(true);
  }
}

void lower_team_reduction(CallInst *call, KernelShape shape) {
  enum : uint8_t { kList = 2, kShuffle };
  if (shape == KernelShape::Cpu) {
    allow_reassociation(call->getArgOperand(kList), *call->getFunction());
    replace(call, ConstantInt::get(call->getType(), 1));
    return;
  }
  const Reduction reduction(call->getArgOperand(kList), *function_argument(*call, kShuffle));
  IRBuilder<> builder(call);
  Value *value = reduction.pack(builder);
  reduction.finish(call, value,
                   call_runtime(builder, "__davit_reduce_team",
                                {value, reduction.add_value(builder), reduction.bytes(builder),
                                 reduction.combiner()}));
}

/// The last team combines the others' results with all its threads, so this is a parallel region.
void lower_teams_reduction(CallInst *call, uint32_t number, KernelShape shape) {
  enum : uint8_t { kList = 4, kShuffle };
  if (shape == KernelShape::Cpu)
    allow_reassociation(call->getArgOperand(kList), *call->getFunction());
  const Reduction reduction(call->getArgOperand(kList), *function_argument(*call, kShuffle));
  IRBuilder<> builder(call->getContext());
  Type *pointer = builder.getPtrTy();
  Function *body = add_function(builder, *call->getFunction(), ".reduce_teams",
                                {pointer, pointer, pointer, pointer});
  Value *results = call_marker(builder, kTeamResults, pointer,
                               {builder.getInt32(number), reduction.bytes(builder)});
  Value *counter =
      call_marker(builder, kTeamCounter, builder.getInt32Ty(), builder.getInt32(number));
  Value *is_total =
      call_runtime(builder, "__davit_reduce_teams",
                   {body->getArg(2), reduction.add_value(builder), reduction.add_value(builder),
                    reduction.bytes(builder), reduction.combiner(), results, counter});
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_total, builder.CreateRetVoid(), false));
  builder.CreateStore(builder.getInt32(1), body->getArg(3));

  builder.SetInsertPoint(call);
  Value *value = reduction.pack(builder);
  Value *has_total = add_variable(builder, builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), has_total);
  call_as_region(builder, *body, kHelperRegion, call_runtime(builder, "__davit_group_size"),
                 {value, has_total});
  reduction.finish(call, value,
                   builder.CreateIsNotNull(builder.CreateLoad(builder.getInt32Ty(), has_total)));
}

/// The one function that Clang stores in a task's record destroys its private variables.
Value *destructor_of(CallInst &task) {
  for (StoreInst *store : all_of_kind<StoreInst>(*task.getFunction())) {
    Value *stored = store->getValueOperand()->stripPointerCasts();
    if (stored->getName().starts_with(".omp_task_destructor.") &&
        store->getPointerOperand()->stripInBoundsOffsets() == &task) {
      store->eraseFromParent();
      return stored;
    }
  }
  return Constant::getNullValue(task.getType());
}

void lower_task(CallInst *allocation) {
  enum : uint8_t { kFlags = 2, kTaskBytes, kSharedBytes, kEntry };
  enum : uint8_t { kSplit = 8, kAmount, kStrict };
  IRBuilder<> builder(allocation);
  Value *bytes = allocation->getArgOperand(kTaskBytes);
  Value *task = add_bytes(builder, constant(bytes));
  call_runtime(builder, "__davit_start_task",
               {task, add_bytes(builder, constant(allocation->getArgOperand(kSharedBytes)))});
  Function *entry = function_argument(*allocation, kEntry);
  SmallVector<Value *> run{task, allocation->getArgOperand(kFlags), entry,
                           destructor_of(*allocation)};

  for (User *user : SetVector<User *>(allocation->user_begin(), allocation->user_end())) {
    const StringRef callee = callee_name(user);
    if (callee.empty())
      continue;
    auto *call = cast<CallInst>(user);
    builder.SetInsertPoint(call);
    if (callee == "__kmpc_omp_task" || callee == "__kmpc_omp_task_with_deps" ||
        callee == entry->getName()) {
      call_runtime(builder, "__davit_run_task", run);
    } else if (callee.starts_with("__kmpc_taskloop")) {
      Value *strict = callee.ends_with("_5") ? call->getArgOperand(kStrict) : builder.getInt32(0);
      SmallVector<Value *> arguments = run;
      arguments.append({add_bytes(builder, constant(bytes)), bytes, call->getArgOperand(kSplit),
                        call->getArgOperand(kAmount), strict,
                        call->getArgOperand(call->arg_size() - 1)});
      call_runtime(builder, "__davit_run_taskloop", arguments);
    } else if (!callee.ends_with("_if0")) {
      continue;
    }
    replace(call, call->use_empty() ? nullptr : Constant::getNullValue(call->getType()));
  }
  replace(allocation, task);
}

/// Clang gives every thread of the group a turn. Only those that move in lock step need one.
void shorten_critical_turns(CallInst *start) {
  Instruction *thread = start->getNextNode();
  Instruction *count = thread->getNextNode();
  if (callee_name(thread) != "__kmpc_get_hardware_thread_id_in_block" ||
      callee_name(count) != "__kmpc_get_hardware_num_threads_in_block")
    return;
  IRBuilder<> builder(start);
  replace(thread, call_runtime(builder, "__davit_my_turn"));
  replace(count, call_runtime(builder, "__davit_turn_count"));
}

} // namespace

void restore_local_variables(Module &module) {
  for (CallInst *allocation : calls_to(module, "__kmpc_alloc_shared")) {
    if (!isa<ConstantInt>(allocation->getArgOperand(0)))
      continue;
    for (User *user : make_early_inc_range(allocation->users()))
      if (callee_name(user) == "__kmpc_free_shared")
        cast<Instruction>(user)->eraseFromParent();
    // Clang does not pass the alignment on, and with alignas it need not divide the size.
    const uint64_t size = constant(allocation->getArgOperand(0));
    IRBuilder<> builder(allocation);
    replace(allocation, add_variable(builder, ArrayType::get(builder.getInt8Ty(), size),
                                     Align(std::min<uint64_t>(64, std::bit_ceil(size)))));
  }
}

void lower_constructs(Module &module, KernelShape shape) {
  for_each(calls_to(module, "__kmpc_warp_active_thread_mask"), shorten_critical_turns);
  for_each(calls_to(module, "__kmpc_omp_task_alloc"), lower_task);
  for_each(calls_to(module, "__kmpc_parallel_60"), lower_parallel);
  for (CallInst *call : calls_to(module, "__kmpc_nvptx_parallel_reduce_nowait_v2"))
    lower_team_reduction(call, shape);
  uint32_t number = 0;
  for (CallInst *call : calls_to(module, "__kmpc_nvptx_teams_reduce_nowait_v2"))
    lower_teams_reduction(call, number++, shape);
  for (CallInst *call : calls_to(module, "__kmpc_reduction_get_fixed_buffer"))
    replace(call, Constant::getNullValue(call->getType()));

  for (Function *kernel : defined_functions(module)) {
    if (!is_kernel(*kernel))
      continue;
    IRBuilder<> builder(&kernel->front(), kernel->front().getFirstNonPHIOrDbgOrAlloca());
    adopt_thread(builder, "__davit_start_thread",
                 builder.getInt1(calls_to(*kernel, "__kmpc_target_init").empty()));
  }
}

} // namespace davit
