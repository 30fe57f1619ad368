//   record = {&n, a}; fork(body, &record)      =>      fork(body, n, a)
//   fork_if(body, condition, &record)          =>      ask_for(condition ? 0 : 1); fork(body, …)
#include "tools/link/flang/forks.h"

#include "tools/link/flang/memory.h"
#include "tools/link/ir/variables.h"

#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace davit::flang {
namespace {

constexpr StringRef kForkIf = "__kmpc_fork_call_if";

bool is_fork(StringRef name) { return name == kForkTeams || name.starts_with(kForkThreads); }

CallInst *make_fork(IRBuilder<> &builder, StringRef name, Value *location, Function *body,
                    ArrayRef<Value *> captures) {
  SmallVector<Value *> arguments{location, builder.getInt32(captures.size()), body};
  append_range(arguments, captures);
  auto *type = FunctionType::get(
      builder.getVoidTy(), {builder.getPtrTy(), builder.getInt32Ty(), builder.getPtrTy()}, true);
  return builder.CreateCall(body->getParent()->getOrInsertFunction(name, type), arguments);
}

CallInst *request_before(CallInst &fork) {
  const Instruction *end = &fork;
  for (BasicBlock *block = fork.getParent(); block; block = block->getSinglePredecessor()) {
    end = block == fork.getParent() ? end : block->getTerminator();
    for (Instruction *step = const_cast<Instruction *>(end)->getPrevNode(); step;
         step = step->getPrevNode())
      if (callee_name(step) == kAskForThreads || is_fork(callee_name(step)))
        return callee_name(step) == kAskForThreads ? cast<CallInst>(step) : nullptr;
  }
  return nullptr;
}

/// libomp fails an assertion on Flang's call for a false `if` within `teams`.
CallInst *without_if_clause(CallInst &fork) {
  constexpr unsigned kCondition = 3;
  constexpr unsigned kRecord = 4;
  constexpr unsigned kThreads = 2;
  CallInst *request = request_before(fork);
  if (callee_name(&fork) != kForkIf)
    return &fork;
  IRBuilder<> builder(&fork);
  Value *location = fork.getArgOperand(0);
  Value *threads = builder.CreateSelect(
      builder.CreateIsNotNull(fork.getArgOperand(kCondition)),
      request ? request->getArgOperand(kThreads) : builder.getInt32(0), builder.getInt32(1));
  call_by_name(builder, kAskForThreads, builder.getVoidTy(),
               {location, thread_number(builder, location), threads});
  if (request)
    request->eraseFromParent();
  Function *body = Fork{&fork}.body();
  Value *record = fork.getArgOperand(kRecord);
  CallInst *plain =
      make_fork(builder, kForkThreads, location, body,
                ArrayRef(record).take_front(body->arg_size() > Fork::kFirstParameter));
  fork.eraseFromParent();
  return plain;
}

} // namespace

bool fits_word(Type *type) {
  return type->isPointerTy() || ((type->isIntegerTy() || type->isFloatingPointTy()) &&
                                 type->getPrimitiveSizeInBits() <= 64);
}

Value *to_word(IRBuilder<> &builder, Value *value) {
  if (value->getType()->isPointerTy())
    return builder.CreatePtrToInt(value, builder.getInt64Ty());
  Type *bits = builder.getIntNTy(value->getType()->getPrimitiveSizeInBits());
  return builder.CreateZExt(builder.CreateBitCast(value, bits), builder.getInt64Ty());
}

Value *from_word(IRBuilder<> &builder, Value *word, Type *type) {
  if (type->isPointerTy())
    return builder.CreateIntToPtr(word, type);
  Type *bits = builder.getIntNTy(type->getPrimitiveSizeInBits());
  return builder.CreateBitCast(builder.CreateTrunc(word, bits), type);
}

Value *thread_number(IRBuilder<> &builder, Value *location) {
  return call_by_name(builder, "__kmpc_global_thread_num", builder.getInt32Ty(), location);
}

BasicBlock *block_named(Function &function, StringRef start) {
  const auto found = find_if(
      function, [&](const BasicBlock &block) { return block.getName().starts_with(start); });
  return found == function.end() ? nullptr : &*found;
}

std::vector<CallInst *> forks_in(Function &function) {
  return calls_in(function, [](Function *callee) { return is_fork(callee->getName()); });
}

std::optional<Fork> fork_of(Function &body) {
  for (User *user : body.users())
    if (is_fork(callee_name(user)))
      return Fork{cast<CallInst>(user)};
  return std::nullopt;
}

Argument *parameter_for(const Use &argument) {
  auto *call = cast<CallInst>(argument.getUser());
  Function *callee = callee_of(call);
  unsigned index = argument.getOperandNo();
  if (callee && is_fork(callee->getName()) && index >= Fork::kFirstCapture) {
    callee = Fork{call}.body();
    index += Fork::kFirstParameter - Fork::kFirstCapture;
  }
  return callee && !callee->isDeclaration() && index < callee->arg_size() ? callee->getArg(index)
                                                                          : nullptr;
}

CallInst *Fork::request() const { return is_teams() ? nullptr : request_before(*call); }

SmallVector<Value *> Fork::capture(ArrayRef<Value *> values) {
  Function *old = body();
  IRBuilder<> builder(call);
  SmallVector<Argument *> kept{old->getArg(0), old->getArg(1)};
  SmallVector<Value *> passed;
  for (Use &capture : captures())
    if (Argument *parameter = parameter_for(capture); !parameter->use_empty()) {
      kept.push_back(parameter);
      passed.push_back(capture);
    }
  for (Value *value : values)
    if (value->getType()->isPointerTy())
      passed.push_back(value);
    else if (fits_word(value->getType()))
      passed.push_back(to_word(builder, value));
    else
      builder.CreateStore(value, passed.emplace_back(add_variable(builder, value->getType())));

  SmallVector<Type *> types(kFirstParameter, builder.getPtrTy());
  append_range(types, map_range(passed, std::mem_fn(&Value::getType)));
  Function *function = move_body(*old, FunctionType::get(builder.getVoidTy(), types, false));
  function->setAttributes(AttributeList().addFnAttributes(
      old->getContext(), AttrBuilder(old->getContext(), old->getAttributes().getFnAttrs())));
  for (auto [before, after] : zip(kept, function->args()))
    before->replaceAllUsesWith(&after);
  CallInst *fork = make_fork(builder, callee_name(call), call->getArgOperand(0), function, passed);
  std::exchange(call, fork)->eraseFromParent();
  old->eraseFromParent();

  IRBuilder<> start(&function->front(), function->front().begin());
  SmallVector<Value *> inside;
  for (auto [value, parameter] : zip(values, drop_begin(function->args(), kept.size())))
    if (Type *type = value->getType(); fits_word(type))
      inside.push_back(from_word(start, &parameter, type));
    else
      inside.push_back(start.CreateLoad(type, &parameter));
  return inside;
}

void normalise_fork(CallInst &call) {
  Fork fork{without_if_clause(call)};
  auto *record = fork.call->arg_size() == Fork::kFirstCapture + 1
                     ? dyn_cast<AllocaInst>(fork.call->getArgOperand(Fork::kFirstCapture))
                     : nullptr;
  if (!record || !record->getName().starts_with("structArg"))
    return;
  const DataLayout &layout = record->getDataLayout();
  SmallVector<Value *> values;
  SmallVector<Instruction *> readers;
  SmallVector<Instruction *> writers;
  for (User *member : fork.body()->getArg(Fork::kFirstParameter)->users()) {
    writers.push_back(store_at(record, split_address(member, layout).second));
    values.push_back(writers.back()->getOperand(0));
    readers.push_back(cast<LoadInst>(member->user_back()));
    // Flang puts what is no pointer in a variable of its own.
    if (values.back()->getName().contains(".reloaded") && isa<AllocaInst>(values.back()) &&
        readers.back()->hasOneUse()) {
      writers.push_back(store_at(values.back(), 0));
      values.back() = writers.back()->getOperand(0);
      readers.back() = cast<LoadInst>(readers.back()->user_back());
    }
  }
  SmallVector<WeakTrackingVH> unused;
  for (auto [reader, value] : zip(readers, fork.capture(values))) {
    reader->replaceAllUsesWith(value);
    unused.emplace_back(reader);
  }
  RecursivelyDeleteTriviallyDeadInstructions(unused);
  fork.capture({});
  for (Instruction *writer : writers) {
    unused.emplace_back(getLoadStorePointerOperand(writer));
    writer->eraseFromParent();
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
}

} // namespace davit::flang
