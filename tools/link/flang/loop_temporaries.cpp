// Gives each thread its own copy of a loop's temporaries.
//
// An iteration of `do concurrent` may use any variable as a temporary, if it defines it first.
// Flang shares those that the procedure also uses elsewhere. Here each thread gets a copy, and
// hands back what it has changed, which is right too for an element that only one iteration
// defines:
//
//   loop(&t)   =>   copy = before = t; loop(&copy); if (copy != before) t = copy
#include "tools/link/flang/forks.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit::flang {
namespace {

constexpr uint64_t kLargestCopy = 1024;

struct Accesses {
  bool has_store = false;
  bool has_atomic = false;
  bool is_passed_on = false;
};

void find_accesses(Value &address, Accesses &found) {
  for (User *user : address.users())
    if (cast<Instruction>(user)->isAtomic() || callee_name(user).starts_with("__atomic"))
      found.has_atomic = true;
    else if (isa<GetElementPtrInst>(user))
      find_accesses(*user, found);
    else if (!isa<LoadInst>(user))
      (isa<StoreInst>(user) ? found.has_store : found.is_passed_on) = true;
}

/// `body` gets the offset of each piece in turn. The threads' accesses race, and may.
void for_each_piece(Instruction *place, uint64_t bytes, Type *piece,
                    function_ref<void(IRBuilder<> &, Value *)> body) {
  IRBuilder<> builder(place);
  const uint64_t size = piece->getPrimitiveSizeInBits() / CHAR_BIT;
  if (bytes == size)
    return body(builder, builder.getInt64(0));
  const auto [inside, index] =
      SplitBlockAndInsertSimpleForLoop(builder.getInt64(bytes / size), place->getIterator());
  builder.SetInsertPoint(inside);
  body(builder, builder.CreateMul(index, builder.getInt64(size)));
}

void give_copy(Argument &original, uint64_t bytes, Type *piece, bool hands_back) {
  Function &threads = *original.getParent();
  IRBuilder<> start(&*after_variables(threads));
  constexpr Align kAlignment = Align::Constant<16>();
  Value *copy = add_variable(start, bytes, kAlignment);
  Value *before = add_variable(start, bytes, kAlignment);
  original.replaceAllUsesWith(copy);
  for_each_piece(
      &*after_variables(threads), bytes, piece, [&](IRBuilder<> &builder, Value *offset) {
        LoadInst *value = builder.CreateLoad(piece, builder.CreatePtrAdd(&original, offset));
        value->setNoSanitizeMetadata();
        for (Value *variable : {copy, before})
          builder.CreateStore(value, builder.CreatePtrAdd(variable, offset));
      });
  if (!hands_back)
    return;
  for (ReturnInst *end : all_of_kind<ReturnInst>(threads))
    for_each_piece(end, bytes, piece, [&](IRBuilder<> &builder, Value *offset) {
      const auto load = [&](Value *variable) {
        return builder.CreateFreeze(
            builder.CreateLoad(piece, builder.CreatePtrAdd(variable, offset)));
      };
      Value *value = load(copy);
      builder.SetInsertPoint(SplitBlockAndInsertIfThen(builder.CreateICmpNE(value, load(before)),
                                                       builder.GetInsertPoint(), false));
      builder.CreateStore(value, builder.CreatePtrAdd(&original, offset))->setNoSanitizeMetadata();
    });
}

/// What the threads of the loop have for a variable of the region. A reduction's is not among them.
void find_in_threads(Argument &variable, SmallVectorImpl<Argument *> &found) {
  for (const Use &use : variable.uses()) {
    Argument *capture = isa<CallInst>(use.getUser()) ? parameter_for(use) : nullptr;
    const std::optional<Fork> fork = capture ? fork_of(*capture->getParent()) : std::nullopt;
    if (fork && fork->is_teams())
      find_in_threads(*capture, found);
    else if (fork)
      found.push_back(capture);
  }
}

/// What stands for the variable in the innermost construct, if nothing else uses it.
Argument &innermost_capture(Argument &variable) {
  Argument *capture = variable.hasOneUse() && isa<CallInst>(variable.user_back())
                          ? parameter_for(*variable.use_begin())
                          : nullptr;
  return capture && fork_of(*capture->getParent()) ? innermost_capture(*capture) : variable;
}

/// Whether each read follows a write by the same iteration of the function's one `distribute` loop.
bool is_temporary_of_iteration(Argument &variable) {
  Function &function = *variable.getParent();
  const BasicBlock *start = block_named(function, "omp.loop_nest.region");
  const BasicBlock *loop = block_named(function, "distribute.alloca");
  if (!start || !loop || variable.use_empty() || !isa<LoadInst, StoreInst>(variable.user_back()))
    return false;
  const DominatorTree dominators(function);
  return dominators.dominates(loop, start) && all_of(variable.users(), [&](User *user) {
           const auto *access = cast<Instruction>(user);
           if (getLoadStorePointerOperand(access) != &variable || access->isAtomic() ||
               access->isVolatile() ||
               getLoadStoreType(access) != getLoadStoreType(variable.user_back()) ||
               !dominators.dominates(start, access->getParent()))
             return false;
           return isa<StoreInst>(access) || any_of(variable.users(), [&](User *write) {
                    return isa<StoreInst>(write) && dominators.dominates(write, access);
                  });
         });
}

} // namespace

/// Other compilers make such a scalar private unasked, and programs rely on that. Its value ends
/// with the region, so only a race could tell the difference.
void localise_scalar_temporaries(Directive &directive, Function &region) {
  const auto is_region_copy = [&](Value *address) {
    // The other use gives it the host's value.
    if (isa<AllocaInst>(address))
      return address->getName().starts_with("omp.private.alloc") && address->hasNUses(2) &&
             store_at(address, 0);
    return address->hasOneUse() && any_of(directive.parameters(), [&](const auto &parameter) {
             const auto [variable, index] = parameter;
             return region.getArg(index) == address && variable->note.is_implicit &&
                    variable->items.front().has(map::kLiteral) &&
                    !variable->note.is_of_do_concurrent();
           });
  };
  for (CallInst *fork : forks_in(region))
    for (const Use &copy : make_filter_range(Fork{fork}.captures(), is_region_copy)) {
      Argument &capture = innermost_capture(*parameter_for(copy));
      if (!is_temporary_of_iteration(capture))
        continue;
      IRBuilder<> builder(&*after_variables(*capture.getParent()));
      capture.replaceAllUsesWith(add_variable(builder, getLoadStoreType(capture.user_back())));
    }
}

void localise_concurrent_variables(Directive &directive) {
  for (const auto [variable, index] : directive.parameters()) {
    const MapNote &note = variable->note;
    const auto *size = dyn_cast<ConstantInt>(variable->items.front().size);
    if (!note.is_of_do_concurrent() || variable->items.size() > 1 || !size || size->isZero() ||
        size->getZExtValue() > kLargestCopy || note.is_descriptor())
      continue;
    // No piece may reach over two elements, or two components.
    const uint64_t bytes = size->getZExtValue();
    const bool is_scalar = variable->items.front().has(map::kLiteral);
    Type *piece = IntegerType::get(size->getContext(), CHAR_BIT * note.smallest_part_bytes());
    SmallVector<Argument *> captures;
    find_in_threads(*callee_of(directive.fallback)->getArg(index), captures);
    for (Argument *capture : captures) {
      Accesses accesses;
      find_accesses(*capture, accesses);
      const Usage usage(capture, capture->getParent()->getDataLayout());
      if (!accesses.has_atomic && !usage.is_only_read() &&
          (accesses.has_store || accesses.is_passed_on))
        give_copy(*capture, bytes, piece, !is_scalar || !usage.writes.empty());
    }
  }
}

} // namespace davit::flang
