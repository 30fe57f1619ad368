// In an internal procedure, Flang takes an array for a scalar if the host has it from a module. So
// the region gets a private copy, also where a `map` names the array:
//
//   copy.address = malloc(bytes); assign(copy, array); …; free(copy.address)
//   =>   copy.address = the array's address on the device; …
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

using namespace llvm;

namespace davit::flang {
namespace {

/// A procedure's own variable has an `F` in its name.
bool is_copy_of_module_array(const Variable &variable) {
  const StringRef symbol = StringRef(variable.note.privatiser).rsplit("_firstprivate_").first;
  return symbol.starts_with("_QM") && !symbol.contains('F') &&
         variable.note.is_copy_of_constant_shape();
}

Value *private_descriptor_behind(Value *copy) {
  while (copy && !copy->getName().starts_with("omp.private.alloc"))
    copy = source_of_copy(copy);
  return copy;
}

} // namespace

bool use_array_in_place(Argument &descriptor, Argument *mapped) {
  Function &region = *descriptor.getParent();
  const std::vector<CallInst *> assignments = calls_in(region, "_FortranAAssign");
  const auto start = find_if(assignments, [&](CallInst *call) {
    return source_of_copy(call->getArgOperand(1)) == &descriptor;
  });
  Value *copy =
      start == assignments.end() ? nullptr : private_descriptor_behind((*start)->getArgOperand(0));
  auto *whole = dyn_cast_if_present<InsertValueInst>(copy ? only_value_of(copy) : nullptr);
  if (!whole || callee_name(whole->getInsertedValueOperand()) != "malloc")
    return false;
  (*start)->eraseFromParent();
  for (CallInst *end : calls_in(region, "free"))
    if (Value *member = getLoadStorePointerOperand(end->getArgOperand(0));
        member && private_descriptor_behind(member->stripPointerCasts()) == copy)
      end->eraseFromParent();
  auto *allocation = cast<Instruction>(whole->getInsertedValueOperand());
  IRBuilder<> builder(allocation);
  replace(allocation, mapped ? static_cast<Value *>(mapped)
                             : builder.CreateLoad(builder.getPtrTy(), &descriptor));
  return true;
}

Status share_module_arrays(Directive &directive, ValueToValueMapTy &copies) {
  const auto parameters = directive.parameters();
  for (const auto [array, index] : parameters) {
    if (!is_copy_of_module_array(*array) || directive.lists_as_firstprivate(array->note.name))
      continue;
    Value *address = fixed_address_in(array->items.front().base);
    const auto *map = find_if(
        parameters, [&](const auto &other) { return other.first->items.front().base == address; });
    const bool is_mapped = map != parameters.end();
    Function *on_host = callee_of(directive.fallback);
    const auto repair = [&](Function *region) {
      return use_array_in_place(*region->getArg(index),
                                is_mapped ? region->getArg(map->second) : nullptr);
    };
    if (!isa_and_present<Constant>(address) || directive.has_renamed_firstprivate() ||
        !repair(on_host) || !repair(cast<Function>(copies[on_host])))
      return directive.refuse("Flang would give the region a private copy of '" + array->note.name +
                              "'; repeat the `use` of its module in this procedure");
    array->note.is_firstprivate = false;
    array->items.back().type |= map::kImplicit;
    if (is_mapped)
      pass_without_data(*array);
  }
  return {};
}

} // namespace davit::flang
