// Flang gives a region copies of two kinds of variable that must have none:
//
// - An absent argument. The host reads it through a null pointer, and then `present` is true.
// - A scalar in a `map` clause, if it is of the host procedure or has been private before.
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

using namespace llvm;

namespace davit::flang {
namespace {

/// The store by which a region starts its private copy of a scalar.
StoreInst *start_of_copy(Argument &parameter) {
  LoadInst *read = parameter.hasOneUse() ? dyn_cast<LoadInst>(parameter.user_back()) : nullptr;
  auto *store = read && read->hasOneUse() ? dyn_cast<StoreInst>(read->user_back()) : nullptr;
  return store && store->getPointerOperand()->getName().starts_with("omp.private.alloc") ? store
                                                                                         : nullptr;
}

void use_original(Argument &parameter) {
  StoreInst *start = start_of_copy(parameter);
  if (!start)
    return;
  auto *read = cast<Instruction>(start->getValueOperand());
  auto *copy = cast<Instruction>(start->getPointerOperand());
  start->eraseFromParent();
  read->eraseFromParent();
  replace(copy, &parameter);
}

/// Gives the region a null pointer in place of the copy of an absent argument.
void restore_presence(Argument &parameter, bool is_descriptor) {
  StoreInst *start = is_descriptor ? nullptr : start_of_copy(parameter);
  if (!is_descriptor && !start)
    return;
  IRBuilder<> builder(&*after_variables(*parameter.getParent()));
  Value *copy = start ? start->getPointerOperand() : &parameter;
  const auto uses = to_vector(make_pointer_range(copy->uses()));
  Value *is_present = builder.CreateIsNotNull(
      is_descriptor ? load_word(builder, copy, DescriptorWord::kKind) : &parameter);
  Value *address = builder.CreateSelect(is_present, copy, Constant::getNullValue(copy->getType()));
  for (Use *use : uses)
    if (use->getUser() != start)
      use->set(address);
  if (start)
    cast<LoadInst>(start->getValueOperand())
        ->setOperand(0, builder.CreateSelect(is_present, &parameter, copy));
}

void allow_absence(const Directive &directive, Variable &variable, Value *address) {
  IRBuilder<> builder(directive.place());
  Item &whole = variable.items.front();
  if (auto *copy = dyn_cast<AllocaInst>(whole.base); copy && variable.note.is_descriptor()) {
    IRBuilder<> start(copy->getNextNode());
    start.CreateMemSet(copy, start.getInt8(0), size_of(*copy), copy->getAlign());
    return;
  }
  if (whole.has(map::kLiteral) && address) {
    Value *word = getLoadStorePointerOperand(whole.base);
    if (auto *read = dyn_cast_if_present<LoadInst>(only_value_of(word))) {
      IRBuilder<> before(read);
      read->setOperand(0, before.CreateSelect(before.CreateIsNull(address), word, address));
    }
    whole.base = whole.begin = address;
    whole.type = map::kKernelArgument | map::kPrivate | map::kTo;
  }
  if (variable.items.size() == 1 && !whole.has(map::kLiteral))
    whole.size =
        builder.CreateSelect(builder.CreateIsNull(whole.base), builder.getInt64(0), whole.size);
}

} // namespace

void repair_private_copies(Directive &directive, ValueToValueMapTy &copies) {
  size_t parameter = directive.is_region() ? directive.fallback->arg_size() : 0;
  for (Variable &variable : reverse(directive.variables)) {
    if (variable.items.empty())
      continue;
    const MapNote &note = variable.note;
    const bool is_argument = variable.items[0].has(map::kKernelArgument) && parameter > 0;
    parameter -= is_argument;
    const auto in_regions = [&](function_ref<void(Argument &)> repair) {
      Function *on_host = callee_of(directive.fallback);
      for (Function *region : {on_host, cast<Function>(copies[on_host])})
        repair(*region->getArg(parameter));
    };
    const auto is_its_copy = [&](const Variable &other) {
      return other.note.is_firstprivate && other.note.address == note.address;
    };
    if (is_argument && !note.is_firstprivate && !note.is_implicit &&
        any_of(directive.variables, is_its_copy))
      in_regions(use_original);
    if (!note.may_be_optional)
      continue;
    const bool is_descriptor = note.is_descriptor() && isa<AllocaInst>(variable.items[0].base);
    allow_absence(directive, variable,
                  is_argument && note.is_firstprivate
                      ? directive.origin_of(directive.fallback->getArgOperand(parameter))
                      : nullptr);
    if (is_argument && (is_descriptor || note.is_firstprivate))
      in_regions([&](Argument &copy) { restore_presence(copy, is_descriptor); });
  }
}

} // namespace davit::flang
