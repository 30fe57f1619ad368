// A target region's private variables exist once, however many teams it has. But every team runs
// Clang's kernel, which makes its own copies. That is only right for those that no team writes:
//
//   int n = capture;                       first = is_first_team();   // the others wait in there
//   teams(&n);                     =>      if (first) shared->n = capture;
//   destroy(&n);                           teams(&shared->n);
//                                          if (is_last_team()) destroy(&shared->n);
#include "common/llvm/checked_accesses.h"
#include "common/llvm/conditions.h"
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/constructs.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include <set>

using namespace llvm;

namespace davit {
namespace {

/// Follows a variable's address through copies, parameters and the stack variables that hold it.
class WriteSearch {
public:
  explicit WriteSearch(const CallInst &teams) : teams_(teams) {}

  bool teams_may_write(AllocaInst &variable) {
    constexpr size_t kLongestSearch = 100000;
    seen_.clear();
    pending_.clear();
    follow(&variable, {});
    while (!pending_.empty()) {
      const auto [value, path] = pending_.pop_back_val();
      if (seen_.size() > kLongestSearch ||
          !all_of(value->uses(), [&](Use &use) { return is_harmless(use, path); }))
        return true;
    }
    return false;
  }

private:
  /// The offsets of the loads that lead from a value to a pointer into the variable, the last
  /// first.
  using Path = SmallVector<int64_t, 2>;

  bool follow(Value *value, const Path &path) {
    constexpr size_t kLongestPath = 8;
    if (seen_.emplace(value, path).second)
      pending_.emplace_back(value, path);
    return path.size() <= kLongestPath;
  }

  bool follow_into(Value *address, Path path, int64_t offset) {
    int64_t start = 0;
    Value *holder = GetPointerBaseWithConstantOffset(address, start, teams_.getDataLayout());
    path.push_back(start + offset);
    return isa<AllocaInst>(holder) && follow(holder, path);
  }

  /// The kernel's own writes are the variable's initialisation and its destruction.
  bool may_write(const Instruction &instruction, const Path &path) const {
    return !path.empty() || instruction.getFunction() == teams_.getFunction();
  }

  bool is_harmless(Use &use, Path path) {
    auto *user = cast<Instruction>(use.getUser());
    const DataLayout &layout = teams_.getDataLayout();
    if (auto *step = dyn_cast<GetElementPtrInst>(user); step && !path.empty()) {
      APInt offset(layout.getIndexTypeSizeInBits(step->getType()), 0);
      if (!step->accumulateConstantOffset(layout, offset))
        return false;
      path.back() -= offset.getSExtValue();
      return follow(user, path);
    }
    if (isa<GetElementPtrInst, CastInst, PHINode, SelectInst>(user) ||
        (isa<BinaryOperator>(user) && path.empty()))
      return follow(user, path);
    if (isa<LoadInst>(user))
      return path.empty() || path.pop_back_val() != 0 || follow(user, path);
    if (auto *store = dyn_cast<StoreInst>(user))
      return use.getOperandNo() == 0 ? follow_into(store->getPointerOperand(), path, 0)
                                     : may_write(*user, path);
    if (auto *copy = dyn_cast<MemIntrinsic>(user)) {
      if (use.getOperandNo() == 0 || path.empty())
        return use.getOperandNo() != 0 || may_write(*user, path);
      const int64_t offset = path.pop_back_val();
      return follow_into(copy->getDest(), path, offset);
    }
    if (isa<ReturnInst>(user))
      return all_of(calls_to(user->getFunction()),
                    [&](CallInst *call) { return follow(call, path); });
    if (auto *call = dyn_cast<CallInst>(user))
      return is_harmless_argument(*call, use.getOperandNo(), path);
    return isa<ICmpInst>(user);
  }

  bool is_harmless_argument(CallInst &call, unsigned index, Path path) {
    Function *callee = callee_of(&call);
    if (call.isLifetimeStartOrEnd() ||
        (&call != &teams_ && call.getFunction() == teams_.getFunction()))
      return true;
    if (entry_called(&call) == Entry::Parallel && !path.empty()) {
      Function *body = function_argument(call, ParallelArgument::kBody);
      const uint64_t parameter =
          ParallelArgument::kFirstCaptureParameter + path.pop_back_val() / sizeof(uint64_t);
      return parameter < body->arg_size() && follow(body->getArg(parameter), path);
    }
    return callee && !callee->isDeclaration() && follow(callee->getArg(index), path);
  }

  const CallInst &teams_;
  std::set<std::pair<Value *, Path>> seen_;
  SmallVector<std::pair<Value *, Path>> pending_;
};

/// Fortran's library writes a variable through a descriptor of it, or a copy of that.
std::vector<AllocaInst *> descriptors_of(ArrayRef<AllocaInst *> variables, Function &function) {
  std::vector<AllocaInst *> found;
  const auto is_descriptor_write = [&](const Instruction &write) {
    if (const auto *copy = dyn_cast<MemCpyInst>(&write))
      return is_contained(found, getUnderlyingObject(copy->getSource()));
    const auto *whole =
        isa<StoreInst>(write) ? dyn_cast<InsertValueInst>(write.getOperand(0)) : nullptr;
    return whole && is_contained(variables, getUnderlyingObject(whole->getInsertedValueOperand()));
  };
  for (BasicBlock *block : ReversePostOrderTraversal(&function))
    for (Instruction &write : make_filter_range(*block, is_descriptor_write))
      if (auto *descriptor =
              dyn_cast<AllocaInst>(getUnderlyingObject(write.getOperand(isa<StoreInst>(write)))))
        found.push_back(descriptor);
  return found;
}

bool writes_one_of(const Instruction &instruction, ArrayRef<AllocaInst *> variables) {
  const auto points_into_one = [&](const Value *pointer) {
    SmallVector<const Value *> objects;
    if (pointer->getType()->isPointerTy())
      getUnderlyingObjects(pointer, objects, nullptr, 0);
    return any_of(objects, [&](const Value *object) { return is_contained(variables, object); });
  };
  if (const auto *store = dyn_cast<StoreInst>(&instruction))
    return points_into_one(store->getPointerOperand());
  if (const auto *copy = dyn_cast<MemIntrinsic>(&instruction))
    return points_into_one(copy->getDest());
  return isa<CallInst>(instruction) && !instruction.isLifetimeStartOrEnd() &&
         any_of(instruction.operand_values(), points_into_one);
}

} // namespace

void share_target_variables(Kernel &kernel) {
  Function &function = *kernel.function;
  CallInst *teams = kernel.traits.bare ? nullptr : teams_call_of(function);
  if (!teams)
    return;
  std::vector<AllocaInst *> variables = all_of_kind<AllocaInst>(function);
  WriteSearch search(*teams);
  erase_if(variables, [&](AllocaInst *variable) { return !search.teams_may_write(*variable); });
  if (variables.empty())
    return;

  const DominatorTree dominators(function);
  const std::vector<AllocaInst *> descriptors = descriptors_of(variables, function);
  const auto is_library_write = [&](const Instruction &call) {
    return callee_name(&call).starts_with("_Fortran") && call.getType()->isVoidTy() &&
           is_contained(descriptors, getUnderlyingObject(call.getOperand(0)));
  };
  std::vector<Instruction *> before;
  std::vector<Instruction *> after;
  for (Instruction &instruction : instructions(function))
    if (&instruction != teams &&
        (writes_one_of(instruction, variables) || is_library_write(instruction)))
      (dominators.dominates(teams, &instruction) ? after : before).push_back(&instruction);

  IRBuilder<> start(&*after_variables(function));
  Value *block = call_runtime(start, "__davit_target_variables");
  auto *is_first = call_runtime(start, "__davit_is_first_team");
  IRBuilder<> builder(teams);
  call_runtime(builder, "__davit_publish_target_variables", is_first);
  builder.SetInsertPoint(teams->getNextNode());
  Value *is_last = call_runtime(builder, "__davit_is_last_team");
  if (function.getParent()->getModuleFlag(sanitizer::kModuleFlag))
    for (Instruction *place :
         {cast<Instruction>(block), cast<Instruction>(teams), cast<Instruction>(is_last)}) {
      IRBuilder<> before(place);
      call_by_name(before, kRunsAlone, before.getVoidTy(), before.getInt32(place != teams));
    }

  BlockLayout layout(0, Align(kWorkspaceAlignment));
  for (AllocaInst *variable : variables) {
    builder.SetInsertPoint(is_first);
    if (variable->isStaticAlloca()) {
      relocate(variable, layout.append(builder, block, size_of(*variable), variable->getAlign()));
      continue;
    }
    Value *slot = layout.append(builder, block, sizeof(uint64_t), Align(sizeof(uint64_t)));
    builder.SetInsertPoint(calls_in(function, Entry::TargetDeinit).front());
    call_runtime(builder, "__davit_free_target_array", {is_last, slot});
    builder.SetInsertPoint(variable);
    relocate(variable, call_runtime(builder, "__davit_target_array",
                                    {is_first, slot, compute_size(builder, *variable),
                                     builder.getInt64(variable->getAlign().value())}));
  }
  kernel.workspace.target_variable_bytes = layout.size();
  for (Instruction *write : before)
    run_only_if(is_first, write);
  for (Instruction *write : after)
    run_only_if(is_last, write);
}

} // namespace davit
