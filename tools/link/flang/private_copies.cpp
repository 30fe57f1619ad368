// Flang gives a region copies of these variables, which must have none:
//
// - An absent argument. The host reads it through a null pointer, and then `present` is true.
// - A scalar in a `map` clause, if it is the host procedure's and an earlier region has mapped it.
// - A character string that no clause names. OpenMP does not count it as a scalar.
// - A scalar that no clause names, if it has the TARGET attribute or is an `associate` name.
#include "common/llvm/checked_accesses.h"
#include "tools/link/flang/forks.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace davit::flang {
namespace {

/// The store or `memmove` by which a region starts its private copy of a scalar.
Instruction *start_of_copy(Argument &parameter) {
  auto *start = parameter.hasOneUse() ? cast<Instruction>(parameter.user_back()) : nullptr;
  if (isa_and_present<LoadInst>(start))
    start = start->hasOneUse() ? dyn_cast<StoreInst>(start->user_back()) : nullptr;
  return isa_and_present<StoreInst, MemTransferInst>(start) &&
                 start->getOperand(isa<StoreInst>(start))
                     ->getName()
                     .starts_with("omp.private.alloc")
             ? start
             : nullptr;
}

Instruction *copy_started_by(Instruction &start) {
  return cast<Instruction>(start.getOperand(isa<StoreInst>(start)));
}

void use_original(Argument &parameter) {
  if (Instruction *start = start_of_copy(parameter)) {
    Instruction *copy = copy_started_by(*start);
    start->eraseFromParent();
    for (User *read : make_early_inc_range(parameter.users()))
      cast<Instruction>(read)->eraseFromParent();
    replace(copy, &parameter);
  }
}

/// Whether the region assigns to its copy of a string of unknown length, which is on the heap.
bool may_change_string(Argument &parameter) {
  Instruction *copy = nullptr;
  for (User *read : parameter.users())
    for (auto *next = cast<Instruction>(read); !copy && next; next = next->getNextNode())
      if (callee_name(next) == "malloc")
        copy = next;
  SmallVector<Value *> addresses(copy != nullptr, copy);
  while (!addresses.empty())
    for (Use &use : addresses.pop_back_val()->uses()) {
      auto *user = cast<Instruction>(use.getUser());
      if (Argument *inside = isa<CallInst>(user) ? parameter_for(use) : nullptr)
        addresses.push_back(inside);
      else if (isa<GetElementPtrInst, InsertValueInst, ExtractValueInst>(user))
        addresses.push_back(user);
      else if (!user->getParent()->getName().starts_with("omp.private.copy") &&
               isa<StoreInst, MemIntrinsic>(user) && use.getOperandNo() == isa<StoreInst>(user))
        return true;
    }
  return false;
}

/// Gives the region a null pointer in place of the copy of an absent argument.
void restore_presence(Argument &parameter, bool is_descriptor) {
  Instruction *start = is_descriptor ? nullptr : start_of_copy(parameter);
  if (!is_descriptor && !start)
    return;
  IRBuilder<> builder(&*after_variables(*parameter.getParent()));
  Value *copy = start ? copy_started_by(*start) : static_cast<Value *>(&parameter);
  const auto uses = to_vector(make_pointer_range(copy->uses()));
  Value *is_present = builder.CreateIsNotNull(
      is_descriptor ? load_word(builder, copy, DescriptorWord::kKind) : &parameter);
  Value *address = builder.CreateSelect(is_present, copy, Constant::getNullValue(copy->getType()));
  for (Use *use : uses)
    if (use->getUser() != start)
      use->set(address);
  if (start)
    (isa<StoreInst>(start) ? cast<Instruction>(start->getOperand(0)) : start)
        ->replaceUsesOfWith(&parameter, builder.CreateSelect(is_present, &parameter, copy));
}

/// For the sanitizer's report of a race, in each region that shares the variable.
void name_shared(Value &address, StringRef name) {
  for (const Use &use : address.uses())
    if (Argument *capture = isa<CallInst>(use.getUser()) ? parameter_for(use) : nullptr;
        capture && fork_of(*capture->getParent())) {
      capture->addAttr(Attribute::get(address.getContext(), sanitizer::kSharedVariable, name));
      name_shared(*capture, name);
    }
}

/// Removes the host's read of a variable that it would have passed by value.
void drop_value(const Item &item) {
  if (StoreInst *store = store_at(getLoadStorePointerOperand(item.base), 0)) {
    Value *value = store->getValueOperand();
    store->eraseFromParent();
    RecursivelyDeleteTriviallyDeadInstructions(value);
  }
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
    drop_value(whole);
    whole.base = whole.begin = address;
    whole.type = map::kKernelArgument | map::kPrivate | map::kTo;
  }
  if (variable.items.size() == 1 && !whole.has(map::kLiteral))
    whole.size =
        builder.CreateSelect(builder.CreateIsNull(whole.base), builder.getInt64(0), whole.size);
}

/// Flang passes a small variable by value.
void pass_address(const Directive &region, Item &item, size_t parameter, uint64_t type) {
  if (item.has(map::kLiteral))
    drop_value(item);
  item.base = item.begin = region.origin_of(region.fallback->getArgOperand(parameter));
  item.type = map::kKernelArgument | map::kTo | type;
}

/// Says whether the region is to use the original.
Result<bool> share_or_copy_string(const Directive &region, Variable &variable, size_t parameter) {
  Argument &string = *callee_of(region.fallback)->getArg(parameter);
  const bool is_shared = !region.lists_as_firstprivate(variable.note.name);
  if (!start_of_copy(string)) {
    if (is_shared && may_change_string(string))
      return region.refuse("Flang would lose what the region assigns to '" + variable.note.name +
                           "'; name it in a map or a firstprivate clause");
    return false;
  }
  pass_address(region, variable.items[0], parameter,
               is_shared ? map::kFrom | map::kImplicit : map::kPrivate);
  variable.note.is_firstprivate = !is_shared;
  return is_shared;
}

bool is_only_read(Argument &parameter) {
  return Usage(&parameter, parameter.getParent()->getDataLayout()).is_only_read();
}

/// `parameter` is the variable's in the device's code.
bool is_shared_scalar(const Directive &region, const Variable &variable, Argument &parameter) {
  const MapNote &note = variable.note;
  if (note.declared == Declared::Plain)
    return false;
  const bool is_copied_unasked =
      note.is_firstprivate ? start_of_copy(parameter) && !region.lists_as_firstprivate(note.name) &&
                                 !region.has_renamed_firstprivate()
                           : note.is_implicit && variable.items[0].has(map::kLiteral);
  // A component that is only read keeps the host's value. Its map could find it within a type of
  // which only other components have been copied.
  return is_copied_unasked && !region.makes_scalars_firstprivate() &&
         !(note.declared == Declared::AliasOfPart && is_only_read(parameter));
}

Status repair_parameter(const Directive &directive, Variable &variable, unsigned parameter,
                        ValueToValueMapTy &copies) {
  const MapNote &note = variable.note;
  const auto in_regions = [&](function_ref<void(Argument &)> repair) {
    Function *on_host = callee_of(directive.fallback);
    for (Function *region : {on_host, cast<Function>(copies[on_host])})
      repair(*region->getArg(parameter));
  };
  const auto is_its_copy = [&](const Variable &other) {
    return other.note.is_firstprivate && other.note.address == note.address;
  };
  if (!note.is_firstprivate && !note.is_implicit && any_of(directive.variables, is_its_copy))
    in_regions(use_original);
  if (note.is_character() && DAVIT_UNWRAP(share_or_copy_string(directive, variable, parameter)))
    in_regions(use_original);
  Argument &on_device = *cast<Function>(copies[callee_of(directive.fallback)])->getArg(parameter);
  if (is_shared_scalar(directive, variable, on_device)) {
    if (std::exchange(variable.note.is_firstprivate, false))
      in_regions(use_original);
    pass_address(directive, variable.items[0], parameter,
                 map::kImplicit | (is_only_read(on_device) ? 0 : map::kFrom));
  }
  if (directive.place()->getModule()->getModuleFlag(sanitizer::kModuleFlag))
    in_regions([&](Argument &original) {
      Instruction *start = start_of_copy(original);
      if (start || variable.items[0].has(map::kLiteral))
        name_shared(start ? *copy_started_by(*start) : static_cast<Value &>(original),
                    variable.items[0].name);
    });
  if (!note.may_be_optional)
    return {};
  const bool is_descriptor = note.is_descriptor() && isa<AllocaInst>(variable.items[0].base);
  allow_absence(directive, variable,
                note.is_firstprivate
                    ? directive.origin_of(directive.fallback->getArgOperand(parameter))
                    : nullptr);
  if (is_descriptor || note.is_firstprivate)
    in_regions([&](Argument &copy) { restore_presence(copy, is_descriptor); });
  return {};
}

} // namespace

Status repair_private_copies(Directive &directive, ValueToValueMapTy &copies) {
  const auto parameters = directive.parameters();
  for (const auto [variable, index] : parameters)
    DAVIT_TRY(repair_parameter(directive, *variable, index, copies));
  for (Variable &variable : directive.variables)
    if (variable.note.may_be_optional && !variable.items.empty() &&
        !is_contained(make_first_range(parameters), &variable))
      allow_absence(directive, variable, nullptr);
  return {};
}

} // namespace davit::flang
