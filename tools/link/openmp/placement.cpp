// Decides where a kernel's variables live. They all start on the stack, which only one thread can
// reach. What the optimiser and passing by value cannot turn into registers moves from there.
#include "tools/link/openmp/passes.h"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

/// Half of the 32 KiB that every device has. The rest is the user's and the runtime's.
constexpr uint64_t kGroupMemoryBudget = 16 << 10;
/// A GPU reserves stack for every thread that it could hold, even if teams have only one.
constexpr uint64_t kLargestOnGpuStack = 1 << 10;
constexpr uint64_t kLargestOnCpuStack = 64 << 10;
constexpr uint64_t kScratchAlignment = 64;

/// The loads through `pointer` and their offsets; false if it has any other use.
bool find_loads(Value *pointer, int64_t offset,
                std::vector<std::pair<LoadInst *, int64_t>> &loads) {
  return all_of(pointer->users(), [&](User *user) {
    if (auto *load = dyn_cast<LoadInst>(user)) {
      loads.emplace_back(load, offset);
      return load->isSimple();
    }
    auto *step = dyn_cast<GetElementPtrInst>(user);
    APInt more(64, 0);
    return step && step->accumulateConstantOffset(step->getDataLayout(), more) &&
           find_loads(step, offset + more.getSExtValue(), loads);
  });
}

uint64_t size_of(const AllocaInst &variable) {
  return variable.getAllocationSize(variable.getDataLayout()).value_or(TypeSize::getZero());
}

/// The kernel's variable that the region can reach through this argument and in no other way.
AllocaInst *exclusive_variable(CallInst &fork, unsigned index) {
  auto *variable = dyn_cast<AllocaInst>(fork.getArgOperand(index)->stripPointerCasts());
  const auto points_into = [&](const Value *argument) {
    SmallVector<const Value *> objects;
    if (argument->getType()->isPointerTy())
      getUnderlyingObjects(argument, objects);
    return is_contained(objects, variable);
  };
  return variable && count_if(fork.args(), points_into) == 1 &&
                 !PointerMayBeCaptured(variable, true)
             ? variable
             : nullptr;
}

bool pass_by_value(CallInst *fork) {
  Function *region = fork->getCalledFunction();
  IRBuilder<> builder(fork);
  SmallVector<Value *> values;
  std::vector<std::pair<LoadInst *, size_t>> replacements;
  for (Argument &parameter : region->args()) {
    const unsigned index = parameter.getArgNo();
    AllocaInst *variable = exclusive_variable(*fork, index);
    std::vector<std::pair<LoadInst *, int64_t>> loads;
    if (!variable || !find_loads(&parameter, 0, loads))
      continue;
    std::map<std::pair<int64_t, Type *>, size_t> known;
    for (const auto [load, offset] : loads) {
      const auto [entry, is_new] = known.try_emplace({offset, load->getType()}, values.size());
      if (is_new)
        values.push_back(builder.CreateAlignedLoad(
            load->getType(),
            builder.CreatePtrAdd(fork->getArgOperand(index), builder.getInt64(offset)),
            commonAlignment(variable->getAlign(), offset)));
      replacements.emplace_back(load, entry->second);
    }
    fork->setArgOperand(index, PoisonValue::get(parameter.getType()));
    fork->removeParamAttrs(index, AttributeFuncs::getUBImplyingAttributes());
    region->removeParamAttrs(index, AttributeFuncs::getUBImplyingAttributes());
  }
  if (values.empty())
    return false;

  const size_t first = region->arg_size();
  region = add_parameters(*region, map_to_vector(values, std::mem_fn(&Value::getType)));
  for (const auto [index, value] : enumerate(values))
    cast<CallInst>(region->user_back())->setArgOperand(first + index, value);
  for (const auto [load, index] : replacements)
    replace(load, region->getArg(first + index));
  return true;
}

/// Whether the address is stored where another thread could find it.
bool is_published(AllocaInst &variable) {
  SetVector<Value *> derived;
  derived.insert(&variable);
  for (size_t i = 0; i < derived.size(); ++i)
    for (User *user : derived[i]->users()) {
      if (isa<GetElementPtrInst, CastInst, PHINode, SelectInst>(user))
        derived.insert(user);
      const auto *store = dyn_cast<StoreInst>(user);
      if (store && store->getValueOperand() == derived[i] &&
          !isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand())))
        return true;
    }
  return false;
}

std::vector<AllocaInst *> fixed_variables(Function &function) {
  std::vector<AllocaInst *> variables = all_of_kind<AllocaInst>(function);
  erase_if(variables, [](AllocaInst *variable) { return !variable->isStaticAlloca(); });
  return variables;
}

/// Replaces a stack address by a flat one, which on AMD GPUs is of another type.
void relocate(Instruction *old, Value *flat) {
  Type *flat_type = flat->getType();
  while (!old->use_empty()) {
    auto *user = cast<Instruction>(old->user_back());
    IRBuilder<> builder(user);
    if (user->isLifetimeStartOrEnd()) {
      user->eraseFromParent();
    } else if (old->getType() == flat_type || isa<LoadInst, StoreInst>(user) || user->isAtomic()) {
      user->replaceUsesOfWith(old, flat);
    } else if (isa<AddrSpaceCastInst>(user)) {
      replace(user, builder.CreateAddrSpaceCast(flat, user->getType()));
    } else if (auto *transfer = dyn_cast<MemIntrinsic>(user)) {
      transfer->replaceUsesOfWith(old, flat);
      SmallVector<Type *> types{transfer->getRawDest()->getType(),
                                transfer->getLength()->getType()};
      if (isa<MemTransferInst>(transfer))
        types.insert(types.begin() + 1, transfer->getArgOperand(1)->getType());
      transfer->setCalledFunction(
          Intrinsic::getOrInsertDeclaration(user->getModule(), transfer->getIntrinsicID(), types));
    } else if (auto *call = dyn_cast<CallInst>(user)) {
      if (InlineFunctionInfo unused; !InlineFunction(*call, unused).isSuccess())
        reportFatalUsageError(Twine("cannot share with a team the result of ") + callee_name(call));
    } else {
      // It derives another stack address, or compares two: do the same with flat ones.
      Instruction *copy = builder.Insert(user->clone());
      for (Use &operand : copy->operands()) {
        if (auto *phi = dyn_cast<PHINode>(copy))
          builder.SetInsertPoint(phi->getIncomingBlock(operand)->getTerminator());
        else
          builder.SetInsertPoint(copy);
        if (operand->getType() == old->getType())
          operand = operand == old ? flat : builder.CreateAddrSpaceCast(operand, flat_type);
      }
      if (user->getType() != old->getType()) {
        replace(user, copy);
        continue;
      }
      copy->mutateType(flat_type);
      user->dropAllReferences();
      relocate(user, copy);
    }
  }
  old->eraseFromParent();
}

/// Adds an array to Scratch, and gives the arguments by which the runtime finds an element.
SmallVector<Value *> reserve(IRBuilder<> &builder, uint32_t &total, uint64_t size,
                             Align alignment) {
  const uint64_t offset = total;
  size = alignTo(size, alignment);
  total = alignTo(offset + size, kScratchAlignment);
  return {builder.getInt64(offset), builder.getInt64(size)};
}

void place_team_results(ArrayRef<Function *> functions, KernelTraits &traits) {
  MapVector<Value *, Value *> offsets;
  for (Function *function : functions)
    for (CallInst *call : calls_to(*function, kTeamResults)) {
      IRBuilder<> builder(call);
      Value *&offset = offsets[call->getArgOperand(0)];
      const uint64_t size = cast<ConstantInt>(call->getArgOperand(1))->getZExtValue();
      if (!offset)
        offset = reserve(builder, traits.scratch_bytes_per_team, size, Align())[0];
      replace(call, call_runtime(builder, "__davit_team_scratch", {offset, builder.getInt64(0)}));
    }
  for (Function *function : functions)
    for (CallInst *call : calls_to(*function, kTeamCounter))
      replace(call, ConstantInt::get(call->getType(),
                                     offsets.find(call->getArgOperand(0)) - offsets.begin()));
}

void move_to_thread_scratch(AllocaInst *variable, KernelTraits &traits) {
  IRBuilder<> builder(variable);
  SmallVector<Value *> arguments{builder.getInt64(traits.scratch_bytes_per_team)};
  arguments.append(
      reserve(builder, traits.scratch_bytes_per_thread, size_of(*variable), variable->getAlign()));
  relocate(variable, call_runtime(builder, "__davit_thread_scratch", arguments));
}

void place_team_variables(Function &kernel, bool has_forks, KernelTraits &traits) {
  const bool cpu = traits.shape == KernelShape::Cpu;
  std::vector<AllocaInst *> variables = fixed_variables(kernel);
  sort(variables, [](AllocaInst *a, AllocaInst *b) { return size_of(*a) < size_of(*b); });
  uint64_t used = 0;
  for (AllocaInst *variable : variables) {
    const uint64_t size = size_of(*variable);
    if (!has_forks && size <= (cpu ? kLargestOnCpuStack : kLargestOnGpuStack))
      continue;
    if (traits.work_unit == WorkUnit::ThreadAsTeam) {
      move_to_thread_scratch(variable, traits);
      continue;
    }
    IRBuilder<> builder(variable);
    used += size;
    Value *address = has_forks && used <= kGroupMemoryBudget
                         ? static_cast<Value *>(
                               add_group_variable(*kernel.getParent(), size, variable->getAlign()))
                         : call_runtime(builder, "__davit_team_scratch",
                                        reserve(builder, traits.scratch_bytes_per_team, size,
                                                variable->getAlign()));
    relocate(variable, builder.CreateAddrSpaceCast(address, builder.getPtrTy()));
  }
}

/// Without a barrier, no other thread could know when such a variable is there to be used.
void place_published_variables(Function &region, KernelTraits &traits) {
  for (bool moved = !calls_to(region, kBarrier).empty(); std::exchange(moved, false);)
    for (AllocaInst *variable : fixed_variables(region)) {
      if (!is_published(*variable))
        continue;
      move_to_thread_scratch(variable, traits);
      moved = true;
    }
}

} // namespace

std::vector<CallInst *> forks_of(Function &kernel) {
  std::vector<CallInst *> calls = all_of_kind<CallInst>(kernel);
  erase_if(calls, [](CallInst *call) { return !call->hasFnAttr(kTeamRegion); });
  return calls;
}

bool pass_captures_by_value(Function &kernel) {
  return count_if(forks_of(kernel), pass_by_value) > 0;
}

GlobalVariable *add_group_variable(Module &module, uint64_t bytes, Align alignment) {
  Type *type = ArrayType::get(Type::getInt8Ty(module.getContext()), std::max<uint64_t>(bytes, 1));
  auto *variable =
      new GlobalVariable(module, type, false, GlobalValue::InternalLinkage, PoisonValue::get(type),
                         "davit_team", nullptr, GlobalValue::NotThreadLocal, kGroupSpace);
  variable->setAlignment(alignment);
  return variable;
}

void place_variables(Function &kernel, KernelTraits &traits) {
  SmallVector<Function *> functions{&kernel};
  for (const CallInst *fork : forks_of(kernel))
    functions.push_back(fork->getCalledFunction());
  place_team_results(functions, traits);
  place_team_variables(kernel, functions.size() > 1, traits);
  for (Function *region : drop_begin(functions))
    place_published_variables(*region, traits);
}

void lower_private_atomics(Module &module) {
  const auto is_private = [](const Value *pointer) {
    return isa<AllocaInst>(getUnderlyingObject(pointer));
  };
  for (Instruction *instruction : all_of_kind(module)) {
    if (auto *update = dyn_cast<AtomicRMWInst>(instruction)) {
      if (is_private(update->getPointerOperand()))
        lowerAtomicRMWInst(update);
    } else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(instruction)) {
      if (is_private(exchange->getPointerOperand()))
        lowerAtomicCmpXchgInst(exchange);
    } else if (auto *load = dyn_cast<LoadInst>(instruction)) {
      if (load->isAtomic() && is_private(load->getPointerOperand()))
        load->setAtomic(AtomicOrdering::NotAtomic);
    } else if (auto *store = dyn_cast<StoreInst>(instruction)) {
      if (store->isAtomic() && is_private(store->getPointerOperand()))
        store->setAtomic(AtomicOrdering::NotAtomic);
    }
  }
}

} // namespace davit
